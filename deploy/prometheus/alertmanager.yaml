# Alertmanager turns the alerts into pages and tickets. Put your own receivers in the place of the two webhooks,
# and name Alertmanager under "alerting" in Prometheus's configuration.
#
#   alertmanager --config.file=alertmanager.yaml
route:
  # The two devices of one card, or the ports of one switch, then share a notification.
  group_by: [cluster, rdma_area]
  # Hosts report up to a minute apart, so the alerts of one fault begin up to a minute apart too.
  group_wait: 1m
  receiver: ticket
  routes:
    # Each route has groups of its own, so a new warning does not send a page again.
    - matchers: ['severity="critical"']
      receiver: page
    - matchers: ['severity="info"']
      receiver: nobody

receivers:
  - name: page
    webhook_configs:
      - url: http://pager.example/page
  - name: ticket
    webhook_configs:
      - url: http://pager.example/ticket
  - name: nobody
