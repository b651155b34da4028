package family

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
)

// Manual is what a family adds to the generated pages of the manual. Without any of it, docs/metrics.md still has a
// table of the family's metrics. All text is Markdown.
type Manual struct {
	// SeriesCounts names the devices of the built-in recording for which docs/metrics.md counts the family's series.
	SeriesCounts []DemoDevice

	// Coverage is a paragraph that says which kernels and drivers give the family's metrics.
	Coverage string
	// Availabilities has the exceptions to Coverage.
	Availabilities []Availability

	// Omissions says what the kernel offers and the family leaves out on purpose. The table ends the family's own
	// page if it has one, and otherwise follows its metrics.
	Omissions []Omission

	// Page, if set, is a page that the family writes itself.
	Page *Page
}

// DemoDevice is a device of the built-in recording.
type DemoDevice struct{ Name, Description string }

// Availability says who has metrics that the lab does not see on one of its kernels.
type Availability struct {
	Metrics []string
	// Lacking has the lab's kernel series, such as "6.1", on which the metrics do not appear.
	Lacking []string
	Who     string
}

// Omission is a rule by which some of the kernel's values are not exported.
type Omission struct {
	What  string
	Globs []string // of the kernel's names for the values
	Why   string
}

// Covers reports whether the rule leaves out the value that has this name in the kernel.
func (o Omission) Covers(name string) bool {
	return collect.Filter{Include: o.Globs}.Allows(name)
}

// Page is a generated page.
type Page struct {
	Path string // from the top of the repository
	Text func() string
}

// Code returns the items that are not empty as Markdown code spans, with commas between them.
func Code[T ~string](items ...T) string {
	var spans []string
	for _, item := range items {
		if item != "" {
			spans = append(spans, "`"+string(item)+"`")
		}
	}
	return strings.Join(spans, ", ")
}
