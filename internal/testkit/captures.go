package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// Capture returns the path of a capture of another project. Those are not ours to ship, so the test is skipped without them.
func Capture(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("OTELRDMA_CAPTURES")
	if dir == "" {
		dir = Repository("../shared/captures")
		if _, err := os.Stat(dir); err != nil {
			t.Skip("no captures of other projects; set OTELRDMA_CAPTURES to their directory")
		}
	}
	return filepath.Join(dir, name)
}
