// Package recording stores the answers that a host gave to the readers, and gives them again.
//
// It knows no question and no file by name: readers declare those in package host, with what is harmless in them.
// docs/recordings.md describes the format.
package recording

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
)

// Moment holds the answers of one collection. What was absent has no entry.
type Moment struct {
	Time time.Time

	// These have the answers of host.Files, by path.
	Files       Answers[string]
	Directories Answers[[]host.Entry]
	IDs         Answers[uint64]
	Links       Answers[string]

	// Questions has the answers to all questions, by section and then by key.
	Questions map[string]Answers[json.RawMessage]
	// Inside has what was read in other network namespaces, by their ids.
	Inside map[uint64]*Moment
}

// MarshalJSON writes a moment as one object, in which each question's section stands beside those of the files.
func (m *Moment) MarshalJSON() ([]byte, error) {
	object := map[string]any{}
	if !m.Time.IsZero() {
		object["time"] = m.Time
	}
	addUnlessEmpty(object, "files", m.Files)
	addUnlessEmpty(object, "directories", m.Directories)
	addUnlessEmpty(object, "ids", m.IDs)
	addUnlessEmpty(object, "links", m.Links)
	addUnlessEmpty(object, "inside", m.Inside)
	for section, answers := range m.Questions {
		addUnlessEmpty(object, section, answers)
	}
	return json.Marshal(object)
}

func addUnlessEmpty[K comparable, V any](object map[string]any, name string, members map[K]V) {
	if len(members) > 0 {
		object[name] = members
	}
}

// UnmarshalJSON passes over the sections that no question has declared, as a later release may have written them.
func (m *Moment) UnmarshalJSON(encoded []byte) error { return m.decode(encoded, true) }

// decode reads the namespaces inside a moment, but none inside those. Readers never go deeper, and each level of a
// damaged file would be scanned once more.
func (m *Moment) decode(encoded []byte, withInside bool) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &object); err != nil {
		return err
	}
	var inside map[uint64]json.RawMessage
	fields := map[string]any{
		"time": &m.Time, "files": &m.Files, "directories": &m.Directories, "ids": &m.IDs, "links": &m.Links, "inside": &inside,
	}
	declared := host.Sections()
	for name, member := range object {
		var err error
		if field, isField := fields[name]; isField {
			err = json.Unmarshal(member, field)
		} else if _, isQuestion := declared[name]; isQuestion {
			answers := m.section(name) // The moment has the same map, so this fills it.
			err = json.Unmarshal(member, &answers)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if !withInside {
		return nil
	}
	for id, member := range inside {
		if err := m.namespace(id).decode(member, false); err != nil {
			return fmt.Errorf("namespace %d: %w", id, err)
		}
	}
	return nil
}

// check reports an answer that does not have its question's type, so that a damaged file is refused when it is opened.
func (m *Moment) check() error {
	declared := host.Sections()
	for section, answers := range m.Questions {
		for _, answer := range answers {
			if err := decodeValue(answer.Value, declared[section].NewAnswer()); err != nil {
				return fmt.Errorf("%s: %w", section, err)
			}
		}
	}
	for id, inside := range m.Inside {
		if err := inside.check(); err != nil {
			return fmt.Errorf("namespace %d: %w", id, err)
		}
	}
	return nil
}

// section returns the answers to one question, and adds the section if it is new.
func (m *Moment) section(name string) Answers[json.RawMessage] {
	if m.Questions == nil {
		m.Questions = map[string]Answers[json.RawMessage]{}
	}
	if m.Questions[name] == nil {
		m.Questions[name] = Answers[json.RawMessage]{}
	}
	return m.Questions[name]
}

// namespace returns what was read in another network namespace, and adds the namespace if it is new.
func (m *Moment) namespace(id uint64) *Moment {
	if m.Inside == nil {
		m.Inside = map[uint64]*Moment{}
	}
	if m.Inside[id] == nil {
		m.Inside[id] = new(Moment)
	}
	return m.Inside[id]
}
