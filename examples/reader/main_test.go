package main

import (
	"os"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestRun(t *testing.T) {
	for root, want := range map[string]string{testkit.EveryFile(t): "\"mlx5_0\" port 1 has sent 4000 bytes\n", t.TempDir(): "no RDMA devices\n"} {
		var out strings.Builder
		if err := run(&out, root); err != nil || out.String() != want {
			t.Errorf("got %q, %v; want %q", &out, err, want)
		}
	}
}

func TestTheManualQuotesThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	testkit.Must(t, err)
	blocks := testkit.Blocks(t, "docs/readers.md", "golang")
	if len(blocks) != 1 || !strings.Contains(string(source), blocks[0]) {
		t.Errorf("the code in docs/readers.md is not that of main.go: %q", blocks)
	}
}
