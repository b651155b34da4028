# Prometheus scrapes a Collector that runs collector/prometheus.yaml or collector/host.yaml.
#
#   prometheus --config.file=collector.yaml
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        # Nobody is paged until your Alertmanager is here, such as "localhost:9093". See alertmanager.yaml.
        - targets: []

scrape_configs:
  - job_name: otelrdma-collector
    # Without this, "instance" would be the Collector's address for every host.
    honor_labels: true
    static_configs:
      - targets: ["localhost:9464"]
