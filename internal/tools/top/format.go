package top

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/family"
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

// widthOf returns the number of columns that a name takes once it is printable.
func widthOf(name string) int { return utf8.RuneCountInString(text.Printable(name)) }

// pad makes a name printable and at least as wide as asked.
func pad(name string, width int) string { return fmt.Sprintf("%-*s", width, text.Printable(name)) }

func tableRow(style family.Style, row string) Line {
	return Line{Text: text.Printable(row), Style: style, IsRow: true}
}

func ago(age time.Duration) string { return age.Round(time.Second).String() + " ago" }

// compareNames puts shorter names first, so that mlx5_2 comes before mlx5_10.
func compareNames(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

// comparePlaces puts a device after its ports.
func comparePlaces(a, b check.Place) int {
	return cmp.Or(compareNames(a.Device, b.Device), cmp.Compare(cmp.Or(a.Port, math.MaxInt), cmp.Or(b.Port, math.MaxInt)))
}
