package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Repository returns the path of a file of this repository.
func Repository(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", name)
}

// Blocks returns the fenced blocks of one language in a Markdown file of this repository.
func Blocks(t testing.TB, name, language string) (blocks []string) {
	t.Helper()
	content, err := os.ReadFile(Repository(name))
	Must(t, err)
	for i, part := range strings.Split(string(content), "```") {
		if block, ok := strings.CutPrefix(part, language+"\n"); ok && i%2 == 1 {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
