package family

import (
	"fmt"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Top is what a family adds to "otelrdma top".
type Top struct {
	// Lines returns the family's lines below the table of ports. It returns none if the host does not have the family.
	Lines func(*rates.Table) []Line
	// CPUColumns are the family's columns in the per-CPU view.
	CPUColumns []CPUColumn
}

// CPUColumn shows the rate of a counter on each CPU.
type CPUColumn struct {
	Title  string // at most 8 characters
	Metric string
	// Key and Value, if set, keep only the series that have this attribute.
	Key   attribute.Key
	Value string
}

// Style says how much a line stands out. A greater one stands out more.
type Style int

// The styles.
const (
	Plain Style = iota
	Heading
	Warning
	Alarm
)

// Line is a line of the screen.
type Line struct {
	Text  string
	Style Style
}

// Linef formats a line. It escapes control characters, because the arguments may be names that a host or a peer chose.
func Linef(style Style, format string, arguments ...any) Line {
	return Line{Text: text.Printable(fmt.Sprintf(format, arguments...)), Style: style}
}

// SummaryLine formats a family's line, which starts with a title of at most four characters. If alarm is set, the
// line is drawn as an alarm, and has a "!" so that it stands out without colour too.
func SummaryLine(title string, alarm bool, format string, arguments ...any) Line {
	summary := fmt.Sprintf(format, arguments...)
	if alarm {
		return Linef(Alarm, "%-4s ! %s", title, summary)
	}
	return Linef(Plain, "%-4s   %s", title, summary)
}
