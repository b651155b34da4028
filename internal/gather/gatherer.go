// Package gather turns the engine's points into Prometheus's metric families, for the agent's /metrics.
//
// The result is what the SDK's Prometheus exporter makes of the same points, and a test compares the two. That exporter
// translates, sorts and checks the labels of every series at every scrape. Here that is done once for each set of labels.
package gather

import (
	"cmp"
	"context"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/collect"
)

// Options say what a scrape shows beside the points.
type Options struct {
	// Resource becomes target_info. It may be nil.
	Resource *resource.Resource
	// WithoutScopeLabels leaves the otel_scope_* labels off the series.
	WithoutScopeLabels bool
	// OnError is told if the resource cannot be shown, in which case there is no target_info. It may be nil.
	OnError func(error)
}

// Gatherer is a prometheus.Gatherer of the engine's points. It is safe for concurrent use.
type Gatherer struct {
	engine     *collect.Engine
	scope      []*dto.LabelPair
	targetInfo *dto.MetricFamily
	// families goes by a metric's index in the catalogue. An entry is made by the metric's first point.
	// Only visits of the engine use it, so the engine's lock guards it.
	families []*family
}

// New returns a Gatherer. It reads nothing yet.
func New(engine *collect.Engine, options Options) *Gatherer {
	g := &Gatherer{engine: engine, families: make([]*family, len(collect.Catalogue()))}
	if !options.WithoutScopeLabels {
		g.scope = scopeLabels()
	}
	var err error
	g.targetInfo, err = targetInfo(options.Resource)
	if err != nil && options.OnError != nil {
		options.OnError(err)
	}
	return g
}

// Gather collects. It never fails. The caller may keep the result, but must not change the families, whose names and
// labels are shared with other results.
func (g *Gatherer) Gather() ([]*dto.MetricFamily, error) {
	byIndex := make([]*dto.MetricFamily, len(g.families))
	var result []*dto.MetricFamily
	g.engine.Collect(context.Background(), func(point *collect.Point) {
		gathered := byIndex[point.Metric.Index]
		if gathered == nil {
			gathered = g.familyOf(point.Metric).empty()
			byIndex[point.Metric.Index] = gathered
			result = append(result, gathered)
		}
		gathered.Metric = append(gathered.Metric, sampleOf(point, g.labelsOf(point)))
	})

	// A Gatherer has to give its series in order, and each only once.
	for _, gathered := range result {
		slices.SortStableFunc(gathered.Metric, compareLabels)
		gathered.Metric = slices.CompactFunc(gathered.Metric, func(a, b *dto.Metric) bool { return compareLabels(a, b) == 0 })
	}
	if g.targetInfo != nil {
		result = append(result, g.targetInfo)
	}
	slices.SortFunc(result, func(a, b *dto.MetricFamily) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return result, nil
}

func (g *Gatherer) familyOf(m *collect.Metric) *family {
	if g.families[m.Index] == nil {
		g.families[m.Index] = newFamily(m)
	}
	return g.families[m.Index]
}

// translated is what a Gatherer keeps with a set of labels, for as long as the set lives.
type translated struct {
	by    *Gatherer
	pairs []*dto.LabelPair
}

func (g *Gatherer) labelsOf(point *collect.Point) []*dto.LabelPair {
	if known, ok := point.Labels.Memo.(*translated); ok && known.by == g {
		return known.pairs
	}
	// Only a key that is not in the catalogue can fail.
	pairs, _ := labelPairs(point.Labels.Set(), g.scope)
	point.Labels.Memo = &translated{by: g, pairs: pairs}
	return pairs
}
