// Package manual writes the pages of docs/ that are made from the catalogue and the families' descriptors.
package manual

import (
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
)

const generated = "<!-- Made by \"make docs\" from internal/tools/manual. Do not edit. -->\n"

// Pages returns each page by its path in the repository.
func Pages() map[string]string {
	pages := map[string]string{"docs/metrics.md": generated + metricsPage()}
	for _, d := range families.All() {
		if page := d.Manual.Page; page != nil {
			pages[page.Path] = generated + page.Text() + omissionsTable(d.Manual.Omissions)
		}
	}
	return pages
}

// omissionsTable returns the table after an empty line, or nothing if nothing is left out.
func omissionsTable(omissions []family.Omission) string {
	if len(omissions) == 0 {
		return ""
	}
	var table strings.Builder
	table.WriteString("\n| Left out | Why | Statistics |\n|---|---|---|\n")
	for _, o := range omissions {
		fmt.Fprintf(&table, "| %s | %s | %s |\n", o.What, o.Why, family.Code(o.Globs...))
	}
	return table.String()
}
