//go:build pipeline

package alerts

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

const rulesPath = "deploy/prometheus/rules.yaml"

type rule struct {
	Alert, Expr         string
	Labels, Annotations labels
}

type ruleFile struct {
	text   string
	groups []string
	alerts []rule
}

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(testkit.Repository(name))
	testkit.Must(t, err)
	return string(content)
}

func readRules(t *testing.T) ruleFile {
	file := ruleFile{text: read(t, rulesPath)}
	var parsed struct {
		Groups []struct {
			Name  string
			Rules []rule
		}
	}
	testkit.Must(t, yaml.Unmarshal([]byte(file.text), &parsed))
	for _, group := range parsed.Groups {
		file.groups = append(file.groups, group.Name)
		file.alerts = append(file.alerts, slices.DeleteFunc(group.Rules, func(r rule) bool { return r.Alert == "" })...)
	}
	return file
}

// alert returns the rule of that name, or an empty one.
func (f ruleFile) alert(name string) rule {
	for _, r := range f.alerts {
		if r.Alert == name {
			return r
		}
	}
	return rule{}
}

var (
	ourName     = regexp.MustCompile(`\b(rdma|network|server|k8s)_\w*[a-z0-9]\b`)
	namePattern = regexp.MustCompile(`__name__=~"(\w+)\(([\w|]+)\)(\w+)"`)
)

// metrics returns the names of our metrics and labels that the rules have, also those within a pattern.
func (f ruleFile) metrics() map[string]bool {
	names := map[string]bool{}
	for _, name := range ourName.FindAllString(f.text, -1) {
		names[name] = true
	}
	for _, match := range namePattern.FindAllStringSubmatch(f.text, -1) {
		for middle := range strings.SplitSeq(match[2], "|") {
			names[match[1]+middle+match[3]] = true
		}
	}
	return names
}

// fillIn expands a summary as Prometheus would. It fails if the summary prints a label that the alert lacks.
func fillIn(t *testing.T, summary string, of labels) string {
	parsed, err := template.New("").Parse("{{ $labels := . }}" + summary)
	testkit.Must(t, err)
	var text strings.Builder
	testkit.Must(t, parsed.Execute(&text, of))
	if strings.Contains(text.String(), "<no value>") {
		t.Errorf("a label is missing in %q", text.String())
	}
	return text.String()
}

// An incident does not play every counter that a rule has, so a misspelt one could go unseen.
func TestNamesAreInTheCatalogue(t *testing.T) {
	known := map[string]bool{"rdma_area": true, "rdma_network_namespace": true}
	for _, m := range semconv.All() {
		known[manual.PrometheusName(m)] = true
		for _, key := range m.Attributes {
			known[strings.ReplaceAll(string(key), ".", "_")] = true
		}
	}
	all := ruleFile{text: read(t, rulesPath) + read(t, "docs/runbook.md") + read(t, "docs/alerts.md")}
	for name := range all.metrics() {
		if !known[name] {
			t.Errorf("%s is no metric and no label of ours", name)
		}
	}
}

func TestEveryAlertHasItsValueAndLeadsToThreeCommands(t *testing.T) {
	runbook := read(t, "docs/runbook.md")
	thresholds := read(t, "docs/alerts.md")
	threeCommands := regexp.MustCompile("```console\n(\\$ .+\n){3}```")
	for _, r := range readRules(t).alerts {
		page := "docs/runbook.md#" + strings.ToLower(r.Alert)
		if r.Annotations["runbook"] != page || r.Annotations["runbook_url"] != "https://github.com/otelrdma/otelrdma/blob/main/"+page {
			t.Errorf("%s does not lead to %s", r.Alert, page)
		}
		if !strings.Contains(r.Annotations["description"], "$value") {
			t.Errorf("%s does not give its value", r.Alert)
		}
		_, entry, _ := strings.Cut(runbook, "\n### "+r.Alert+"\n")
		entry, _, _ = strings.Cut(entry, "\n#")
		if !threeCommands.MatchString(entry) {
			t.Errorf("the runbook has no entry with three commands for %s", r.Alert)
		}
		if !strings.Contains(thresholds, "\n| ["+r.Alert+"](") {
			t.Errorf("docs/alerts.md has no row for %s", r.Alert)
		}
	}
}
