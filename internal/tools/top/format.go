package top

import (
	"fmt"
	"math"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Style is how a line stands out.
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

func line(style Style, format string, arguments ...any) Line {
	return Line{text.Printable(fmt.Sprintf(format, arguments...)), style}
}

// short gives three digits and a prefix: 12.5G.
func (n number) short() string {
	if !n.known {
		return "-"
	}
	value, prefix := n.value, ""
	for _, larger := range "kMGTPE" {
		if value < 999.5 {
			break
		}
		value, prefix = value/1000, string(larger)
	}
	if value > 0 && value < 0.01 {
		return "<.01"
	}
	if value < 1 {
		value = math.Round(value*100) / 100
	}
	return fmt.Sprintf("%.3g%s", value, prefix)
}

func (n number) in(unit string) string {
	if !n.known {
		return "-"
	}
	return n.short() + unit
}

func (n number) bits() string  { return number{n.value * 8, n.known}.in("b/s") }
func (n number) bytes() string { return n.in("B/s") }

func (n number) percentOf(whole number) string {
	if !n.known || whole.value <= 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*n.value/whole.value)
}

// sparkline draws the last values against full, right-aligned.
func sparkline(values []float64, full float64, width int) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	values = values[max(len(values)-width, 0):]
	drawn := []rune(strings.Repeat(" ", width-len(values)))
	for _, value := range values {
		level := 0
		if full > 0 {
			level = int(math.Ceil(min(value/full, 1) * float64(len(bars)-1)))
		}
		drawn = append(drawn, bars[level])
	}
	return string(drawn)
}

// fit makes a name printable and exactly so wide. Its end is kept: that is where names differ.
func fit(name string, width int) string {
	runes := []rune(text.Printable(name))
	if len(runes) > width {
		return "…" + string(runes[len(runes)-width+1:])
	}
	return string(runes) + strings.Repeat(" ", width-len(runes))
}
