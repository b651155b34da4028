// Package snapshot holds the points of a collection as plain values, for the tools that print them.
package snapshot

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// Point is the value of a series.
type Point struct {
	Name, Unit string
	Kind       semconv.Kind
	Attributes attribute.Set
	IsFloat    bool
	Int        int64
	Float      float64 // set for integers too; a histogram's sum
	Bounds     []float64
	Counts     []uint64
	Read       uint64 // see collect.Point
}

// Take collects once.
func Take(ctx context.Context, engine *collect.Engine) []Point {
	var points []Point
	engine.Collect(ctx, func(p *collect.Point) {
		point := Point{
			Name: p.Metric.Name, Unit: p.Metric.Unit, Kind: p.Metric.Kind, Attributes: p.Labels.Set(), Read: p.Read,
			IsFloat: p.Metric.IsFloat() || p.Metric.Kind == semconv.Histogram, Float: p.Float(), Bounds: p.Bounds, Counts: slices.Clone(p.Counts),
		}
		if !point.IsFloat {
			point.Int = p.Int()
		}
		points = append(points, point)
	})
	return points
}

// Attribute returns an attribute's value as text, or "".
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

// Series returns "name{labels}", which tells the point from all others of its collection.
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
