package observe

import (
	"context"
	"fmt"
	"reflect"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// callback serves all instruments: the SDK runs callbacks one after another, so several would add up their deadlines.
type callback struct {
	engine  *collect.Engine
	ints    []metric.Int64Observable // by metric
	floats  []metric.Float64Observable
	readers histories
}

func register(meter metric.Meter, engine *collect.Engine) (metric.Registration, error) {
	catalogue := collect.Catalogue()
	c := &callback{
		engine: engine, ints: make([]metric.Int64Observable, len(catalogue)), floats: make([]metric.Float64Observable, len(catalogue)),
	}
	var instruments []metric.Observable
	for _, m := range catalogue {
		if !engine.Env().Wants(m) {
			continue
		}
		if m.Kind == semconv.Histogram {
			m = m.Samples // so that the callback runs even if only the histogram is selected
		}
		if c.ints[m.Index] != nil {
			continue
		}
		instrument, err := c.create(meter, m)
		if err != nil {
			// It comes with a working instrument, for instance when a view does not fit. That is the host's to hear.
			otel.Handle(fmt.Errorf("otelrdma: %s: %w", m.Name, err))
		}
		instruments = append(instruments, instrument)
	}
	return meter.RegisterCallback(c.observe, instruments...)
}

func (c *callback) create(meter metric.Meter, m *collect.Metric) (metric.Observable, error) {
	unit, description := metric.WithUnit(m.Unit), metric.WithDescription(m.Description)
	var err error
	if m.IsFloat() {
		if m.Kind == semconv.Counter {
			c.floats[m.Index], err = meter.Float64ObservableCounter(m.Name, unit, description)
		} else {
			c.floats[m.Index], err = meter.Float64ObservableGauge(m.Name, unit, description)
		}
		return c.floats[m.Index], err
	}
	switch m.Kind {
	case semconv.Counter:
		c.ints[m.Index], err = meter.Int64ObservableCounter(m.Name, unit, description)
	case semconv.UpDown:
		c.ints[m.Index], err = meter.Int64ObservableUpDownCounter(m.Name, unit, description)
	default:
		c.ints[m.Index], err = meter.Int64ObservableGauge(m.Name, unit, description)
	}
	return c.ints[m.Index], err
}

// observe never fails: after an error the SDK exports nothing at all, the host application's metrics included.
func (c *callback) observe(ctx context.Context, observer metric.Observer) error {
	defer func() {
		if reason := recover(); reason != nil {
			otel.Handle(fmt.Errorf("otelrdma: panic while observing: %v", reason))
		}
	}()
	reader := c.readers.take(readerOf(reflect.ValueOf(observer), 0))
	defer c.readers.giveBack(reader)
	c.engine.Collect(ctx, func(p *collect.Point) {
		if !reader.admits(p) {
			return
		}
		// Options made anew would cost more than the observation itself.
		options, made := p.Labels.Memo.([]metric.ObserveOption)
		if !made {
			options = []metric.ObserveOption{metric.WithAttributeSet(p.Labels.Set())}
			p.Labels.Memo = options
		}
		if instrument := c.ints[p.Metric.Index]; instrument != nil {
			observer.ObserveInt64(instrument, p.Int(), options...)
		} else if instrument := c.floats[p.Metric.Index]; instrument != nil {
			observer.ObserveFloat64(instrument, p.Float(), options...)
		}
	})
	return nil
}
