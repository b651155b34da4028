package nodecheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/text"
)

// stateVersion is that of the file's format. Every later release must read the files of this one.
const stateVersion = 1

// maxStateSize is far above what a host with a thousand ports needs.
const maxStateSize = 32 << 20

// state is the content of the state file.
type state struct {
	Version int `json:"version"`
	check.Baseline
}

// CheckStatePath refuses a path that a new state file must not replace, such as /dev/null.
func CheckStatePath(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--state %s is not a regular file", path)
	}
	return nil
}

// exchangeState returns the baseline that the file has, or nil, and puts that of the reading in its place.
func exchangeState(path string, now reading) (stored *check.Baseline, notes []check.Finding) {
	note := func(status check.Status, remedy, format string, arguments ...any) {
		notes = append(notes, check.Finding{Check: "state_file", Status: status, Message: fmt.Sprintf(format, arguments...), Remedy: remedy})
	}
	const nothingToDo = "nothing; errors count from this run on"
	content, err := readState(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		note(check.Unknown, "give this user the right to read it", "the state file cannot be read: %v", err)
		return nil, notes
	default:
		stored, err = decodeState(content)
		if err != nil {
			note(check.OK, nothingToDo, "the state file %s is damaged (%v), so this run is a new baseline", path, err)
		} else if stored.BootID != now.baseline.BootID {
			note(check.OK, nothingToDo, "the host has been rebooted since the state file was written, so this run is a new baseline")
			stored = nil
		}
	}

	// If this reading lacks something, the old baseline stays, so that the next run still sees what has risen there.
	if stored != nil && (!now.Complete || now.wasCutOff()) {
		return stored, notes
	}
	if stored != nil && slices.ContainsFunc(now.Statuses, collect.Status.HasFailure) {
		keepMissingCounters(now.baseline, stored)
	}
	if err := writeState(path, now.baseline); err != nil {
		note(check.Unknown, "make its directory, and give this user the right to write there", "the state file %s cannot be written: %v", path, err)
	}
	return stored, notes
}

func (r reading) wasCutOff() bool {
	return slices.ContainsFunc(r.Statuses, func(s collect.Status) bool { return s.CutOff })
}

// keepMissingCounters carries over what could not be read this time, so that the next run sees whether it has risen.
func keepMissingCounters(next, stored *check.Baseline) {
	for key, value := range stored.Counters {
		if _, wasRead := next.Counters[key]; !wasRead {
			next.Counters[key] = value
		}
	}
}

func readState(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxStateSize))
}

func decodeState(content []byte) (*check.Baseline, error) {
	var s state
	if err := json.Unmarshal(text.Trim(content), &s); err != nil {
		return nil, err
	}
	if s.Version != stateVersion {
		return nil, fmt.Errorf("its format has version %d, and this release knows only %d", s.Version, stateVersion)
	}
	if s.Time.IsZero() || s.Counters == nil || s.ActivePorts == nil {
		return nil, errors.New("a part of it is missing")
	}
	for _, value := range s.Counters {
		if value < 0 {
			return nil, errors.New("a counter is negative")
		}
	}
	return &s.Baseline, nil
}

// writeState replaces the file in one step, so that a run which is killed, or two at once, leave a whole one.
func writeState(path string, baseline *check.Baseline) error {
	content, err := json.MarshalIndent(state{Version: stateVersion, Baseline: *baseline}, "", "\t")
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) // After the rename there is nothing left to remove.
	_, err = file.Write(append(content, '\n'))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
