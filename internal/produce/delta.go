package produce

import (
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// value is a copy of what a point measures. A histogram has its sum in float.
type value struct {
	integer int64
	float   float64
	counts  []uint64
}

func valueOf(point *collect.Point) value {
	if point.Metric.Kind == semconv.Histogram || point.Metric.IsFloat() {
		return value{float: point.Float(), counts: slices.Clone(point.Counts)}
	}
	return value{integer: point.Int()}
}

// minus returns how much a total has risen since it was earlier.
func (v value) minus(earlier value) value {
	rise := value{integer: v.integer - earlier.integer, float: v.float - earlier.float, counts: slices.Clone(v.counts)}
	for bucket, count := range earlier.counts {
		rise.counts[bucket] -= count
	}
	return rise
}

// totalKey names one run of a total. The engine gives a total a new series number whenever it starts again,
// so two values with the same key never differ by a negative amount.
type totalKey struct {
	series uint64
	metric *collect.Metric
	labels attribute.Distinct
}

// deltas remembers the totals of one reader's last collection.
type deltas struct {
	now, before       time.Time
	current, previous map[totalKey]value
}

// begin starts a collection, and forgets the totals that the last one did not have.
func (d *deltas) begin(now time.Time) {
	d.before = d.now
	d.now = now
	d.previous, d.current = d.current, d.previous
	if d.current == nil {
		d.current = map[totalKey]value{}
	}
	clear(d.current)
}

// of returns what a total has counted since the last collection, and when that interval began.
func (d *deltas) of(point *collect.Point, total value) (rise value, start time.Time) {
	labels := point.Labels.Set()
	key := totalKey{series: point.Series, metric: point.Metric, labels: labels.Equivalent()}
	d.current[key] = total
	earlier, known := d.previous[key]
	switch {
	case known:
		return total.minus(earlier), d.before
	case point.IncludesPast:
		// What the kernel counted before we looked belongs to no interval, so this total only sets the base.
		return total.minus(total), d.now
	case d.before.IsZero():
		return total.minus(value{}), point.Start
	default:
		return total.minus(value{}), d.before
	}
}
