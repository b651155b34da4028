package agent

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/version"
)

// This file reads those of OpenTelemetry's variables that the SDK does not, or whose values the agent needs too.
// It takes them as valid, which check.go sees to. They are defined in OpenTelemetry's specification, in
// configuration/sdk-environment-variables.md and protocol/exporter.md.

const (
	otlpPrefix        = "OTEL_EXPORTER_OTLP_"
	otlpMetricsPrefix = otlpPrefix + "METRICS_"

	disabledVariable       = "OTEL_SDK_DISABLED"
	exporterVariable       = "OTEL_METRICS_EXPORTER"
	intervalVariable       = "OTEL_METRIC_EXPORT_INTERVAL"
	timeoutVariable        = "OTEL_METRIC_EXPORT_TIMEOUT"
	batchSizeVariable      = "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE"
	resourceVariable       = "OTEL_RESOURCE_ATTRIBUTES"
	temporalityVariable    = otlpMetricsPrefix + "TEMPORALITY_PREFERENCE"
	aggregationVariable    = otlpMetricsPrefix + "DEFAULT_HISTOGRAM_AGGREGATION"
	prometheusHostVariable = "OTEL_EXPORTER_PROMETHEUS_HOST"
	prometheusPortVariable = "OTEL_EXPORTER_PROMETHEUS_PORT"
)

// These are the values of OTEL_METRICS_EXPORTER.
const (
	exporterOTLP       = "otlp"
	exporterPrometheus = "prometheus"
	exporterConsole    = "console"
	exporterNone       = "none"
)

// variable is an environment variable. As the specification asks, an empty one counts as not set.
type variable struct{ name, value string }

func lookUp(name string) variable {
	return variable{name: name, value: strings.TrimSpace(os.Getenv(name))}
}

// otlpVariable returns the exporter's variable that is in force. The form for metrics goes before the general one.
func otlpVariable(suffix string) variable {
	if forMetrics := lookUp(otlpMetricsPrefix + suffix); forMetrics.isSet() {
		return forMetrics
	}
	return lookUp(otlpPrefix + suffix)
}

func (v variable) isSet() bool { return v.value != "" }

func (v variable) isTrue() bool { return strings.EqualFold(v.value, "true") }

// numberOr returns the variable's number, or the fallback if it has none.
func (v variable) numberOr(fallback int) int {
	number, err := strconv.Atoi(v.value)
	if err != nil {
		return fallback
	}
	return number
}

// limitOr is numberOr for a limit, where 0 means that there is none. The specification suggests the stand-in for that.
func (v variable) limitOr(fallback int) int { return cmp.Or(v.numberOr(fallback), math.MaxInt32) }

func exportInterval() time.Duration {
	return time.Duration(lookUp(intervalVariable).numberOr(60_000)) * time.Millisecond
}

// readerTimeout and requestTimeout both limit the export of one batch: the first in the SDK's reader, the second in its exporter.
func readerTimeout() time.Duration {
	return time.Duration(lookUp(timeoutVariable).limitOr(30_000)) * time.Millisecond
}

func requestTimeout() time.Duration {
	return time.Duration(otlpVariable("TIMEOUT").limitOr(10_000)) * time.Millisecond
}

// batchSize is the most points in a request. The default keeps one under the 4 MiB that a Collector takes, even at 2 KiB a point.
func batchSize() int { return lookUp(batchSizeVariable).limitOr(2000) }

func sdkIsDisabled() bool { return lookUp(disabledVariable).isTrue() }

// listEntries splits a list at its commas, and leaves out the entries that are empty.
func listEntries(list string) []string {
	var entries []string
	for entry := range strings.SplitSeq(list, ",") {
		if trimmed := strings.TrimSpace(entry); trimmed != "" {
			entries = append(entries, trimmed)
		}
	}
	return entries
}

func exporterSelected(name string) bool {
	selected := listEntries(strings.ToLower(lookUp(exporterVariable).value))
	if len(selected) == 0 {
		return name == exporterOTLP
	}
	return slices.Contains(selected, name)
}

// SwitchedOffBy returns the variable that keeps the agent from exporting over OTLP, or "".
func SwitchedOffBy() string {
	switch {
	case sdkIsDisabled():
		return disabledVariable
	case !exporterSelected(exporterOTLP):
		return exporterVariable
	}
	return ""
}

// DefaultListen returns the address on which the standard variables ask for Prometheus to be served, or "" if they do not.
func DefaultListen() string {
	port := cmp.Or(lookUp(prometheusPortVariable).value, "9464")
	if !exporterSelected(exporterPrometheus) || checkPort(port) != nil {
		return ""
	}
	host := cmp.Or(lookUp(prometheusHostVariable).value, "localhost")
	return net.JoinHostPort(strings.Trim(host, "[]"), port)
}

// newResource describes this host, and lets the environment override every attribute. Without an instance id,
// a backend would take the hosts of a fleet for one.
func newResource(ctx context.Context, node string) (*resource.Resource, error) {
	if node == "" {
		node, _ = os.Hostname()
	}
	defaults := resource.WithAttributes(
		attribute.String("service.name", "otelrdma"),
		attribute.String("service.version", version.Version),
		attribute.String("service.instance.id", node),
		attribute.String("host.name", node))
	res, err := resource.New(ctx, resource.WithTelemetrySDK(), defaults, resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", resourceVariable, err)
	}
	return res, nil
}
