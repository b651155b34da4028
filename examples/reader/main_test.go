package main

import (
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
