package family

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// Top is what a family adds to "otelrdma top".
type Top struct {
	// Lines returns the family's lines below the table of ports. It returns none if the host does not have the family.
	Lines func(*rates.Table) []Line
	// Errors returns those of the family's series that count errors. top names each that rises: below its port or
	// device if the family is that of the ports, and otherwise below the family's lines.
	Errors func(*rates.Table) []ErrorSeries
	// CPUColumns are the family's columns in the per-CPU view.
	CPUColumns []CPUColumn
}

// ErrorSeries is a series that counts errors. Those that have the same name and place are added up.
type ErrorSeries struct {
	*rates.Series
	// Label is the name by which top calls it.
	Label string
}

// ErrorsOf returns a function for [Top.Errors] that takes all series of the metrics with the given names, which
// follow the prefix.
func ErrorsOf(prefix string, names ...string) func(*rates.Table) []ErrorSeries {
	return func(table *rates.Table) []ErrorSeries {
		var found []ErrorSeries
		for _, name := range names {
			for _, s := range table.Named(prefix + name) {
				found = append(found, ErrorSeries{Series: s, Label: name + Qualifier(s)})
			}
		}
		return found
	}
}

// qualifiers are the attributes that tell the series of one error metric apart, each with what goes before its value.
var qualifiers = []struct {
	key    attribute.Key
	prefix string
}{
	{semconv.RTRSSessionKey, ""},
	{semconv.ServerAddressKey, ""},
	{semconv.DirectionKey, ""},
	{semconv.PriorityKey, "prio"},
	{semconv.SeverityKey, ""},
	{semconv.PCIeSeverityKey, ""},
	{semconv.ReporterNameKey, ""},
	{semconv.ModuleEventKey, ""},
	{semconv.FECResultKey, ""},
	{semconv.OperationKey, ""},
	{semconv.ErrorTypeKey, ""},
	{semconv.ReconnectResultKey, ""},
}

// Qualifier returns what follows a metric's name in a label, such as "[prio3]", or "".
func Qualifier(s *rates.Series) string {
	var values []string
	for _, q := range qualifiers {
		if value := s.Attribute(q.key); value != "" {
			values = append(values, q.prefix+value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "[" + strings.Join(values, ",") + "]"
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
	// IsRow is set for a row of a table. If the screen is too narrow, a row is cut and any other line is wrapped.
	IsRow bool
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
