//go:build pipeline

package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// shippedDashboard is what the tests need of deploy/grafana/dashboard.json.
type shippedDashboard struct {
	Time       struct{ From string }
	Templating struct{ List []dashboardVariable }
	Panels     []dashboardPanel
}

type dashboardVariable struct{ Name, Type, Query, Regex, AllValue string }

type dashboardPanel struct {
	Title           string
	Targets         []dashboardTarget
	Transformations []struct {
		Options struct{ RenameByName map[string]string }
	}
	// Panels are those of a collapsed row.
	Panels []dashboardPanel
}

type dashboardTarget struct {
	RefID, Expr string
	Instant     bool
	// Interval is the least step.
	Interval string
	// headings names the columns of the query's table.
	headings map[string]string
}

func readDashboard(t testing.TB) shippedDashboard {
	content, err := os.ReadFile(testkit.Repository("deploy/grafana/dashboard.json"))
	testkit.Must(t, err)
	var dashboard shippedDashboard
	testkit.Must(t, json.Unmarshal(content, &dashboard))
	return dashboard
}

// targetsOf returns the queries of some panels by "title/refId", with those in collapsed rows.
func targetsOf(panels []dashboardPanel) map[string]dashboardTarget {
	targets := map[string]dashboardTarget{}
	for _, panel := range panels {
		for _, target := range panel.Targets {
			if count := len(panel.Transformations); count > 0 {
				target.headings = panel.Transformations[count-1].Options.RenameByName
			}
			targets[panel.Title+"/"+target.RefID] = target
		}
		maps.Copy(targets, targetsOf(panel.Panels))
	}
	return targets
}

// dashboardQueries returns every query by "panel title/refId", as Grafana would send it.
//
// The variables are as the dashboard opens, except for those in the map. A value is plain text, such as "10.0.0.1:9464".
// The map may also have __range, __rate_interval and __interval, which is otherwise a quarter of __rate_interval.
func dashboardQueries(t testing.TB, variables map[string]string) map[string]string {
	dashboard := readDashboard(t)
	queries := map[string]string{}
	for name, target := range targetsOf(dashboard.Panels) {
		queries[name] = dashboard.interpolate(t, target, variables)
	}
	return queries
}

// interpolate fills in the variables of a query, by the rules of Grafana's data source for Prometheus.
func (d shippedDashboard) interpolate(t testing.TB, target dashboardTarget, chosen map[string]string) string {
	values := map[string]string{"__range": strings.TrimPrefix(d.Time.From, "now-")}
	for _, variable := range d.Templating.List {
		values[variable.Name] = variable.AllValue
	}
	// Grafana takes a query's least step for the scrape interval, or else 15 seconds. A rate's window is four of those.
	window := time.Minute
	if target.Interval != "" {
		window = 4 * parseDuration(t, target.Interval)
	}
	if text, isChosen := chosen["__rate_interval"]; isChosen {
		window = parseDuration(t, text)
	}
	values["__rate_interval"] = fmt.Sprint(window.Milliseconds(), "ms")
	values["__interval"] = fmt.Sprint(window.Milliseconds()/4, "ms")

	for name, text := range chosen {
		// The text is escaped twice: for the regular expression, and for the PromQL string that holds it.
		values[name] = strings.ReplaceAll(regexp.QuoteMeta(text), `\`, `\\`)
	}
	return regexp.MustCompile(`\$[a-z_]+`).ReplaceAllStringFunc(target.Expr, func(reference string) string {
		value, exists := values[reference[1:]]
		if !exists {
			t.Fatalf("the dashboard has no variable %s for %s", reference, target.Expr)
		}
		return value
	})
}

func parseDuration(t testing.TB, text string) time.Duration {
	duration, err := time.ParseDuration(text)
	testkit.Must(t, err)
	return duration
}

// TestDashboardOnAwkwardHosts has promtool run single panels on series that are written out in testdata/panels.yaml.
func TestDashboardOnAwkwardHosts(t *testing.T) {
	var replacements []string
	for name, query := range dashboardQueries(t, nil) {
		replacements = append(replacements, "PANEL("+strings.TrimSuffix(name, "/A")+")", "("+query+")")
	}
	promtool(t, file(t, "%s", strings.NewReplacer(replacements...).Replace(read(t, "test/pipeline/testdata/panels.yaml"))))
}
