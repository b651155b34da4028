// Package series turns raw readings into series of points. It does the arithmetic: it decides what a falling
// counter means, when a series begins and ends, and what its start time is.
//
// It starts no goroutine, takes no lock and reads no clock. Each source fills a [Batch] with one read, and its
// [Table] applies that. docs/counters.md shows every rule with numbers.
package series

import (
	"time"

	"github.com/otelrdma/otelrdma/semconv"
)

// Metric is an entry of the catalogue.
type Metric struct {
	semconv.Metric
	// Index is the metric's position in the catalogue.
	Index int
	// Samples is the counter of a histogram's samples, and nil for other metrics.
	Samples *Metric
}

// IsLevel reports whether the metric's values rise and fall, as opposed to totals, which only grow.
func (m *Metric) IsLevel() bool { return m.Kind == semconv.Gauge || m.Kind == semconv.UpDown }

// The total of a metric of floats is kept in billionths of its unit, so that adding up rounds nothing away.
// These are the scales that turn a raw value into billionths.
const (
	Nanoseconds  = 1
	Microseconds = 1000 * Nanoseconds
	Seconds      = billion
	Percent      = billion / 100

	billion = 1_000_000_000
)

// Point is the value of one series. It is valid until the function that was given it returns.
type Point struct {
	Metric *Metric
	Labels *Labels

	// Series tells this run of the series from all others. It changes, to a number higher than any before, when the
	// series has ended and begins again, or its total has grown too large and starts again. While it stays the same,
	// a total never falls.
	Series uint64
	// Start is when this run began.
	Start time.Time
	// IncludesPast says that a total includes what the kernel had counted before Start, since a time that is not known.
	IncludesPast bool
	// Read counts the reads of the point's source. It stays the same while an old value is repeated.
	Read uint64

	// Bounds and Counts are the buckets of a histogram, whose value is the sum of its samples.
	Bounds []float64
	Counts []uint64

	// whole is a total, or the level of a metric of integers. fraction is the level of a metric of floats.
	whole    int64
	fraction float64
}

// Int returns the value of a metric of integers. For a total of floats it returns the exact number of billionths.
func (p *Point) Int() int64 { return p.whole }

// Float returns the value of any metric.
func (p *Point) Float() float64 {
	switch {
	case !p.Metric.IsFloat():
		return float64(p.whole)
	case p.Metric.IsLevel():
		return p.fraction
	}
	return float64(p.whole) / billion
}

// Count returns the number of a histogram's samples.
func (p *Point) Count() uint64 {
	var count uint64
	for _, n := range p.Counts {
		count += n
	}
	return count
}
