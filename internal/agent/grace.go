package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// stopGrace leaves most of lastExport to the last export.
const stopGrace = 5 * time.Second

// gracefulExporter lets an export that a stop interrupts finish. The SDK cancels it, and under delta its values would be lost.
type gracefulExporter struct {
	metric.Exporter
	graceEnds func() time.Time // set by its first call, so that the batches of an export share one grace
}

func withGrace(exporter metric.Exporter) metric.Exporter {
	return gracefulExporter{exporter, sync.OnceValue(func() time.Time { return time.Now().Add(stopGrace) })}
}

func (g gracefulExporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return g.Exporter.Export(ctx, data)
	}
	lasting, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	unwatch := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			time.AfterFunc(time.Until(g.graceEnds()), cancel)
		}
	})
	defer unwatch()
	return g.Exporter.Export(lasting, data)
}
