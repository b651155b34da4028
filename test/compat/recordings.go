package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/recording"
)

// storedRecording is a recording that a release made.
type storedRecording struct {
	name, path string
	content    []byte
}

func listRecordings(dir string) ([]storedRecording, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var recordings []storedRecording
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		name := strings.TrimSuffix(entry.Name(), filepath.Ext(path))
		recordings = append(recordings, storedRecording{name: name, path: path, content: content})
	}
	return recordings, nil
}

func (r storedRecording) moments() (int, error) {
	opened, err := recording.Read(bytes.NewReader(r.content))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", r.path, err)
	}
	return opened.Len(), nil
}

// storeRecordings stores the checkout's demo recording and its sample of each format version. It skips a file that an
// earlier release has stored already.
func (c *checkout) storeRecordings(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	stored, err := listRecordings(dir)
	if err != nil {
		return err
	}
	printed, err := c.run(nil, "version")
	if err != nil {
		return err
	}
	var version string
	if _, err := fmt.Sscanf(printed.stdout, "otelrdma %s", &version); err != nil {
		return fmt.Errorf("no version in %q: %w", printed.stdout, err)
	}
	samples, err := filepath.Glob(filepath.Join(c.dir, "internal/recording/testdata/version*.jsonl"))
	if err != nil {
		return err
	}
	for _, path := range append(samples, filepath.Join(c.dir, "internal/tools/demo/demo.otelrdma")) {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(stored, func(r storedRecording) bool { return bytes.Equal(r.content, content) }) {
			continue
		}
		target := filepath.Join(dir, version+"-"+filepath.Base(path))
		if _, err := os.Stat(target); err == nil {
			return fmt.Errorf("%s holds another recording, so the checkout is not release %s; give it a version of its own", target, version)
		}
		if err := writeFile(target, content); err != nil {
			return err
		}
	}
	return nil
}
