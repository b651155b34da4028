//go:build !linux

package host

import "os"

func readCopy(path string, buffer []byte, _ bool) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxFileSize {
		return nil, ErrTooLarge
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	return append(buffer[:0], content...), nil
}

func listCopy(path string) ([]Entry, error) {
	found, err := os.ReadDir(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	if len(found) > MaxEntries {
		return nil, ErrTooMany
	}
	entries := make([]Entry, len(found))
	for i, entry := range found {
		entries[i].Name = entry.Name()
	}
	return entries, nil
}

func identifyCopy(path string) (uint64, error) {
	_, err := os.Lstat(path)
	return 0, withoutPath(err)
}
