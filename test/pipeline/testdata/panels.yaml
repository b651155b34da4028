# For promtool. PANEL(title) stands for that panel's first query.
tests:
  - name: a pod on a virtual function has its parent's pauses
    interval: 1m
    input_series:
      - {series: 'rdma_port_pause_time_seconds_total{instance="a", rdma_device_name="pf0", network_io_direction="transmit"}', values: 0+30x10}
      - {series: 'rdma_port_pause_time_seconds_total{instance="a", rdma_device_name="pf1", network_io_direction="transmit"}', values: 0+15x10}
      - {series: 'rdma_device_info{instance="a", rdma_device_name="pf0", rdma_device_pci_address="0000:01:00.0"}', values: 1x10}
      - {series: 'rdma_device_info{instance="a", rdma_device_name="pf1", rdma_device_pci_address="0000:02:00.0"}', values: 1x10}
      - {series: 'rdma_device_info{instance="a", rdma_device_name="vf", rdma_device_parent_pci_address="0000:01:00.0", k8s_pod_uid="on-vf"}', values: 1x10}
      - {series: 'rdma_owner_resource_count{instance="a", rdma_device_name="vf", rdma_resource_type="qp", k8s_pod_uid="on-vf"}', values: 9x10}
      - {series: 'rdma_owner_resource_count{instance="a", rdma_device_name="pf1", rdma_resource_type="qp", k8s_pod_uid="on-pf"}', values: 9x10}
    promql_expr_test:
      - expr: round(100 * PANEL(Pause by pod))
        eval_time: 10m
        exp_samples: [{labels: '{k8s_pod_uid="on-vf"}', value: 50}, {labels: '{k8s_pod_uid="on-pf"}', value: 25}]
  - name: two collectors with different options count once
    interval: 1m
    input_series:
      - {series: 'rdma_sdp_sendmsg_total{instance="a", job="one"}', values: 0+180x10}
      - {series: 'rdma_sdp_sendmsg_total{instance="a", job="two", cpu_logical_number="0"}', values: 0+60x10}
      - {series: 'rdma_sdp_sendmsg_total{instance="a", job="two", cpu_logical_number="1"}', values: 0+120x10}
      - {series: 'rdma_port_io_bytes_total{instance="a", job="one", network_io_direction="receive"}', values: 0+600x10}
      - {series: 'rdma_port_io_bytes_total{instance="a", job="two", network_io_direction="receive", k8s_pod_uid="pod"}', values: 0+600x10}
      - {series: 'rdma_port_io_bytes_total{instance="b", job="one", network_io_direction="receive"}', values: 0+60x10}
    promql_expr_test:
      - expr: round(PANEL(SDP))
        eval_time: 10m
        exp_samples: [{labels: '{instance="a"}', value: 3}]
      - expr: round(PANEL(Throughput))
        eval_time: 10m
        exp_samples: [{labels: '{network_io_direction="receive"}', value: 11}]
  - name: a restart after a wrap is no spike
    interval: 1m
    input_series:
      - {series: 'rdma_port_retransmits_total{instance="restarted"}', values: 4295000000x8 900000x2}
      - {series: 'rdma_port_retransmits_total{instance="lossy"}', values: 0+120x10}
    promql_expr_test:
      - expr: round(PANEL(Loss))
        eval_time: 10m
        exp_samples: [{labels: '{instance="lossy"}', value: 2}]
  - name: received bits go before the line rate
    interval: 1m
    input_series:
      - {series: 'rdma_port_phy_corrected_bits_total{instance="counts"}', values: 0+60x10}
      - {series: 'rdma_port_phy_received_bits_total{instance="counts"}', values: 0+60000x10}
      - {series: 'rdma_port_speed_bytes_per_second{instance="counts"}', values: 100x10}
      - {series: 'rdma_port_phy_corrected_bits_total{instance="does-not"}', values: 0+60x10}
      - {series: 'rdma_port_speed_bytes_per_second{instance="does-not"}', values: 100x10}
    promql_expr_test:
      - expr: round(1 / PANEL(Raw bit error rate))
        eval_time: 10m
        exp_samples: [{labels: '{instance="counts"}', value: 1000}, {labels: '{instance="does-not"}', value: 800}]
