package agent

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/preencode"
	"github.com/otelrdma/otelrdma/internal/version"
)

// Endpoint describes where exports go, without any secret in its URL. It is "" if none is set.
func Endpoint() string {
	_, value := otlpVariable("ENDPOINT")
	u, err := url.Parse(value)
	if value == "" || err != nil {
		return ""
	}
	return fmt.Sprintf("%s://%s%s (%s)", u.Scheme, u.Host, u.Path, protocol())
}

// protocol is gRPC unless it is set, or the endpoint can only be meant for HTTP.
func protocol() string {
	if _, chosen := otlpVariable("PROTOCOL"); chosen != "" {
		return chosen
	}
	_, endpoint := otlpVariable("ENDPOINT")
	if u, err := url.Parse(endpoint); err == nil && (u.Port() == "4318" || strings.Trim(u.Path, "/") != "") {
		return protocolHTTP
	}
	return protocolGRPC
}

// newExporter retries within the export's time-out only if it is patient.
func newExporter(ctx context.Context, patient bool, warn func(string)) (metric.Exporter, error) {
	retry := otlpmetricgrpc.RetryConfig{Enabled: patient, InitialInterval: time.Second, MaxInterval: 5 * time.Second, MaxElapsedTime: 8 * time.Second}
	exporter := &warnedExporter{warn: warn}
	var err error
	if protocol() == protocolHTTP {
		exporter.Exporter, err = otlpmetrichttp.New(ctx, otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig(retry)))
	} else {
		exporter.Exporter, err = preencode.NewExporter(ctx, otlpmetricgrpc.WithRetry(retry))
	}
	return exporter, err
}

// warnedExporter takes a "partial success" that rejects nothing for what OTLP says it is: a success with a warning.
type warnedExporter struct {
	metric.Exporter
	warn func(string)
	once sync.Once
}

func (w *warnedExporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	err := w.Exporter.Export(ctx, data)
	if err == nil {
		return nil
	}
	// The exporters' type for it is internal.
	rest, partial := strings.CutPrefix(err.Error(), "failed to upload metrics: OTLP partial success: ")
	warning, tookAll := strings.CutSuffix(rest, " (0 metric data points rejected)")
	if !partial || !tookAll {
		return err
	}
	w.once.Do(func() { w.warn("the endpoint takes every point, but warns: " + warning) })
	return nil
}

// newResource lets the environment override every default. Without an instance id a fleet would be one series.
func newResource(ctx context.Context, node string) (*resource.Resource, error) {
	if node == "" {
		node, _ = os.Hostname()
	}
	r, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", "otelrdma"), attribute.String("service.version", version.Version),
		attribute.String("service.instance.id", node), attribute.String("host.name", node),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return r, nil
}

// Probe sends an export without points, to see whether the endpoint takes it.
func Probe(ctx context.Context, warn func(string)) error {
	r, err := newResource(ctx, "")
	if err != nil {
		return err
	}
	exporter, err := newExporter(ctx, false, warn)
	if err != nil {
		return err
	}
	defer exporter.Shutdown(ctx) //nolint:errcheck // the export's result is the answer
	return exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: r})
}

// exportError has been logged where it happened.
type exportError struct{ error }

func (e exportError) Unwrap() error { return e.error }

// watchedExporter logs when exports begin and cease to fail, and not each failure.
type watchedExporter struct {
	metric.Exporter
	log  func(string)
	trim trimmer

	mu       sync.Mutex
	failures int
	loggedAt time.Time
}

func (w *watchedExporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	const remindEvery = 15 * time.Minute
	err := w.Exporter.Export(ctx, data)
	w.trim.soon()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		if w.failures > 0 && !w.loggedAt.IsZero() {
			w.log(fmt.Sprintf("exports work again, after %d that failed", w.failures))
		}
		w.failures, w.loggedAt = 0, time.Time{}
		return nil
	}
	if w.failures++; time.Since(w.loggedAt) > remindEvery {
		w.loggedAt = time.Now()
		w.log("export failed, and will be tried at each interval: " + err.Error())
	}
	return exportError{err}
}
