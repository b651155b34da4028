package ports

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	descriptor "github.com/otelrdma/otelrdma/internal/family"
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
	Feeds(func(driver string, feeds []Feed) {
		if len(feeds) > 0 {
			fmt.Fprintf(&tables, "\n| %s | Counters |\n|---|---|\n", driver)
		}
		for _, feed := range feeds {
			metric := strings.TrimSpace(descriptor.Code(feed.Metric) + " " + feed.Direction)
			fmt.Fprintf(&tables, "| %s | %s |\n", metric, spellingsCell(feed))
		}
	})
	return tables.String()
}

func spellingsCell(feed Feed) string {
	var sums []string
	for _, names := range feed.Spellings {
		sums = append(sums, "`"+strings.Join(names, "` + `")+"`")
	}
	return strings.Join(sums, ", or else ")
}

// otherDriversTable returns a row for each metric of each Ethernet driver but mlx5, whose statistics are in docs/metrics.md.
func otherDriversTable() string {
	type row struct{ driver, metric string }
	var rows []row
	names := map[row][]string{}
	Statistics(func(driver, name, metric string) {
		r := row{driver, metric}
		if driver != "mlx5" && names[r] == nil {
			rows = append(rows, r)
		}
		names[r] = append(names[r], name)
	})
	var table strings.Builder
	table.WriteString("| Driver | Metric | Statistics |\n|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&table, "| %s | %s | %s |\n", r.driver, descriptor.Code(r.metric), descriptor.Code(names[r]...))
	}
	return table.String()
}
