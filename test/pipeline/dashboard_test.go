//go:build pipeline

package pipeline

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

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
