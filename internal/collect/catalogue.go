package collect

import (
	"sync"

	"github.com/otelrdma/otelrdma/semconv"
)

// Catalogue returns every metric.
var Catalogue = sync.OnceValue(func() []*Metric {
	all := semconv.All()
	metrics := make([]*Metric, len(all))
	for i := range all {
		metrics[i] = &Metric{Metric: all[i], Index: i}
		if i > 0 && all[i-1].Kind == semconv.Histogram {
			metrics[i-1].Samples = metrics[i] // The catalogue lists it right after its histogram.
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
