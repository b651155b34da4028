// Package rdmareceiver is the OpenTelemetry Collector receiver "rdma". It gives the same metrics as
// package instrument and the agent, from the same engine, with no SDK in between.
package rdmareceiver

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otelrdma/otelrdma/internal/collect"
)

var componentType = component.MustNewType("rdma")

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(componentType, defaultConfig, receiver.WithMetrics(newReceiver, component.StabilityLevelAlpha))
}

func defaultConfig() component.Config {
	defaults := collect.DefaultConfig()
	return &Config{ControllerConfig: scraperhelper.NewDefaultControllerConfig(), ReadTimeout: defaults.ReadTimeout, MaxOpenFiles: defaults.MaxOpenFiles}
}

func newReceiver(_ context.Context, settings receiver.Settings, base component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	config, ok := base.(*Config)
	if !ok {
		return nil, fmt.Errorf("the configuration is a %T", base)
	}
	s := &rdmaScraper{config: config.engineConfig()}
	metrics, err := scraper.NewMetrics(s.scrape, scraper.WithStart(s.start), scraper.WithShutdown(s.shutdown))
	if err != nil {
		return nil, err
	}
	return scraperhelper.NewMetricsController(&config.ControllerConfig, settings, next, scraperhelper.AddMetricsScraper(componentType, metrics))
}
