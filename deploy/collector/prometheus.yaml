# Agents export to this Collector, and Prometheus scrapes it with prometheus/collector.yaml.
# It holds each host's last values, so run only one, or give each host a fixed one.
#
#   LISTEN_HOST=0.0.0.0 otelcol-rdma --config prometheus.yaml
#   OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 OTEL_RESOURCE_ATTRIBUTES=cluster=example otelrdma run
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-localhost}:4317
      http:
        endpoint: ${env:LISTEN_HOST:-localhost}:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20

exporters:
  prometheus:
    endpoint: ${env:LISTEN_HOST:-localhost}:9464
    # The alerts go by a sample's age. Without its own time, the last values of a dead agent would look fresh.
    send_timestamps: true
    metric_expiration: 3m
    without_scope_info: true
    # These resource attributes become labels, and so are on the alerts.
    resource_constant_labels:
      included: [cluster, node, team]

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [prometheus]
