package agent

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

type unanswered struct{ metric.Exporter }

func (unanswered) Export(ctx context.Context, _ *metricdata.ResourceMetrics) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAStopWaitsForOneGraceAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout = 30 * time.Second
		exporter := withGrace(unanswered{})
		export := func(what string, parent context.Context, want time.Duration) {
			ctx, cancel := context.WithTimeout(parent, timeout)
			defer cancel()
			start := time.Now()
			if err := exporter.Export(ctx, nil); err == nil || time.Since(start) != want {
				t.Errorf("%s: %v after %v, want an error after %v", what, err, time.Since(start), want)
			}
		}
		running, stop := context.WithCancel(t.Context())
		export("a time-out", running, timeout)
		time.AfterFunc(time.Second, stop)
		export("a stop", running, time.Second+stopGrace)
		export("the next batch", running, 0)
		export("the last export", t.Context(), timeout)
	})
}
