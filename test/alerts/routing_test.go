//go:build pipeline

package alerts

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestOnlyCriticalAlertsPage(t *testing.T) {
	amtool := filepath.Join(os.Getenv("PROMETHEUS_BIN"), "amtool")
	config := testkit.Repository("deploy/prometheus/alertmanager.yaml")
	for severity, receiver := range map[string]string{"critical": "page", "warning": "ticket", "info": "nobody"} {
		route := exec.Command(amtool, "config", "routes", "test", "--config.file="+config, "--verify.receivers="+receiver, "severity="+severity)
		if output, err := route.CombinedOutput(); err != nil {
			t.Errorf("%s does not go to %s: %v\n%s", severity, receiver, err, output)
		}
	}
}
