//go:build pipeline

package pipeline

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

type prometheus struct {
	t       *testing.T
	address string
}

// startPrometheus scrapes a Collector, and evaluates the rules that we ship.
func startPrometheus(t *testing.T, target string) prometheus {
	p := startPrometheusWith(t, file(t, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - {job_name: collector, honor_labels: true, static_configs: [{targets: [%q]}]}
`, testkit.Repository("deploy/prometheus/rules.yaml"), target))
	p.await("up", "1")
	return p
}

func startPrometheusWith(t *testing.T, config string) prometheus {
	p := prometheus{t, freeAddress(t)}
	program := filepath.Join(os.Getenv("PROMETHEUS_BIN"), "prometheus")
	start(t, nil, program, "--web.listen-address="+p.address, "--storage.tsdb.path="+t.TempDir(), "--config.file="+config)
	return p
}

type sample struct {
	Metric map[string]string
	Value  [2]json.RawMessage
}

// value returns the second half of Prometheus's pair of a time and a quoted number.
func (s sample) value() string { return strings.Trim(string(s.Value[1]), `"`) }

func (p prometheus) query(query string) []sample {
	response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil // Prometheus is not listening yet.
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []sample }
	}
	_ = json.NewDecoder(response.Body).Decode(&answer) // While Prometheus starts, it answers in plain text.
	if answer.Error != "" {
		p.t.Fatalf("%s: %s", query, answer.Error)
	}
	return answer.Data.Result
}

// await waits until a query has one sample, with that value.
func (p prometheus) await(query, value string) {
	p.t.Helper()
	until(p.t, query+" to be "+value, func() bool {
		samples := p.query(query)
		return len(samples) == 1 && samples[0].value() == value
	})
}
