package family

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// MetricsBelow returns the metrics whose name is the prefix and one more word, by that word. It serves a family whose
// metrics are named after the kernel's own names.
func MetricsBelow(prefix string) map[string]*collect.Metric {
	metrics := map[string]*collect.Metric{}
	for _, m := range collect.Catalogue() {
		word, hasPrefix := strings.CutPrefix(m.Name, prefix)
		if hasPrefix && !strings.Contains(word, ".") {
			metrics[word] = m
		}
	}
	return metrics
}

// CountersBelow is MetricsBelow for counters only.
func CountersBelow(prefix string) map[string]*collect.Metric {
	counters := MetricsBelow(prefix)
	for word, m := range counters {
		if m.Kind != semconv.Counter {
			delete(counters, word)
		}
	}
	return counters
}
