# One host: the receiver reads it, and Prometheus scrapes the Collector with prometheus/collector.yaml.
# Run it with: NODE_NAME=$(hostname) otelcol-rdma --config host.yaml
receivers:
  rdma:
    collection_interval: 15s

processors:
  # These become Prometheus's job and instance, which the alerts and the dashboard go by.
  resource:
    attributes:
      - {key: service.name, value: otelrdma, action: insert}
      - {key: service.instance.id, value: "${env:NODE_NAME}", action: insert}
      - {key: host.name, value: "${env:NODE_NAME}", action: insert}

exporters:
  prometheus:
    endpoint: ${env:PROMETHEUS_ADDRESS:-localhost:9464}
    metric_expiration: 1m

service:
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [resource]
      exporters: [prometheus]
