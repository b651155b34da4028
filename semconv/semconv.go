// Package semconv is the catalogue of otelrdma's metrics. The instruments, the Collector receiver and the
// metrics reference are all made from it.
package semconv

import (
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
)

// Kind is the kind of instrument that a metric is.
type Kind string

// The kinds of instrument. A value that rises and falls is an up-down counter if it makes sense to add up its series,
// and a gauge if it does not.
const (
	Counter   Kind = "counter"
	UpDown    Kind = "updown"
	Gauge     Kind = "gauge"
	Histogram Kind = "histogram"
)

// Family is a group of metrics that can be selected together.
type Family string

// The families. The metrics about the readers themselves belong to none.
const (
	FamilyPort    Family = "port"
	FamilyMLX5    Family = "mlx5"
	FamilyFlow    Family = "flow"
	FamilyEthtool Family = "ethtool"
	FamilyRDS     Family = "rds"
	FamilySDP     Family = "sdp"
	FamilyRTRS    Family = "rtrs"
	FamilyNFS     Family = "nfs"
	FamilyCheck   Family = "check"
)

// SamplesSuffix is added to a histogram's name to give the name of the counter of its samples.
const SamplesSuffix = ".samples"

// Metric describes one metric.
type Metric struct {
	Name        string
	Family      Family
	Kind        Kind
	Unit        string
	Description string
	// Source says where the kernel has the value. It is written for people, and no code depends on its wording.
	Source string
	// Attributes are all those that a series of the metric can have.
	Attributes []attribute.Key
	// Essential is set if the metric is in the small preset for backends that bill by series.
	Essential bool
}

// IsFloat reports whether the metric's values are float64. That is so for seconds, and for gauges and histograms of a ratio, a
// temperature, a power, a current or a voltage. All other values are int64.
func (m Metric) IsFloat() bool {
	switch m.Unit {
	case "s":
		return true
	case "1", "Cel", "W", "A", "V":
		return m.Kind == Gauge || m.Kind == Histogram
	}
	return false
}

// All returns a new copy of the catalogue. The metrics of a family are next to each other.
func All() []Metric {
	return slices.Concat(
		portMetrics(), deviceMetrics(), neutralMetrics(), ownerMetrics(),
		linkMetrics(), healthMetrics(), pcieFaultMetrics(), gpuMetrics(),
		mlx5Metrics(),
		flowMetrics(),
		ethtoolMetrics(), pciePathMetrics(), slowLinkMetrics(), moduleMetrics(),
		cmMetrics(),
		rdsMetrics(),
		sdpMetrics(),
		rtrsMetrics(),
		nvmeMetrics(),
		nfsMetrics(),
		checkMetrics(),
		readerMetrics(),
	)
}

var metricsByName = sync.OnceValue(func() map[string]Metric {
	byName := map[string]Metric{}
	for _, m := range All() {
		byName[m.Name] = m
	}
	return byName
})

// Lookup returns the metric that has the given OpenTelemetry name, such as "rdma.port.io", and reports whether there
// is one. The caller gets a copy, and may change it.
func Lookup(name string) (Metric, bool) {
	m, found := metricsByName()[name]
	m.Attributes = slices.Clone(m.Attributes)
	return m, found
}
