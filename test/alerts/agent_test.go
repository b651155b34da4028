//go:build pipeline

package alerts

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/produce"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// agent is "otelrdma run --listen" without its socket, which could not wait on a fake clock.
type agent struct {
	engine *collect.Engine
	page   prometheus.Gatherer
}

func (h *host) startAgent() {
	engine, err := families.NewEngine(h.config)
	testkit.Must(h.t, err)
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithProducer(produce.New(engine, produce.Options{})))
	testkit.Must(h.t, err)
	metric.NewMeterProvider(metric.WithReader(reader))
	h.agent = &agent{engine: engine, page: registry}
}

func (h *host) stopAgent() {
	if h.agent != nil {
		testkit.Must(h.t, h.agent.engine.Close())
		h.agent = nil
	}
}

// restartAgent also gives it a new pod, as a DaemonSet would.
func (h *host) restartAgent() {
	h.stopAgent()
	h.startAgent()
	h.labels["pod"] += "x"
}

// report returns what the agent has to say now, which is nothing if it is not running.
func (h *host) report() []*dto.MetricFamily {
	if h.agent == nil {
		return nil
	}
	page, err := h.agent.page.Gather()
	testkit.Must(h.t, err)
	return page
}
