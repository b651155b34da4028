package collect

import (
	"slices"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/semconv"
)

// Family returns the sources at the top of a family's tree, or none if nothing of it is selected.
type Family func(*Env) []*Source

// Env is what a family's sources have to work with.
type Env struct {
	Config
	Host *readers.Host
	// These say for each metric, by its Index, whether it is read and whether it is exported. The checks look at some
	// that are only read.
	read, exported []bool
	derive         Derivation
}

// Wants reports whether any of the metrics is to be read: it is selected, or the checks look at it. What feeds none of those must not be read.
func (e *Env) Wants(metrics ...*Metric) bool {
	for _, m := range metrics {
		if m == nil {
			continue
		}
		if e.isRead(m) || m.Samples != nil && e.isRead(m.Samples) {
			return true
		}
	}
	return false
}

func (e *Env) isRead(m *Metric) bool { return e.read[m.Index] }

// Exports reports whether a metric reaches the outputs.
func (e *Env) Exports(m *Metric) bool { return e.exported[m.Index] }

func (e *Env) deselect(m *Metric) {
	e.read[m.Index] = false
	e.exported[m.Index] = false
}

// AlsoRead has metrics read although they may not be exported, because a selected one is made from what feeds them.
// Only a Family function may call it.
func (e *Env) AlsoRead(metrics ...*Metric) {
	for _, m := range metrics {
		e.read[m.Index] = true
	}
}

// WantsAny reports whether any metric that passes the test is to be read.
func (e *Env) WantsAny(test func(*Metric) bool) bool {
	return slices.ContainsFunc(Catalogue(), func(m *Metric) bool { return e.isRead(m) && test(m) })
}

// WantsFamily reports whether any metric of the family is to be read.
func (e *Env) WantsFamily(family semconv.Family) bool {
	return e.WantsAny(func(m *Metric) bool { return m.Family == family })
}

// RuleOut deselects the metrics that cannot have a point here, because the SDK spends time and memory on every
// instrument in every collection, used or not. Only a Family function may call it.
func (e *Env) RuleOut(impossible func(*Metric) bool) {
	for _, m := range Catalogue() {
		if impossible(m) {
			e.deselect(m)
		}
	}
}

// RuleOutUnless deselects the metrics of an option that is off.
func (e *Env) RuleOutUnless(on bool, metrics ...*Metric) {
	if on {
		return
	}
	for _, m := range metrics {
		e.deselect(m)
		if m.Samples != nil {
			e.deselect(m.Samples)
		}
	}
}
