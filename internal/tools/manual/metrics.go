package manual

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/gather"
	"github.com/otelrdma/otelrdma/semconv"
)

// PrometheusName returns the name under which the manual lists a metric for Prometheus.
func PrometheusName(m semconv.Metric) string { return gather.Name(m) }

//go:embed metrics.tmpl
var introduction string

func metricsPage() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(introduction, "{{series counts}}", seriesCountRows()))
	for _, d := range families.All() {
		writeCoverage(&page, d.Manual)
	}
	for _, name := range catalogueFamilies() {
		writeMetrics(&page, name)
		page.WriteString(omissionsTable(omissionsAfter(name)))
	}
	return page.String()
}

// catalogueFamilies returns the families in the catalogue's order. The readers' own metrics have the family "".
func catalogueFamilies() []semconv.Family {
	var names []semconv.Family
	for _, m := range semconv.All() {
		names = append(names, m.Family)
	}
	return slices.Compact(names)
}

// omissionsAfter returns the omissions that follow a family's metrics. A descriptor with a page of its own has them
// there, and one with several names has them after its first.
func omissionsAfter(name semconv.Family) []family.Omission {
	for _, d := range families.All() {
		if d.Names[0] == name && d.Manual.Page == nil {
			return d.Manual.Omissions
		}
	}
	return nil
}

func writeCoverage(page *strings.Builder, manual family.Manual) {
	if manual.Coverage != "" {
		fmt.Fprintf(page, "\n%s\n", manual.Coverage)
	}
	if len(manual.Availabilities) > 0 {
		page.WriteString("\n| Metric | Absent from the lab on | Who has it |\n|---|---|---|\n")
	}
	for _, a := range manual.Availabilities {
		fmt.Fprintf(page, "| %s | %s | %s |\n", family.Code(a.Metrics...), strings.Join(a.Lacking, ", "), a.Who)
	}
}

func writeMetrics(page *strings.Builder, name semconv.Family) {
	title := "Family " + family.Code(name)
	if name == "" {
		title = "The readers themselves"
	}
	fmt.Fprintf(page, "\n## %s\n\n", title)
	page.WriteString("| Metric | In Prometheus | Kind | Unit | Attributes | Kernel source | Meaning |\n|---|---|---|---|---|---|---|\n")
	for _, m := range semconv.All() {
		if m.Family != name {
			continue
		}
		star := ""
		if m.Essential {
			star = " ★"
		}
		fmt.Fprintf(page, "| %s%s | %s | %s | %s | %s | %s | %s |\n", family.Code(m.Name), star, family.Code(PrometheusName(m)),
			m.Kind, family.Code(m.Unit), family.Code(listedAttributes(m)...), family.Code(m.Source), m.Description)
	}
}

// listedAttributes leaves out the attributes that any device gets in another network namespace, since the page says
// that once. A metric that names containers has a pod in its own right, and keeps it.
func listedAttributes(m semconv.Metric) []attribute.Key {
	namesContainers := slices.Contains(m.Attributes, semconv.ContainerIDKey)
	return slices.DeleteFunc(m.Attributes, func(key attribute.Key) bool {
		return key == semconv.NamespaceKey || key == semconv.PodUIDKey && !namesContainers
	})
}
