# For promtool. PANEL(title) stands for that panel's first query, and PANEL(title/B) for its second.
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
      - {series: 'rdma_owner_resource_count{instance="a", rdma_device_name="pf1", rdma_resource_type="qp", k8s_pod_uid="ended"}', values: 9x5 stale}
    promql_expr_test:
      - expr: round(100 * PANEL(Pause by pod))
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", rdma_device_name="pf0", virtual_function="vf", k8s_pod_uid="on-vf"}', value: 50}
          - {labels: '{instance="a", rdma_device_name="pf1", k8s_pod_uid="on-pf"}', value: 25}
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
  - name: a collector that changes from a total to per-CPU series counts once
    interval: 1m
    input_series:
      - {series: 'rdma_rds_copy_from_user_bytes_total{instance="a"}', values: 0+180x8}
      - {series: 'rdma_rds_copy_from_user_bytes_total{instance="a", cpu_logical_number="0"}', values: _x9 540+60x1}
      - {series: 'rdma_rds_copy_from_user_bytes_total{instance="a", cpu_logical_number="1"}', values: _x9 1080+120x1}
    promql_expr_test:
      - expr: round(PANEL(RDS))
        eval_time: 10m
        exp_samples: [{labels: '{instance="a"}', value: 3}]
  - name: a fault that has only just begun has a line
    interval: 1m
    input_series:
      - {series: 'rdma_port_symbol_error_total{instance="a"}', values: 7x9 607}
    promql_expr_test:
      - expr: sgn(PANEL(Link errors))
        eval_time: 10m
        exp_samples: [{labels: '{instance="a", counter="symbol_error"}', value: 1}]
  - name: a bond's bad cable is named, from counters that are read every five minutes
    interval: 1m
    input_series:
      - {series: 'rdma_port_fec_blocks_total{instance="a", network_interface_name="good", rdma_fec_result="uncorrectable"}', values: 5x19}
      - {series: 'rdma_port_fec_blocks_total{instance="a", network_interface_name="good", rdma_fec_result="corrected"}', values: 0+900x19}
      - {series: 'rdma_port_fec_blocks_total{instance="a", network_interface_name="bad", rdma_fec_result="uncorrectable"}', values: 0x4 10x4 20x4 30x4}
      - {series: 'rdma_port_phy_corrected_bits_total{instance="a", network_interface_name="good"}', values: 0+60x19}
      - {series: 'rdma_port_phy_corrected_bits_total{instance="a", network_interface_name="bad"}', values: 0x4 300x4 600x4 900x4}
      - {series: 'rdma_port_member_speed_bytes_per_second{instance="a", network_interface_name="bad"}', values: 125x19}
      - {series: 'rdma_port_speed_bytes_per_second{instance="a"}', values: 250x19}
    promql_expr_test:
      - expr: PANEL(Worst by bit errors)
        eval_time: 17m30s
        exp_samples: [{labels: '{instance="a", network_interface_name="bad", counter="fec_blocks"}', value: 30}]
      # One bit in a thousand is wrong. The steps leave the rate within a tenth of that.
      - expr: round(1 / PANEL(Worst by bit errors/B), 200)
        eval_time: 17m30s
        exp_samples: [{labels: '{instance="a", network_interface_name="bad"}', value: 1000}]
  - name: a bond that is down has both of its switches, and a representor is never down
    interval: 1m
    input_series:
      - {series: 'rdma_reader_up{instance="a", rdma_reader_name="port"}', values: 1x10}
      - {series: 'rdma_port_up{instance="a", rdma_device_name="bond", rdma_port_number="1"}', values: 1x4 0x5}
      - {series: 'rdma_port_up{instance="a", rdma_device_name="bond", rdma_port_number="2"}', values: 1x4 0x5}
      - {series: 'rdma_port_info{instance="a", rdma_device_name="bond", rdma_port_number="2", rdma_port_representor="true"}', values: 1x10}
      - {series: 'rdma_port_neighbor_info{instance="a", rdma_device_name="bond", rdma_port_number="1", rdma_neighbor_name="left"}', values: 1x4}
      - {series: 'rdma_port_neighbor_info{instance="a", rdma_device_name="bond", rdma_port_number="1", rdma_neighbor_name="right"}', values: 1x4}
    promql_expr_test:
      - expr: PANEL(Down ports)
        eval_time: 10m
        exp_samples:
          - {labels: '{instance="a", rdma_device_name="bond", rdma_port_number="1", state="down", rdma_neighbor_name="left"}', value: 1}
          - {labels: '{instance="a", rdma_device_name="bond", rdma_port_number="1", state="down", rdma_neighbor_name="right"}', value: 1}
      - expr: PANEL(Ports down)
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
  - name: the last traffic of a port that has gone down is not set against its speed of 10 Gb/s
    interval: 1m
    input_series:
      - {series: 'rdma_port_io_bytes_total{instance="a"}', values: 0+1200x10}
      - {series: 'rdma_port_speed_bytes_per_second{instance="a"}', values: 40x9 1}
    promql_expr_test:
      - expr: round(100 * PANEL(Busiest ports))
        eval_time: 10m
        exp_samples: [{labels: '{instance="a"}', value: 50}]
