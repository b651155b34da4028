package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The folders of the stored release.
const (
	apiDir        = "api"
	listsDir      = "lists"
	recordingsDir = "recordings"
)

// fileSuffix keeps Go's tools away from the stored declarations.
const fileSuffix = ".txt"

// files holds the texts of one folder, by their paths in it without fileSuffix.
type files map[string]string

func readFiles(storeDir, folder string) (files, error) {
	dir := filepath.Join(storeDir, folder)
	tree := os.DirFS(dir)
	found := files{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		found[strings.TrimSuffix(name, fileSuffix)] = string(content)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s is empty, so nothing would be compared", dir)
	}
	return found, nil
}

// replace deletes the folder, and writes it anew with the files of f.
func (f files) replace(storeDir, folder string) error {
	dir := filepath.Join(storeDir, folder)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, content := range f {
		if err := writeFile(filepath.Join(dir, name+fileSuffix), []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
