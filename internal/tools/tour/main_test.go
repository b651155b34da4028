package main

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestOneScreen(t *testing.T) {
	for root, fragments := range map[string][]string{
		t.TempDir(): {
			"built-in recording", "model of its firmware", "made up", "rdma.port.io", "rdma.mlx5.np", "rdma.mlx5.flow", "rdma.port.pause", "rdma.rds", "rdma.sdp", "rdma.rtrs",
			"rdma.nfs.server", "rdma.nfs.client", "CPU 1", "histogram",
		},
		testkit.EveryFile(t): {"live", "mlx5_0 receive    2000"},
	} {
		var out strings.Builder
		testkit.Must(t, run(&out, root))
		lines := strings.Split(out.String(), "\n")
		for _, line := range lines {
			if len(line) > 80 || len(lines) > 24 {
				t.Fatalf("more than one screen:\n%s", &out)
			}
		}
		for _, fragment := range fragments {
			if !strings.Contains(out.String(), fragment) {
				t.Errorf("no %q in:\n%s", fragment, &out)
			}
		}
	}
}
