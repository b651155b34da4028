# A Collector with the rdma receiver and all that the files beside this one and the Helm chart use, and with
# cumulative_to_delta for backends that want deltas. "make collector" builds it.
dist:
  name: otelcol-rdma
  description: OpenTelemetry Collector with the rdma receiver
  version: 0.1.0
  output_path: ./bin/collector

receivers:
  - gomod: github.com/otelrdma/otelrdma/receiver v0.1.0
    name: rdmareceiver
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
processors:
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/cumulativetodeltaprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/groupbyattrsprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/k8sattributesprocessor v1.4.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/resourceprocessor v0.165.0
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0
providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0

# The modules are not published, so they come from this clone. The paths are relative to output_path.
replaces:
  - github.com/otelrdma/otelrdma => ../..
  - github.com/otelrdma/otelrdma/receiver => ../../receiver
