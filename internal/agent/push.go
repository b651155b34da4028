package agent

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/produce"
)

const (
	// stopAllowance is what a stop gives to the export in flight, and then to the last one, each beside its read timeout.
	// It is the exporters' default timeout. With the defaults a stop thus ends within 24 s, and both systemd and
	// Kubernetes wait for 30 s.
	stopAllowance = 10 * time.Second
	// remindEvery is how often an outage that goes on is logged again.
	remindEvery = 15 * time.Minute
	never       = time.Duration(math.MaxInt64)
)

// stopLimit returns how long each of the two steps of a stop may take.
func stopLimit(readTimeout time.Duration) time.Duration { return readTimeout + stopAllowance }

// pusher sends the engine's points to one exporter at each interval.
//
// The SDK's periodic reader collects, batches and exports, but the pusher tells it when. Left to its own timer, the reader
// would wait a whole interval before its first export, and a stop would cancel an export in flight and lose its deltas.
type pusher struct {
	destination string
	exporter    metric.Exporter
	producer    *produce.Producer
	provider    *metric.MeterProvider
	readTimeout time.Duration
	log         *slog.Logger

	failures int       // counts the exports that have failed since the last that worked
	loggedAt time.Time // is when those failures were last logged
}

func newPusher(engine *collect.Engine, res *resource.Resource, exporter metric.Exporter, destination string, log *slog.Logger) *pusher {
	producer := produce.New(engine, produce.Options{Temporality: exporter.Temporality})
	reader := metric.NewPeriodicReader(exporter,
		metric.WithProducer(producer),
		metric.WithInterval(never),
		metric.WithTimeout(readerTimeout()),
		metric.WithMaxExportBatchSize(batchSize()))
	return &pusher{
		destination: destination,
		exporter:    exporter,
		producer:    producer,
		provider:    metric.NewMeterProvider(metric.WithReader(reader), metric.WithResource(res)),
		readTimeout: engine.Env().ReadTimeout,
		log:         log,
	}
}

// run exports at once and then at each interval. When ctx ends, it lets an export in flight finish and makes a last one.
func (p *pusher) run(ctx context.Context) {
	// The reader gives each batch its own timeout. Unless the context has a deadline, it would also stop waiting for
	// the whole export after one such timeout.
	exporting, giveUp := context.WithTimeout(context.WithoutCancel(ctx), never)
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(stopLimit(p.readTimeout), giveUp) })

	ticker := time.NewTicker(exportInterval())
	defer ticker.Stop()
	for ctx.Err() == nil {
		err := p.export(exporting)
		if exporting.Err() != nil {
			p.log.Error("the stop has given up an export that took too long")
			break
		}
		p.logResult(err)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	if err := p.exportLast(ctx, stopLimit(p.readTimeout)); err != nil {
		p.log.Error("the last export failed: " + reasons(err))
	}
}

// export collects once and sends all batches.
func (p *pusher) export(ctx context.Context) error {
	otlp, isOTLP := p.exporter.(*otlpExporter)
	if !isOTLP {
		return p.provider.ForceFlush(ctx)
	}
	otlp.beginExport()
	err := p.provider.ForceFlush(ctx)
	// It is not known which points the request had. To mark a first point again costs one interval at most.
	if ctx.Err() == nil && otlp.unanswered {
		p.producer.Undelivered()
	}
	return err
}

// exportLast collects, exports and shuts the exporter down, all within the limit, even if ctx has ended.
func (p *pusher) exportLast(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	return p.provider.Shutdown(ctx)
}

// logResult logs when exports begin to fail and when they work again, and not each failure.
func (p *pusher) logResult(err error) {
	if err == nil {
		if p.failures > 0 {
			p.log.Info(fmt.Sprintf("exports work again, after %d that failed", p.failures))
		}
		p.failures = 0
		return
	}
	p.failures++
	if p.failures == 1 || time.Since(p.loggedAt) >= remindEvery {
		p.loggedAt = time.Now()
		p.log.Error("export failed, and will be tried at each interval: " + reasons(err))
	}
}

// reasons returns the lines of an export's error, each only once. Every batch adds one, and they tend to be the same.
func reasons(err error) string {
	lines := strings.Split(err.Error(), "\n")
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "; ")
}
