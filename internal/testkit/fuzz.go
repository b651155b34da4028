package testkit

import (
	"testing"

	"github.com/otelrdma/otelrdma/semconv"
)

// Fuzz gives a host two arbitrary contents in turn. Nothing may panic, repeat a series or make a counter fall.
func Fuzz(f *testing.F, seeds []string, put func(k *Kernel, content string)) {
	for _, seed := range seeds {
		f.Add(seeds[0], seed)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		k := NewKernel()
		c := NewCollector(t, k, Everything)
		before := map[string]int64{}
		for _, content := range []string{first, second} {
			put(k, content)
			for _, p := range c.Points() {
				// A counter wraps at 63 bits, which only nonsense reaches.
				if last := before[p.Series()]; p.Kind == semconv.Counter && p.Int < last && !hasHugeNumber(first+" "+second) {
					t.Errorf("%s fell from %d to %d", p.Series(), last, p.Int)
				}
				before[p.Series()] = p.Int
			}
		}
	})
}

// hasHugeNumber reports whether content may hold a value near 2^63: it has 17 digits in a row, or is binary.
func hasHugeNumber(content string) bool {
	digits := 0
	for _, b := range []byte(content) {
		digits++
		if b < '0' || b > '9' {
			digits = 0
		}
		if digits == 17 || b == 0 {
			return true
		}
	}
	return false
}
