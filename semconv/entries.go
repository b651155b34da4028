package semconv

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
)

// This file has the helpers with which the other files write the catalogue as tables.

// entry is a row of such a table. It leaves out what all metrics of the table share.
type entry struct {
	name        string
	kind        Kind
	unit        string
	source      string
	description string
	extra       keys // the attributes that the metric has besides those of its table
}

type keys = []attribute.Key

// group turns a table into metrics of one family, all of which have the common attributes. Each histogram is followed
// by a counter of its samples, because the OpenTelemetry API has no observable histogram.
func group(family Family, common keys, entries ...entry) []Metric {
	var metrics []Metric
	for _, e := range entries {
		m := Metric{
			Name: e.name, Family: family, Kind: e.kind, Unit: e.unit, Description: e.description, Source: e.source,
			Attributes: slices.Concat(common, e.extra),
		}
		metrics = append(metrics, m)
		if m.Kind == Histogram {
			metrics = append(metrics, samplesOf(m))
		}
	}
	return metrics
}

func samplesOf(histogram Metric) Metric {
	return Metric{
		Name: histogram.Name + SamplesSuffix, Family: histogram.Family, Kind: Counter, Unit: "{sample}",
		Description: "Values counted in " + histogram.Name + ".", Source: histogram.Source,
		Attributes: slices.Clone(histogram.Attributes),
	}
}

// kernelCounter is a counter whose metric is named after the kernel's own name for it.
type kernelCounter struct{ name, unit, description string }

// kernelNamed makes an entry of each counter. The kernel's name follows prefix in the metric's name, and sourcePrefix
// in its source.
func kernelNamed(prefix, sourcePrefix string, counters []kernelCounter) []entry {
	entries := make([]entry, len(counters))
	for i, c := range counters {
		entries[i] = entry{prefix + c.name, Counter, c.unit, sourcePrefix + c.name, c.description, nil}
	}
	return entries
}

// withEssential puts the named metrics into the essential preset, and returns all of them.
func withEssential(metrics []Metric, names ...string) []Metric {
	for i := range metrics {
		metrics[i].Essential = slices.Contains(names, metrics[i].Name)
	}
	return metrics
}
