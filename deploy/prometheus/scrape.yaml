# Prometheus scrapes the agents.
#
#   otelrdma run --listen :9464
#   prometheus --config.file=scrape.yaml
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
  - job_name: otelrdma
    static_configs:
      # Every label that you give the hosts here is on their alerts.
      - targets: ["localhost:9464"]
        labels: {cluster: example}
    relabel_configs:
      # This makes "instance" the host's name, without the port.
      - {source_labels: [__address__], regex: '(.*):\d+', target_label: instance}
