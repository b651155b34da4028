// Package manual writes the pages of docs/ that are made from the catalogue.
package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/semconv"
)

// Pages returns each page by its path in the repository.
func Pages() map[string]string {
	return map[string]string{"docs/metrics.md": metricsPage(), "docs/drivers.md": driversPage()}
}

const generated = "<!-- Made by \"make docs\" from internal/tools/manual. Do not edit. -->\n"

// PrometheusName is a metric's name under the exporters' default translation.
func PrometheusName(m semconv.Metric) string {
	kinds := map[semconv.Kind]otlptranslator.MetricType{
		semconv.Counter: otlptranslator.MetricTypeMonotonicCounter, semconv.UpDown: otlptranslator.MetricTypeNonMonotonicCounter,
		semconv.Gauge: otlptranslator.MetricTypeGauge, semconv.Histogram: otlptranslator.MetricTypeHistogram,
	}
	namer := otlptranslator.NewMetricNamer("", otlptranslator.UnderscoreEscapingWithSuffixes)
	name, _ := namer.Build(otlptranslator.Metric{Name: m.Name, Unit: m.Unit, Type: kinds[m.Kind]}) // it fails for an empty name only
	return name
}

func code[T ~string](items ...T) string {
	var quoted []string
	for _, item := range items {
		if item != "" {
			quoted = append(quoted, "`"+string(item)+"`")
		}
	}
	return strings.Join(quoted, ", ")
}

func metricsPage() string {
	var page strings.Builder
	page.WriteString(generated + `# Metrics

Units are base units. Seconds and ratios are floats, and everything else is an exact integer. What the host does not have,
or what cannot be read, has no point. [How counters behave](counters.md) covers wraps, resets and failures.

★ marks the essential preset. In Prometheus an attribute's dots become underscores. ` + "`cpu.logical_number`" + ` appears only
with per-CPU values, and then there is no total beside it. A device that was moved into a pod also has ` + "`k8s.pod.uid`" + `, or in
any other network namespace ` + "`rdma.network_namespace`" + `. A ` + "`hw_counter`, `hw_gauge` or `other`" + ` series may get a name of its own later.

## Series that a port costs

One device with one port, with its ` + "`rdma.reader`" + ` series, counted in the built-in recording.

| Port | Default | Essential preset |
|---|---|---|
` + seriesCosts() + `
Each further priority with PFC adds five series.

## Which kernel or driver has a metric

In the lab, on Linux 6.1 and 6.12, the real mlx5 and Soft-RoCE drivers between them give every metric of the families port, mlx5 and ethtool but those below.
An older card, or a virtual function, has only the counters that its firmware announces. [Drivers](drivers.md) says what other vendors give.

` + availabilityTable())
	all := semconv.All()
	for len(all) > 0 {
		family := all[0].Family
		end := slices.IndexFunc(all, func(m semconv.Metric) bool { return m.Family != family })
		if end < 0 {
			end = len(all)
		}
		writeFamily(&page, family, all[:end])
		all = all[end:]
	}
	return page.String()
}

func availabilityTable() string {
	var table strings.Builder
	table.WriteString("| Metric | Absent from the lab on | Who has it |\n|---|---|---|\n")
	for _, a := range Availabilities() {
		fmt.Fprintf(&table, "| %s | %s | %s |\n", code(a.Metrics...), strings.Join(a.Lacking, ", "), a.Who)
	}
	return table.String()
}

func writeFamily(page *strings.Builder, family semconv.Family, metrics []semconv.Metric) {
	title := "Family " + code(family)
	if family == "" {
		title = "The readers themselves"
	}
	fmt.Fprintf(page, "\n## %s\n\n| Metric | In Prometheus | Kind | Unit | Attributes | Kernel source | Meaning |\n|---|---|---|---|---|---|---|\n", title)
	for _, m := range metrics {
		attributes := m.Attributes
		if !strings.HasPrefix(m.Name, "rdma.owner.") {
			attributes = slices.DeleteFunc(attributes, func(key attribute.Key) bool { return key == semconv.PodUIDKey })
		}
		attributes = slices.DeleteFunc(attributes, func(key attribute.Key) bool { return key == semconv.NamespaceKey })
		star := ""
		if m.Essential {
			star = " ★"
		}
		fmt.Fprintf(page, "| %s%s | %s | %s | %s | %s | %s | %s |\n",
			code(m.Name), star, code(PrometheusName(m)), m.Kind, code(m.Unit), code(attributes...), code(m.Source), m.Description)
	}
}
