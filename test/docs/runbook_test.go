package docs

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// testRunbook runs the runbook's own commands on a host that has every family. A check may find a fault there, but nothing
// may be refused, as one is that names a flag or a metric that does not exist.
func testRunbook(t *testing.T, binaries string) {
	var commands []string
	for _, block := range testkit.Blocks(t, "docs/runbook.md", "console") {
		for line := range strings.Lines(block) {
			if strings.HasPrefix(line, "$ otelrdma ") {
				commands = append(commands, strings.Replace(line[len("$ "):], "--watch 30s", "--watch 10ms", 1))
			}
		}
	}
	if len(commands) == 0 {
		t.Fatal("the runbook has no commands")
	}
	slices.Sort(commands)
	for _, command := range slices.Compact(commands) {
		cmd := exec.Command("sh", "-c", command)
		cmd.Env = append(os.Environ(), "PATH="+binaries, "DEVICE=mlx5_0", "OTELRDMA_DEMO=true", "OTELRDMA_COUNT=1", "OTELRDMA_INTERVAL=10ms")
		output, err := cmd.CombinedOutput()
		exit, failed := errors.AsType[*exec.ExitError](err)
		if failed && exit.ExitCode() == 1 && strings.HasPrefix(command, "otelrdma check") {
			continue
		}
		if err != nil {
			t.Errorf("%s%v\n%s", command, err, output)
		}
	}
}
