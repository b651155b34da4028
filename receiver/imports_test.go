package rdmareceiver

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The agent's server is in the module that the receiver requires, and must not end up in a Collector.
func TestTheAgentsServerIsNotLinked(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	testkit.Must(t, err)
	for _, name := range []string{"otelrdma/internal/agent", "github.com/prometheus/exporter-toolkit"} {
		if strings.Contains(string(output), name) {
			t.Errorf("the receiver links %s", name)
		}
	}
}
