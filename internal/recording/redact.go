package recording

import (
	"encoding/json"
	"maps"
	"slices"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// redactedError takes the place of an error's text that is not known to be harmless.
const redactedError = "an error whose text was redacted"

// Redactor reduces the moments of one recording to what has been declared harmless in package host.
// It builds each moment anew from that, so whatever has no declaration is left out.
type Redactor struct {
	names          redact.Names
	rules          fileRules
	sections       map[string]host.Section
	harmlessErrors map[string]bool
	undeclared     map[string]bool
}

// NewRedactor returns a Redactor. Use the same one for all moments of a recording, so that they agree on the stand-ins.
func NewRedactor() *Redactor {
	r := &Redactor{
		rules:          declaredFileRules(),
		sections:       host.Sections(),
		harmlessErrors: map[string]bool{},
		undeclared:     map[string]bool{},
	}
	for _, message := range []string{noAnswer, host.ErrTooLarge.Error(), host.ErrTooMany.Error()} {
		r.harmlessErrors[message] = true
	}
	const maxErrno = 530 // The kernel's internal numbers end here (include/linux/errno.h), and drivers let some through.
	for number := range syscall.Errno(maxErrno) {
		r.harmlessErrors[(number + 1).Error()] = true
	}
	for _, section := range r.sections {
		for _, err := range section.HarmlessErrors {
			r.harmlessErrors[err.Error()] = true
		}
	}
	return r
}

// Undeclared lists the answers that were left out so far because nothing was declared about them, each as its section
// and its key. Any entry means that a reader lacks a declaration. The keys are the real ones, and are not redacted.
func (r *Redactor) Undeclared() []string { return slices.Sorted(maps.Keys(r.undeclared)) }

// Redact replaces a moment by its redacted form.
func (r *Redactor) Redact(m *Moment) {
	redacted := Moment{
		Time:        m.Time,
		Directories: redactAnswers(r, "directories", m.Directories, r.directory),
		Files:       redactAnswers(r, "files", m.Files, r.file),
		IDs:         redactAnswers(r, "ids", m.IDs, r.id),
		Links:       redactAnswers(r, "links", m.Links, r.link),
		Questions:   map[string]Answers[json.RawMessage]{},
		Inside:      m.Inside,
	}
	for _, name := range slices.Sorted(maps.Keys(m.Questions)) {
		redacted.Questions[name] = redactAnswers(r, name, m.Questions[name], r.question(r.sections[name]))
	}
	for _, id := range slices.Sorted(maps.Keys(m.Inside)) {
		r.Redact(redacted.Inside[id])
	}
	*m = redacted
}

// redaction returns what may stay of a key and its value, unless nothing has been declared about them.
// The value of a failed read is zero.
type redaction[T any] func(key string, value T) (redactedKey string, redactedValue T, declared bool)

// redactAnswers goes through the keys in order, so that the same host always gets the same stand-ins.
func redactAnswers[T any](r *Redactor, section string, answers Answers[T], apply redaction[T]) Answers[T] {
	var redacted Answers[T]
	for _, key := range slices.Sorted(maps.Keys(answers)) {
		answer := answers[key]
		redactedKey, value, declared := apply(key, answer.Value)
		switch {
		case !declared:
			r.undeclared[section+" "+key] = true
		case answer.Error != "":
			redacted.Set(redactedKey, redactFailure(r, answer))
		default:
			redacted.Set(redactedKey, Answer[T]{Value: value})
		}
	}
	return redacted
}

// redactFailure keeps an error's kind, which is all that readers act on. Its text may quote a path or a name.
func redactFailure[T any](r *Redactor, failure Answer[T]) Answer[T] {
	redacted := Answer[T]{Error: redactedError}
	if r.harmlessErrors[failure.Error] {
		redacted.Error = failure.Error
	}
	if causeOf(failure.Kind) != nil {
		redacted.Kind = failure.Kind
	}
	return redacted
}

func (r *Redactor) directory(path string, entries []host.Entry) (string, []host.Entry, bool) {
	path, rules, ok := r.rules.redactPath(&r.names, path)
	if !ok || rules.here().Entries == nil {
		return "", nil, false
	}
	kept := []host.Entry{}
	for _, entry := range entries {
		if name := rules.entry(&r.names, entry.Name); name != "" {
			kept = append(kept, host.Entry{Name: name, ID: entry.ID})
		}
	}
	return path, kept, true
}

func (r *Redactor) file(path, content string) (string, string, bool) {
	path, rules, ok := r.rules.redactPath(&r.names, path)
	filter := rules.here().Content
	if !ok || filter == nil {
		return "", "", false
	}
	return path, filter(&r.names, content), true
}

func (r *Redactor) link(path, target string) (string, string, bool) {
	path, rules, ok := r.rules.redactPath(&r.names, path)
	filter := rules.here().Link
	if !ok || filter == nil {
		return "", "", false
	}
	return path, filter(&r.names, target), true
}

// id keeps the number, which is an inode's and says nothing about a site.
func (r *Redactor) id(path string, id uint64) (string, uint64, bool) {
	path, _, ok := r.rules.redactPath(&r.names, path)
	return path, id, ok
}

func (r *Redactor) question(section host.Section) redaction[json.RawMessage] {
	return func(key string, encoded json.RawMessage) (string, json.RawMessage, bool) {
		if section.RedactKey == nil || section.RedactAnswer == nil {
			return "", nil, false
		}
		redactedKey := section.RedactKey(&r.names, key)
		answer := section.NewAnswer()
		if redactedKey == "" || decodeValue(encoded, answer) != nil {
			return "", nil, false
		}
		section.RedactAnswer(&r.names, key, answer)
		redacted, err := encodeValue(answer)
		return redactedKey, redacted, err == nil
	}
}
