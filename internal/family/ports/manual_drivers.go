package ports

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
)

//go:embed manual_drivers.tmpl
var driversTemplate string

// driversPage returns docs/drivers.md. It fills the template with a Replacer, because text/template would make every
// program that embeds the library much larger.
func driversPage() string {
	return strings.NewReplacer(
		"{{feeds}}", feedTables(),
		"{{statistics}}", otherDriversTable(),
		"{{IPoIB cost}}", strconv.Itoa(IPoIBStatisticsCost),
	).Replace(driversTemplate)
}

// feedTables returns a table for each driver that feeds any vendor-neutral metric.
func feedTables() string {
	var tables strings.Builder
	for _, d := range drivers {
		if len(d.feeds) > 0 {
			fmt.Fprintf(&tables, "\n| %s | Counters |\n|---|---|\n", d.name)
		}
		for _, feed := range d.feeds {
			metric := strings.TrimSpace(family.Code(feed.metricName) + " " + feed.direction)
			fmt.Fprintf(&tables, "| %s | %s |\n", metric, spellingsCell(feed))
		}
	}
	return tables.String()
}

func spellingsCell(feed metricFeed) string {
	var sums []string
	for _, names := range feed.spellings {
		sums = append(sums, "`"+strings.Join(names, "` + `")+"`")
	}
	return strings.Join(sums, ", or else ")
}

// otherDriversTable returns a row for each metric of each Ethernet driver but mlx5, whose statistics are in docs/metrics.md.
func otherDriversTable() string {
	var table strings.Builder
	table.WriteString("| Driver | Metric | Statistics |\n|---|---|---|\n")
	for _, d := range netdevDrivers {
		if d.name != "mlx5" {
			writeDriverRows(&table, d)
		}
	}
	return table.String()
}

// writeDriverRows lists the metrics in the order in which the driver's table first has them.
func writeDriverRows(table *strings.Builder, d netdevDriver) {
	var metrics []string
	namesByMetric := map[string][]string{}
	for _, p := range d.patterns {
		if namesByMetric[p.metric] == nil {
			metrics = append(metrics, p.metric)
		}
		namesByMetric[p.metric] = append(namesByMetric[p.metric], p.name)
	}
	for _, metric := range metrics {
		fmt.Fprintf(table, "| %s | %s | %s |\n", d.name, family.Code(metric), family.Code(namesByMetric[metric]...))
	}
}
