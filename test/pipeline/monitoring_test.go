//go:build pipeline

package pipeline

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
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

type panel struct {
	Title   string
	Targets []struct{ Expr, Interval string }
}

func panels(t *testing.T) []panel {
	var dashboard struct{ Panels []panel }
	testkit.Must(t, json.Unmarshal([]byte(read(t, "deploy/grafana/dashboard.json")), &dashboard))
	return dashboard.Panels
}

func TestPanelsOnAwkwardHosts(t *testing.T) {
	var queries []string
	for _, panel := range panels(t) {
		if len(panel.Targets) > 0 {
			query := strings.NewReplacer("$instance", ".+", "$__rate_interval", "4m").Replace(panel.Targets[0].Expr)
			queries = append(queries, "PANEL("+panel.Title+")", query)
		}
	}
	promtool(t, file(t, "%s", strings.NewReplacer(queries...).Replace(read(t, "test/pipeline/testdata/panels.yaml"))))
}

func TestDashboard(t *testing.T) {
	c := startCollector(t)
	p := startPrometheus(t, c.scrapeAt)
	demo := []string{otlp + "ENDPOINT=http://" + c.grpc, "OTELRDMA_DEMO=true"}
	startAgent(t, "single", demo...)
	startAgent(t, "double", demo...)
	startAgent(t, "double", append(demo, "OTEL_SERVICE_NAME=embedded")...)
	p.await("count(count by (job, instance) (count_over_time(rdma_port_up[1m]) > 14))", "3")

	total := func(expression, instance string) (sum float64, series int) {
		for _, s := range p.query(strings.NewReplacer("$instance", instance, "$__rate_interval", "12s", "$__range", "12s").Replace(expression)) {
			value, err := strconv.ParseFloat(s.value(), 64)
			testkit.Must(t, err)
			sum, series = sum+value, series+1
		}
		return sum, series
	}
	queries := 0
	for _, panel := range panels(t) {
		for _, target := range panel.Targets {
			queries++
			if strings.Contains(target.Expr, "$__rate_interval") && target.Interval != "1m" {
				t.Errorf("%s: without a least step, Grafana's window is too short for one export a minute", panel.Title)
			}
			single, singleSeries := total(target.Expr, "single")
			double, doubleSeries := total(target.Expr, "double")
			// The agents are at different places in the recording's loop, so their rates differ a little.
			if singleSeries == 0 || doubleSeries != singleSeries || double > 1.6*single || math.IsNaN(single) {
				t.Errorf("%s: %d series that add up to %g with one collector, %d and %g with two", panel.Title, singleSeries, single, doubleSeries, double)
			}
		}
	}
	if queries < 15 {
		t.Errorf("only %d queries", queries)
	}
}
