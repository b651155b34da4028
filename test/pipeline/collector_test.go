//go:build pipeline

package pipeline

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/process"
)

// ownTelemetryOff keeps a Collector from opening its default port.
const ownTelemetryOff = "--config=yaml:service::telemetry::metrics::level: none"

// collector takes OTLP three ways and serves it to Prometheus.
type collector struct {
	*process.Process
	config                       string
	grpc, http, mutual, scrapeAt string
	server, client               testkit.Identity
}

func startCollector(t *testing.T) *collector {
	c := &collector{grpc: freeAddress(t), http: freeAddress(t), mutual: freeAddress(t), scrapeAt: freeAddress(t), server: testkit.NewIdentity(t), client: testkit.NewIdentity(t)}
	c.config = file(t, `
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}
  otlp/mutual: {protocols: {grpc: {endpoint: %q, tls: {cert_file: %q, key_file: %q, client_ca_file: %q}}}}
exporters:
  prometheus: {endpoint: %q}
service:
  pipelines: {metrics: {receivers: [otlp, otlp/mutual], exporters: [prometheus]}}
`, c.grpc, c.http, c.mutual, c.server.CertificateFile, c.server.KeyFile, c.client.CertificateFile, c.scrapeAt)
	c.start(t)
	return c
}

func (c *collector) start(t *testing.T) {
	c.Process = start(t, nil, collectorBinary, "--config="+c.config, ownTelemetryOff)
	untilListening(t, c.mutual)
}
