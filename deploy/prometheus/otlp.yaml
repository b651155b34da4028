# The agents send straight to Prometheus 3.
#
#   prometheus --config.file=otlp.yaml --web.enable-otlp-receiver
#   OTEL_EXPORTER_OTLP_ENDPOINT=http://prometheus:9090/api/v1/otlp OTEL_RESOURCE_ATTRIBUTES=cluster=example otelrdma run
global:
  evaluation_interval: 30s

rule_files: [rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        # Nobody is paged until your Alertmanager is here, such as "localhost:9093". See alertmanager.yaml.
        - targets: []

otlp:
  # These resource attributes become labels, and so are on the alerts.
  promote_resource_attributes: [cluster, node, team]

storage:
  tsdb:
    # Without this, Prometheus refuses a request that is tried again after a later one has arrived.
    out_of_order_time_window: 10m
