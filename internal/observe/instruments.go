package observe

import (
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// instruments are those of one registration.
type instruments struct {
	// ints and floats are indexed like the catalogue. A metric is in one of them at most.
	ints   []metric.Int64Observable
	floats []metric.Float64Observable

	all      []metric.Observable
	counters []*collect.Metric
}

// newInstruments creates an instrument for each metric that is selected.
func newInstruments(meter metric.Meter, env *collect.Env) *instruments {
	catalogue := collect.Catalogue()
	in := &instruments{
		ints:   make([]metric.Int64Observable, len(catalogue)),
		floats: make([]metric.Float64Observable, len(catalogue)),
	}
	for _, m := range catalogue {
		if !env.Exports(m) {
			continue
		}
		// A histogram has no instrument, but its Producer relies on our callback to read it. The SDK runs a callback
		// only if it has an instrument, so the counter of the histogram's samples is created even if it is not selected.
		if m.Kind == semconv.Histogram {
			m = m.Samples
		}
		if in.of(m) != nil {
			continue
		}
		if err := in.create(meter, m); err != nil {
			// The SDK returns a working instrument with its error, for instance when a view does not fit.
			otel.Handle(fmt.Errorf("otelrdma: %s: %w", m.Name, err))
		}
		in.all = append(in.all, in.of(m))
		if m.Kind == semconv.Counter {
			in.counters = append(in.counters, m)
		}
	}
	return in
}

func (in *instruments) create(meter metric.Meter, m *collect.Metric) (err error) {
	unit := metric.WithUnit(m.Unit)
	description := metric.WithDescription(m.Description)
	switch {
	case m.IsFloat() && m.Kind == semconv.Counter:
		in.floats[m.Index], err = meter.Float64ObservableCounter(m.Name, unit, description)
	case m.IsFloat() && m.Kind == semconv.UpDown:
		in.floats[m.Index], err = meter.Float64ObservableUpDownCounter(m.Name, unit, description)
	case m.IsFloat():
		in.floats[m.Index], err = meter.Float64ObservableGauge(m.Name, unit, description)
	case m.Kind == semconv.Counter:
		in.ints[m.Index], err = meter.Int64ObservableCounter(m.Name, unit, description)
	case m.Kind == semconv.UpDown:
		in.ints[m.Index], err = meter.Int64ObservableUpDownCounter(m.Name, unit, description)
	default:
		in.ints[m.Index], err = meter.Int64ObservableGauge(m.Name, unit, description)
	}
	return err
}

// of returns the instrument of a metric, or nil.
func (in *instruments) of(m *collect.Metric) metric.Observable {
	if m.IsFloat() {
		return in.floats[m.Index]
	}
	return in.ints[m.Index]
}

// observeLevel observes a point of a gauge or an up-down counter.
func (in *instruments) observeLevel(observer metric.Observer, p *collect.Point) {
	if p.Metric.IsFloat() {
		observer.ObserveFloat64(in.floats[p.Metric.Index], p.Float(), optionsOf(p.Labels)...)
	} else {
		observer.ObserveInt64(in.ints[p.Metric.Index], p.Int(), optionsOf(p.Labels)...)
	}
}

// observeTotal observes a counter. The engine keeps the total of a metric of floats in billionths of its unit.
func (in *instruments) observeTotal(observer metric.Observer, m *collect.Metric, total int64, options []metric.ObserveOption) {
	if m.IsFloat() {
		observer.ObserveFloat64(in.floats[m.Index], float64(total)/series.Seconds, options...)
	} else {
		observer.ObserveInt64(in.ints[m.Index], total, options...)
	}
}

// optionsOf returns the labels as options. They are kept, because making them costs more than the observation itself.
func optionsOf(labels *collect.Labels) []metric.ObserveOption {
	options, made := labels.Memo.([]metric.ObserveOption)
	if !made {
		options = []metric.ObserveOption{metric.WithAttributeSet(labels.Set())}
		labels.Memo = options
	}
	return options
}
