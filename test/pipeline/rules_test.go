//go:build pipeline

package pipeline

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(testkit.Repository(name))
	testkit.Must(t, err)
	return string(content)
}

func promtool(t *testing.T, tests string) {
	if output, err := exec.Command(filepath.Join(os.Getenv("PROMETHEUS_BIN"), "promtool"), "test", "rules", tests).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestRules(t *testing.T) {
	promtool(t, testkit.Repository("deploy/prometheus/rules_test.yaml"))
	rules, tests, runbook := read(t, "deploy/prometheus/rules.yaml"), read(t, "deploy/prometheus/rules_test.yaml"), read(t, "docs/runbook.md")
	for _, match := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		if !strings.Contains(tests, `alertname="`+match[1]+`"`) || !strings.Contains(runbook, "## "+match[1]+"\n") {
			t.Errorf("%s lacks a test or a runbook entry", match[1])
		}
	}

	// promtool's series are made up, so they cannot show a name that we do not export.
	known := map[string]bool{}
	for _, m := range semconv.All() {
		known[manual.PrometheusName(m)] = true
		for _, key := range m.Attributes {
			known[strings.ReplaceAll(string(key), ".", "_")] = true
		}
	}
	for _, name := range regexp.MustCompile(`\b(rdma|network|server)_\w+`).FindAllString(rules+runbook, -1) {
		if !known[name] {
			t.Errorf("%s is no metric and no label of ours", name)
		}
	}
}
