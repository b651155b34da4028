package top

import (
	"math"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// sparkline draws the last values as bars, aligned to the right. A value of full or more gets the highest bar, and one
// of zero or less the lowest.
func sparkline(values []float64, full float64, width int) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	values = values[max(len(values)-width, 0):]
	drawn := []rune(strings.Repeat(" ", width-len(values)))
	for _, value := range values {
		level := 0
		if full > 0 && value > 0 {
			level = int(math.Ceil(min(value/full, 1) * float64(len(bars)-1)))
		}
		drawn = append(drawn, bars[level])
	}
	return string(drawn)
}

// fit makes a name printable and exactly as wide as asked. It keeps the end of a long name, since that is where the
// names of devices differ.
func fit(name string, width int) string {
	runes := []rune(text.Printable(name))
	if len(runes) > width {
		return "…" + string(runes[len(runes)-width+1:])
	}
	return string(runes) + strings.Repeat(" ", width-len(runes))
}
