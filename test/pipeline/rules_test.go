//go:build pipeline

package pipeline

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// ruleGroup is what Prometheus's API says of the last evaluation of a group.
type ruleGroup struct {
	Name           string
	LastEvaluation time.Time
	EvaluationTime float64
	Rules          []ruleStatus
}

type ruleStatus struct {
	Name, LastError string
	EvaluationTime  float64
}

func (p *fleetPrometheus) ruleGroup(b *testing.B, name string) ruleGroup {
	response, err := http.Get(p.url + "/api/v1/rules")
	testkit.Must(b, err)
	defer response.Body.Close()
	var answer struct{ Data struct{ Groups []ruleGroup } }
	testkit.Must(b, json.NewDecoder(response.Body).Decode(&answer))
	groups := answer.Data.Groups
	return groups[slices.IndexFunc(groups, func(g ruleGroup) bool { return g.Name == name })]
}

// BenchmarkRules gives the time that Prometheus takes to evaluate the alerts for the dashboard's fleet, with an hour of samples.
func BenchmarkRules(b *testing.B) {
	// The history reaches into the future, so that the hosts still report when all of it has been sent.
	p := &fleetPrometheus{end: time.Now().Add(5 * time.Minute), minutes: 65, metrics: map[string]bool{}}
	for _, name := range regexp.MustCompile(`rdma_\w+`).FindAllString(read(b, "deploy/prometheus/rules.yaml"), -1) {
		p.metrics[name] = true
	}
	p.start(b, file(b, "{global: {evaluation_interval: 30s}, rule_files: [%q]}", testkit.Repository("deploy/prometheus/rules.yaml")), nil)
	b.Logf("%d series", p.series)

	// The alerts use what the other group records.
	var group ruleGroup
	for _, name := range []string{"rdma-history", "rdma"} {
		for since := time.Now(); group.LastEvaluation.Before(since); time.Sleep(time.Second) {
			group = p.ruleGroup(b, name)
		}
		b.ReportMetric(group.EvaluationTime, "s/"+name)
	}
	slices.SortFunc(group.Rules, func(x, y ruleStatus) int { return cmp.Compare(y.EvaluationTime, x.EvaluationTime) })
	b.Log("the slowest are", group.Rules[:5])
	for _, rule := range group.Rules {
		if rule.LastError != "" {
			b.Errorf("%s: %s", rule.Name, rule.LastError)
		}
	}
}
