//go:build !linux

package host

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
)

func readCopy(path string, buffer []byte, _ bool) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, ErrTooLarge
	}
	// A device or a pipe states no size, and may have no end.
	content := bytes.NewBuffer(buffer[:0])
	if _, err := content.ReadFrom(io.LimitReader(file, MaxFileSize+1)); err != nil {
		return nil, withoutPath(err)
	}
	if content.Len() > MaxFileSize {
		return nil, ErrTooLarge
	}
	return content.Bytes(), nil
}

func listCopy(path string) ([]Entry, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(MaxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, withoutPath(err)
	}
	if len(names) > MaxEntries {
		return nil, ErrTooMany
	}
	slices.Sort(names)
	entries := make([]Entry, len(names))
	for i, name := range names {
		entries[i].Name = name
	}
	return entries, nil
}

func identifyCopy(path string) (uint64, error) {
	_, err := os.Lstat(path)
	return 0, withoutPath(err)
}
