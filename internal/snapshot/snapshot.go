// Package snapshot holds the points of a collection as plain values, for the tools that print them.
package snapshot

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// Point is the value of a series in one collection. A gauge or an up-down counter may be negative.
type Point struct {
	Name, Unit string
	Kind       semconv.Kind
	Attributes attribute.Set

	// IsFloat says whether Float or Int has the exact value.
	IsFloat bool
	Int     int64
	// Float is set for integers too. For a histogram it is the sum of the samples.
	Float float64

	// Bounds and Counts are the buckets of a histogram.
	Bounds []float64
	Counts []uint64

	// Read stays the same while an old value is repeated, as in collect.Point.
	Read uint64
}

// Take collects once.
func Take(ctx context.Context, engine *collect.Engine) []Point {
	var points []Point
	engine.Collect(ctx, func(p *collect.Point) { points = append(points, Of(p)) })
	return points
}

// Of returns a copy of a point that stays valid.
func Of(p *collect.Point) Point {
	point := Point{
		Name: p.Metric.Name, Unit: p.Metric.Unit, Kind: p.Metric.Kind, Attributes: p.Labels.Set(),
		IsFloat: p.Metric.IsFloat() || p.Metric.Kind == semconv.Histogram,
		Float:   p.Float(),
		Bounds:  p.Bounds,
		Counts:  slices.Clone(p.Counts), // The engine uses its slice again in the next collection.
		Read:    p.Read,
	}
	if !point.IsFloat {
		point.Int = p.Int()
	}
	return point
}

// Named yields the points of one metric.
func Named(points []Point, name string) iter.Seq[*Point] {
	return func(yield func(*Point) bool) {
		for i := range points {
			if points[i].Name == name && !yield(&points[i]) {
				return
			}
		}
	}
}

// Attribute returns an attribute's value as text, or "" if the point does not have it.
func (p *Point) Attribute(key attribute.Key) string {
	if value, ok := p.Attributes.Value(key); ok {
		return value.String()
	}
	return ""
}

// Labels returns "key=value,..." in the order of the keys. It is safe to print.
func (p *Point) Labels() string {
	var pairs []string
	for _, kv := range p.Attributes.ToSlice() {
		pairs = append(pairs, string(kv.Key)+"="+text.Printable(kv.Value.String()))
	}
	return strings.Join(pairs, ",")
}

// Series returns "name{labels}", which no other point of the same collection has.
func (p *Point) Series() string { return p.Name + "{" + p.Labels() + "}" }

// Samples returns the number of a histogram's samples.
func (p *Point) Samples() (count uint64) {
	for _, n := range p.Counts {
		count += n
	}
	return count
}

// Value returns the exact value as text.
func (p *Point) Value() string {
	if p.IsFloat {
		return strconv.FormatFloat(p.Float, 'f', -1, 64)
	}
	return strconv.FormatInt(p.Int, 10)
}

// Sort orders points by name, and otherwise leaves them as they are.
func Sort(points []Point) {
	slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.Name, b.Name) })
}
