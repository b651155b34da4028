package agent

import (
	"context"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
)

// otlpExporter is a stock OTLP exporter that is replaced by a new one, and so gets a new connection, when a request has
// failed or a certificate has changed.
//
// A connection that has been through an outage is slow to recover: gRPC waits up to two minutes before it dials again,
// and TCP as long before it retransmits. A new one is dialled by the next request, and not before.
type otlpExporter struct {
	retries bool
	warn    func(string)

	// answers counts the requests that the endpoint has taken, in whole or in part.
	answers     atomic.Uint64
	warningOnce sync.Once
	// unanswered says that a request of the current export was not taken. The export's other requests are then not
	// retried, or an outage would hold it up, and its line in the log, for eight seconds a batch.
	unanswered bool

	// certificates are the last that could be loaded, and certificateProblem is the last reason why newer ones could not.
	certificates       certificates
	certificateProblem string

	// stock needs no lock, because the pusher and its reader take turns.
	stock metric.Exporter
}

// newOTLPExporter does not connect yet. With retries, an export tries again for a few seconds after a transient error.
func newOTLPExporter(retries bool, warn func(string)) (*otlpExporter, error) {
	loaded, err := loadCertificates()
	if err != nil {
		return nil, err
	}
	e := &otlpExporter{retries: retries, warn: warn, certificates: loaded}
	e.stock, err = e.newStock()
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *otlpExporter) newStock() (metric.Exporter, error) {
	settings := transportSettings{tls: e.certificates.config, retries: e.retries && !e.unanswered, onAnswer: e.onAnswer}
	if protocol() == protocolHTTP {
		return newHTTPExporter(settings)
	}
	return newGRPCExporter(settings)
}

func (e *otlpExporter) reconnect() {
	replacement, err := e.newStock()
	if err != nil {
		e.warn("cannot make a new connection, so the old one stays: " + err.Error())
		return
	}
	_ = e.stock.Shutdown(context.Background()) // It has nothing left to send.
	e.stock = replacement
}

// beginExport is called before the first request of each export.
func (e *otlpExporter) beginExport() {
	if e.unanswered {
		e.unanswered = false
		e.reconnect()
	}
	e.reloadCertificates()
}

// reloadCertificates takes up certificates that have been rotated. While the files do not fit together, as when only
// one of a pair has been written, the last good ones stay in use.
func (e *otlpExporter) reloadCertificates() {
	loaded, err := loadCertificates()
	if err != nil {
		if err.Error() != e.certificateProblem {
			e.warn("the earlier certificates stay in use: " + err.Error())
		}
		e.certificateProblem = err.Error()
		return
	}
	e.certificateProblem = ""
	if loaded.digest != e.certificates.digest {
		e.certificates = loaded
		e.reconnect()
	}
}

// onAnswer sees each successful answer before the stock exporter does. OTLP says that a partial success which rejects
// no point is a success with a warning, but the stock exporters return an error for it, of a type that is not public.
// So the warning is logged here and taken out of the answer.
func (e *otlpExporter) onAnswer(answer *service.ExportMetricsServiceResponse) {
	e.answers.Add(1)
	partial := answer.GetPartialSuccess()
	if partial.GetRejectedDataPoints() == 0 && partial.GetErrorMessage() != "" {
		e.warningOnce.Do(func() { e.warn("the endpoint takes every point, but warns: " + partial.GetErrorMessage()) })
		answer.PartialSuccess = nil
	}
}

func (e *otlpExporter) Temporality(kind metric.InstrumentKind) metricdata.Temporality {
	return e.stock.Temporality(kind)
}

func (e *otlpExporter) Aggregation(kind metric.InstrumentKind) metric.Aggregation {
	return e.stock.Aggregation(kind)
}

func (e *otlpExporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	answersBefore := e.answers.Load()
	err := e.stock.Export(ctx, data)
	if err != nil && e.answers.Load() == answersBefore {
		e.unanswered = true
		e.reconnect()
	}
	return err
}

func (e *otlpExporter) ForceFlush(ctx context.Context) error { return e.stock.ForceFlush(ctx) }

func (e *otlpExporter) Shutdown(ctx context.Context) error { return e.stock.Shutdown(ctx) }

// Probe sends an export without points, to see whether the endpoint takes it.
func Probe(ctx context.Context, warn func(string)) error {
	routeSDKMessages(warn)
	res, err := newResource(ctx, "")
	if err != nil {
		return err
	}
	exporter, err := newOTLPExporter(false, warn)
	if err != nil {
		return err
	}
	defer exporter.Shutdown(ctx) //nolint:errcheck // The export's result is the answer.
	ctx, cancel := context.WithTimeout(ctx, readerTimeout())
	defer cancel()
	return exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: res})
}
