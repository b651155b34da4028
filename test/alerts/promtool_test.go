//go:build pipeline

package alerts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// trial is one of the tests in a file for "promtool test rules". Prometheus's manual describes the format under
// "Unit testing for rules".
type trial struct {
	Interval string        `yaml:"interval"`
	Input    []inputSeries `yaml:"input_series"`
	Queries  []queryTest   `yaml:"promql_expr_test"`
	Alerts   []alertTest   `yaml:"alert_rule_test"`
}

type queryTest struct {
	Expr    string   `yaml:"expr"`
	Time    string   `yaml:"eval_time"`
	Samples []sample `yaml:"exp_samples"`
}

type sample struct {
	Labels string `yaml:"labels"`
	Value  int    `yaml:"value"`
}

type alertTest struct {
	Name   string        `yaml:"alertname"`
	Time   string        `yaml:"eval_time"`
	Alerts []firingAlert `yaml:"exp_alerts"`
}

type firingAlert struct {
	Labels      labels            `yaml:"exp_labels"`
	Annotations map[string]string `yaml:"exp_annotations"`
}

// trials puts the incidents into as few trials as it can, since each costs promtool seconds however little it holds.
type trials struct {
	rules   ruleFile
	scraped []*trial
	pushed  trial
}

func (all *trials) add(t *testing.T, i *incident, past *history) {
	scraped := all.scrapedTrialFor(i)
	scraped.Input = append(scraped.Input, past.input(scraping)...)
	scraped.Queries = append(scraped.Queries, all.timesOf(i, scraping)...)
	scraped.Alerts = append(scraped.Alerts, all.textsOf(t, i)...)
	if !i.onlyWhenScraped {
		all.pushed.Input = append(all.pushed.Input, past.input(pushing)...)
		all.pushed.Queries = append(all.pushed.Queries, all.timesOf(i, pushing)...)
	}
}

// scrapedTrialFor returns one in which no other incident has an alert of the same name, because promtool compares the
// texts of all alerts of a name at once.
func (all *trials) scrapedTrialFor(i *incident) *trial {
	isExpected := func(test alertTest) bool {
		return slices.ContainsFunc(i.want, func(a alert) bool { return a.name == test.Name })
	}
	for _, candidate := range all.scraped {
		if !slices.ContainsFunc(candidate.Alerts, isExpected) {
			return candidate
		}
	}
	all.scraped = append(all.scraped, &trial{})
	return all.scraped[len(all.scraped)-1]
}

// labelsOf returns all labels that an alert must have, and so also says that it has none of the collector's.
func (all *trials) labelsOf(i *incident, a alert) labels {
	return i.hostLabels(1).with(a.on).with(labels{"severity": a.severity, "rdma_area": all.rules.alert(a.name).Labels["rdma_area"]})
}

func atMinute(number int) string { return fmt.Sprint(number, "m") }

// timesOf returns the tests of which alerts fire, how often, and when.
func (all *trials) timesOf(i *incident, by delivery) []queryTest {
	const (
		last = minutes - 1
		// A push comes one evaluation later, and a series that has ended is missed only once it is three minutes old.
		pushDelay = 3
	)
	delay := 0
	if by == pushing {
		delay = pushDelay
	}
	firing := fmt.Sprintf(`ALERTS{alertstate="firing", cluster=%q}`, i.cluster())
	beginnings := queryTest{Expr: fmt.Sprintf("count_over_time((%[1]s unless %[1]s offset 1m)[2h:1m])", firing), Time: atMinute(last)}
	var tests []queryTest
	for _, a := range i.want {
		identity := all.labelsOf(i, a).with(labels{"alertname": a.name, "alertstate": "firing"}).String()
		beginnings.Samples = append(beginnings.Samples, sample{Labels: identity, Value: 1})
		wantAt := func(minute, count int) {
			query := fmt.Sprintf("count(ALERTS%s and %s) or vector(0)", identity, firing)
			tests = append(tests, queryTest{Expr: query, Time: atMinute(minute), Samples: []sample{{Labels: "{}", Value: count}}})
		}
		wantAt(a.at-1, 0)
		wantAt(a.at+delay, 1)
		if a.endsBy > 0 {
			wantAt(min(a.endsBy+delay, last), 0)
		} else {
			wantAt(last, 1)
		}
	}
	return append(tests, beginnings)
}

// textsOf returns the tests of the alerts' annotations. The alerts of one name must begin together.
func (all *trials) textsOf(t *testing.T, i *incident) (tests []alertTest) {
	for _, a := range i.want {
		of := all.labelsOf(i, a)
		annotations := all.rules.alert(a.name).Annotations.with(labels{"description": a.says})
		annotations["summary"] = fillIn(t, annotations["summary"], of)
		index := slices.IndexFunc(tests, func(test alertTest) bool { return test.Name == a.name })
		if index < 0 {
			index = len(tests)
			tests = append(tests, alertTest{Name: a.name, Time: atMinute(a.at)})
		}
		tests[index].Alerts = append(tests[index].Alerts, firingAlert{Labels: of, Annotations: annotations})
	}
	return tests
}

// promtoolNoise is the part of a failure's message that all have in common.
var promtoolNoise = regexp.MustCompile(`, (alertstate|node|team|rdma_area)=\\?"[^"\\]*\\?"`)

func (all *trials) run(t *testing.T) {
	var running errgroup.Group
	running.SetLimit(2)
	start := func(by delivery, one *trial) {
		one.Interval = "30s"
		content, err := yaml.Marshal(struct {
			RuleFiles []string `yaml:"rule_files"`
			Order     []string `yaml:"group_eval_order"`
			Tests     []*trial
		}{RuleFiles: []string{testkit.Repository(rulesPath)}, Order: all.rules.groups, Tests: []*trial{one}})
		testkit.Must(t, err)
		path := filepath.Join(t.TempDir(), "trial.yaml")
		testkit.Must(t, os.WriteFile(path, content, 0o600))
		running.Go(func() error {
			output, err := exec.Command(filepath.Join(os.Getenv("PROMETHEUS_BIN"), "promtool"), "test", "rules", path).CombinedOutput()
			if err != nil {
				t.Errorf("where metrics are %s: %v\n%s", by, err, promtoolNoise.ReplaceAll(output, nil))
			}
			return nil
		})
	}
	start(pushing, &all.pushed)
	for _, one := range all.scraped {
		start(scraping, one)
	}
	testkit.Must(t, running.Wait())
}
