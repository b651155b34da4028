package collect

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/semconv"
)

// Metric is an entry of the catalogue.
type Metric struct {
	semconv.Metric
	Index   int     // in Catalogue
	Samples *Metric // of a histogram: the counter of its samples
}

// Catalogue returns every metric.
var Catalogue = sync.OnceValue(func() []*Metric {
	all := semconv.All()
	metrics := make([]*Metric, len(all))
	for i := range all {
		metrics[i] = &Metric{Metric: all[i], Index: i}
		if i > 0 && all[i-1].Kind == semconv.Histogram {
			metrics[i-1].Samples = metrics[i]
		}
	}
	return metrics
})

var metricsByName = sync.OnceValue(func() map[string]*Metric {
	byName := map[string]*Metric{}
	for _, m := range Catalogue() {
		byName[m.Name] = m
	}
	return byName
})

// Named returns a metric by one of semconv's constants.
func Named(name string) *Metric {
	m := metricsByName()[name]
	if m == nil {
		panic("not in the catalogue: " + name)
	}
	return m
}

// ByKernelName returns the metrics under a prefix whose source is sourcePrefix and a plain name, by that name.
func ByKernelName(prefix, sourcePrefix string) map[string]*Metric {
	found := map[string]*Metric{}
	for _, m := range Catalogue() {
		name, ok := strings.CutPrefix(m.Source, sourcePrefix)
		if ok && strings.HasPrefix(m.Name, prefix) && found[name] == nil && !strings.ContainsAny(name, "{*, /") && !strings.HasPrefix(name, "RDS_") {
			found[name] = m
		}
	}
	return found
}

// A metric of floats is kept in billionths, so that nothing is lost in adding up. These are the scales to there.
const (
	Microseconds = uint64(time.Microsecond)
	Seconds      = uint64(time.Second)
	Percent      = Seconds / 100
)

// Point is the value of one series. It is valid until the function that was given it returns.
type Point struct {
	Metric *Metric
	Labels *Labels
	// Start is when the series was first seen. The kernel does not tell when a counter began.
	Start time.Time
	// IncludesPast says that a counter's value includes what the kernel counted before Start, since a time that is not known.
	// Otherwise all of it has happened since Start.
	IncludesPast bool
	// Series is higher than any before it when a series begins, or has ended and begins again.
	Series uint64
	// Read stays the same while an old value is repeated. It is 0 for what the engine gives of itself.
	Read uint64

	// Of a histogram. Its value is the sum.
	Bounds []float64
	Counts []uint64

	value uint64
}

// Int returns the value of a metric of integers. A counter wraps at 63 bits: stopping there would freeze it.
func (p *Point) Int() int64 { return int64(p.value & math.MaxInt64) }

// Float returns the value of any metric.
func (p *Point) Float() float64 {
	if p.Metric.IsFloat() {
		return float64(p.Int()) / float64(Seconds)
	}
	return float64(p.Int())
}

// Count returns the number of a histogram's samples.
func (p *Point) Count() (count uint64) {
	for _, n := range p.Counts {
		count += n
	}
	return count
}
