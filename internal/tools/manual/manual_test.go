package manual

import (
	"os"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestPagesAreCurrent(t *testing.T) {
	for path, page := range Pages() {
		content, err := os.ReadFile(testkit.Repository(path))
		if err != nil || string(content) != page {
			t.Errorf("%s is stale; run 'make docs'", path)
		}
	}
}
