# Alerts for Prometheus 2.42 or later. They need a scrape or an export of each host at least once a minute.
# docs/runbook.md says what to do about each, and docs/alerts.md where each threshold comes from.
#
# - A host is its "cluster", if it has that label, and its "instance". An alert keeps every label of its series, except
#   those that only name the collector: job, pod and otel_scope_*. So two collectors on one host give one alert.
# - "x - min_over_time(x[10m])" is how far a counter has risen. A counter falls when its host reboots, or when the collector
#   restarts after somebody has cleared it. increase() would take all that is left for new events, and delta() would hide the
#   real ones. rate() is used only where "for" is longer than the window, so that one such fall cannot fire the alert.
# - One fault gives one alert. An alert is silent while its cause has one, and where several describe the same fault, the
#   first to fire keeps the others silent. That is why the rules look at ALERTS, and why their order matters.
# - "keep_firing_for" carries an alert over a reboot, or a fault that comes and goes, so that it does not page twice.
groups:
  # These read a day of samples, so they run less often.
  - name: rdma-history
    interval: 3m
    rules:
      - record: rdma:port_was_up
        expr: max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (max_over_time(rdma_port_up[1d])) == 1
      - record: rdma:port_top_speed
        expr: max by (cluster, instance, rdma_device_name, rdma_port_number) (max_over_time(rdma_port_speed_bytes_per_second[1d]))
      - record: rdma:device_was_present
        expr: group by (cluster, instance, rdma_device_name, rdma_device_pci_address, rdma_device_virtual) (present_over_time(rdma_device_info[1d]))

  - name: rdma
    rules:
      # ---------------------------------------------------------------- The collector

      # Services that only count their own flows come and go, and are no hosts.
      - record: rdma:host_last_report
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, rdma_reader_name, rdma_device_name, k8s_pod_uid, rdma_network_namespace) (
            timestamp(rdma_reader_up{rdma_reader_name!="flow"})
          )
      - record: rdma:host_scraped
        expr: group by (cluster, instance, job) (up and on (cluster, instance, job) rdma_reader_up)
      # Seconds since the last report. If a host's labels have changed, topk takes the newest.
      - record: rdma:host_silent
        expr: time() - topk by (cluster, instance) (1, max_over_time(rdma:host_last_report[1d])) > 180
      # A host that was scraped, and is no target any more, has been taken out of service.
      - record: rdma:agent_down
        expr: |
          rdma:host_silent
          unless on (cluster, instance) (present_over_time(rdma:host_scraped[1d]) unless on (cluster, instance, job) up)
      # A host that has an alert of its own already keeps it, and does not count here.
      - record: rdma:fleet_silent
        expr: |
          count without (instance, node, host_name) (rdma:agent_down unless on (cluster, instance) ALERTS{alertstate="firing", alertname="RDMAAgentDown"}) >= 3
          unless count without (instance, node, host_name) (rdma:agent_down unless on (cluster, instance) ALERTS{alertstate="firing", alertname="RDMAAgentDown"})
            <= count without (instance, node, host_name) (rdma:host_last_report unless on (cluster, instance) rdma:host_silent)

      - alert: RDMAFleetSilent
        expr: rdma:fleet_silent
        for: 2m
        labels: {severity: critical, rdma_area: collector}
        annotations:
          summary: "Most hosts have stopped reporting RDMA metrics"
          description: "{{ $value }} hosts are silent."
          runbook: docs/runbook.md#rdmafleetsilent
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmafleetsilent
      - alert: RDMAAgentDown
        expr: |
          rdma:agent_down unless ignoring (instance, node, host_name) rdma:fleet_silent
          or rdma:agent_down and on (cluster, instance) ALERTS{alertstate="firing", alertname="RDMAAgentDown"}
        for: 2m
        labels: {severity: critical, rdma_area: collector}
        annotations:
          summary: "{{ $labels.instance }}: otelrdma has stopped reporting"
          description: "Its last report was {{ $value | humanizeDuration }} ago."
          runbook: docs/runbook.md#rdmaagentdown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaagentdown
      # Such a host may have no RDMA at all, so this is no page.
      - alert: RDMAAgentUnreachable
        expr: max without (job, pod) (up{job="otelrdma"}) == 0 unless on (cluster, instance) present_over_time(rdma:host_last_report[1d])
        for: 10m
        labels: {severity: warning, rdma_area: collector}
        annotations:
          summary: "{{ $labels.instance }}: otelrdma cannot be scraped, and has not reported within the last day"
          description: "up is {{ $value }}."
          runbook: docs/runbook.md#rdmaagentunreachable
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaagentunreachable

      # ---------------------------------------------------------------- What is wrong now

      # Where metrics are pushed, Prometheus repeats a series for five minutes after it has ended. A finding holds only
      # if it is as new as the rest of its host's report. Where a scrape fails, the last findings stand.
      - record: rdma:check_failing
        expr: |
          (
            max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
              rdma_check_failing
              unless timestamp(rdma_check_failing) + 5
                < on (cluster, instance, job) group_left () max by (cluster, instance, job) (timestamp(rdma_reader_up))
            )
            or (rdma:check_failing unless on (cluster, instance) rdma:host_last_report)
          )
          unless on (cluster, instance) rdma:host_silent
      # Virtual functions and their representors go down whenever a pod hands one back, and repeat their parent's faults.
      - record: rdma:port_virtual
        expr: |
          group by (cluster, instance, rdma_device_name, rdma_port_number) (
            last_over_time(rdma_port_up[5m]) and on (cluster, instance, rdma_device_name) last_over_time(rdma_device_info{rdma_device_virtual="true"}[5m])
            or last_over_time(rdma_port_info{rdma_port_representor="true"}[5m])
          )
      # A device is known by its PCI address, since it can be renamed, and its name can pass to another when it is gone.
      # One that hangs has a reader and nothing else. The value is the number of its ports that were up.
      - record: rdma:device_missing
        expr: |
          (
            sum without (rdma_port_number, k8s_pod_uid, rdma_network_namespace) (rdma:port_was_up)
            and ignoring (rdma_device_name) (rdma:host_last_report > time() - 180)
          )
          * on (cluster, instance, rdma_device_name) group_left (rdma_device_pci_address) topk by (cluster, instance, rdma_device_name) (1,
            rdma:device_was_present{rdma_device_virtual="false"}
            unless on (cluster, instance, rdma_device_pci_address) (timestamp(rdma_device_info{rdma_device_pci_address!=""}) > time() - 180)
            unless on (cluster, instance, rdma_device_name) (
              timestamp(rdma_reader_up) > time() - 180
              unless on (cluster, instance, rdma_device_name) (timestamp(rdma_device_info{rdma_device_pci_address!=""}) > time() - 180)
            )
          )
      # The checks know a port that is down unlike the others of its kind, even if it has never been up.
      # To explain a port that has vanished, expected_ports can blame one that has no cable.
      - record: rdma:port_down
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (last_over_time(rdma_port_up[3m])) == 0
          and on (cluster, instance, rdma_device_name, rdma_port_number) (
            rdma:port_was_up
            or rdma:check_failing{rdma_check_name=~"port_down|port_init", rdma_check_status="failed"}
            or (rdma:check_failing{rdma_check_name="expected_ports"} unless on (cluster, instance) rdma:device_missing)
          )
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_virtual
          unless on (cluster, instance) rdma:host_silent
      # The value is the speed in bits a second. Only its own past shows a slow port that has no others of its kind.
      - record: rdma:port_slow
        expr: |
          8 * max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (last_over_time(rdma_port_speed_bytes_per_second[3m]) and last_over_time(rdma_port_up[3m]) == 1)
          and on (cluster, instance, rdma_device_name, rdma_port_number) (
            last_over_time(rdma_port_speed_bytes_per_second[3m]) < on (cluster, instance, rdma_device_name, rdma_port_number) group_left () rdma:port_top_speed
            or rdma:check_failing{rdma_check_name=~"port_speed|bond_member", rdma_check_status="failed"}
          )
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_virtual
          unless on (cluster, instance) rdma:host_silent
      - record: rdma:firmware_errors
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, rdma_reporter_name) (
            rdma_device_reporter_errors_total{rdma_reporter_name=~"fw|fw_fatal"} - min_over_time(rdma_device_reporter_errors_total{rdma_reporter_name=~"fw|fw_fatal"}[10m]) > 0
          )

      # ---------------------------------------------------------------- Devices

      - alert: RDMAOverheating
        expr: |
          (
            max by (cluster, instance, rdma_device_name, rdma_port_number) (rdma_device_temperature_celsius >= rdma_device_temperature_limit_celsius or rdma_port_module_temperature_celsius)
              * on (cluster, instance, rdma_device_name, rdma_port_number) group_right () rdma:check_failing{rdma_check_name="temperature"}
            or 0 * rdma:check_failing{rdma_check_name="temperature"}
          )
          unless on (cluster, instance, rdma_device_name) ALERTS{alertstate="firing", alertname=~"RDMAFirmwareUnhealthy|RDMADeviceUnresponsive", severity="critical"}
        for: 1m
        keep_firing_for: 10m
        labels:
          severity: '{{ if eq $labels.rdma_check_status "failed" }}critical{{ else }}warning{{ end }}'
          rdma_area: device
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}, or its module, is beyond its own limit for temperature"
          description: "{{ if $value }}It is at {{ $value }} °C.{{ else }}The temperature is not exported.{{ end }}"
          runbook: docs/runbook.md#rdmaoverheating
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaoverheating
      - alert: RDMAFirmwareUnhealthy
        expr: |
          (
            rdma:firmware_errors
            or 0 * max without (rdma_check_name, rdma_check_status) (rdma:check_failing{rdma_check_name="firmware_health", rdma_check_status="failed"})
          )
          unless on (cluster, instance, rdma_device_name) ALERTS{alertstate="firing", alertname=~"RDMAOverheating|RDMADeviceUnresponsive", severity="critical"}
        for: 1m
        keep_firing_for: 10m
        labels: {severity: critical, rdma_area: device}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }} reports that its firmware is ill"
          description: "{{ if $value }}Errors in 10 minutes: {{ $value }}.{{ else }}A health reporter is still in error.{{ end }}"
          runbook: docs/runbook.md#rdmafirmwareunhealthy
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmafirmwareunhealthy
      # Virtual functions hang with their parent.
      - alert: RDMADeviceUnresponsive
        expr: |
          (
            max by (cluster, instance, rdma_device_name) (rdma_reader_age_seconds)
              * on (cluster, instance, rdma_device_name) group_right () rdma:check_failing{rdma_check_name="unresponsive"}
            or 0 * rdma:check_failing{rdma_check_name="unresponsive"}
          )
          unless on (cluster, instance, rdma_device_name) ALERTS{alertstate="firing", alertname=~"RDMAOverheating|RDMAFirmwareUnhealthy", severity="critical"}
          unless (
            rdma:check_failing{rdma_check_name="unresponsive"}
            and on (cluster, instance, rdma_device_name) rdma:device_was_present{rdma_device_virtual="true"}
            and on (cluster, instance) (rdma:check_failing{rdma_check_name="unresponsive"} unless on (cluster, instance, rdma_device_name) rdma:device_was_present{rdma_device_virtual="true"})
          )
        for: 2m
        keep_firing_for: 10m
        labels: {severity: critical, rdma_area: device}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }} does not answer"
          description: "{{ if $value }}Its values are up to {{ $value | humanizeDuration }} old.{{ else }}The age of its values is not known.{{ end }}"
          runbook: docs/runbook.md#rdmadeviceunresponsive
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmadeviceunresponsive
      - alert: RDMADeviceMissing
        expr: rdma:device_missing
        for: 3m
        keep_firing_for: 10m
        labels: {severity: critical, rdma_area: device}
        annotations:
          summary: "{{ $labels.instance }}: the device that was {{ $labels.rdma_device_name }}{{ with $labels.rdma_device_pci_address }} at {{ . }}{{ end }} is gone"
          description: "Its ports that were up within a day: {{ $value }}."
          runbook: docs/runbook.md#rdmadevicemissing
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmadevicemissing
      # These devices have had their page, or soon will. A finding alone must not silence anything, since it may never fire.
      - record: rdma:device_faulty
        expr: |
          group by (cluster, instance, rdma_device_name) (
            ALERTS{alertstate="firing", alertname=~"RDMAOverheating|RDMAFirmwareUnhealthy|RDMADeviceUnresponsive", severity="critical"}
            or (rdma:device_missing unless on (cluster, instance, rdma_device_name) (timestamp(rdma_reader_up) > time() - 180))
          )
      # A collector too old to have the check is judged by the device's own link. The value is the share of the bandwidth that is left.
      - alert: RDMAPCIeDegraded
        expr: |
          (
            max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
              rdma_device_pcie_path_speed_per_second * rdma_device_pcie_path_width
                / (rdma_device_pcie_path_max_speed_per_second * rdma_device_pcie_path_max_width) < 1
              or (
                rdma_device_pcie_link_speed_per_second * rdma_device_pcie_link_width
                  / (rdma_device_pcie_link_max_speed_per_second * rdma_device_pcie_link_max_width) < 1
                unless rdma_device_pcie_path_width
              )
            )
            or 0 * max without (rdma_check_name, rdma_check_status) (rdma:check_failing{rdma_check_name="pcie_link"})
          )
          and on (cluster, instance, rdma_device_name) rdma:port_was_up
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: device}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }} has a PCIe link below what both of its ends allow"
          description: "{{ if $value }}It has {{ $value | humanizePercentage }} of its bandwidth.{{ else }}otelrdma check names the link.{{ end }}"
          runbook: docs/runbook.md#rdmapciedegraded
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmapciedegraded

      # ---------------------------------------------------------------- The state of links

      - alert: RDMAPortDown
        expr: |
          (max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rdma_port_state) and rdma:port_down or rdma:port_down)
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 4m
        keep_firing_for: 10m
        labels: {severity: critical, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} is down"
          description: "{{ if gt $value 1.0 }}Its state is {{ $value }}: it has a link, but no subnet manager has made it active.{{ else if $value }}Its state is 1: it has no link.{{ else }}It is not active.{{ end }}"
          runbook: docs/runbook.md#rdmaportdown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaportdown
      - alert: RDMAPortSlow
        expr: |
          rdma:port_slow
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:check_failing{rdma_check_name="bond_member"}
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 4m
        keep_firing_for: 10m
        labels: {severity: critical, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} is slower than it was, or than it should be"
          description: "It runs at {{ $value | humanize }}b/s."
          runbook: docs/runbook.md#rdmaportslow
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaportslow
      - alert: RDMABondDegraded
        expr: |
          (
            max by (cluster, instance, rdma_device_name, rdma_port_number) (rdma:port_slow)
              * on (cluster, instance, rdma_device_name, rdma_port_number) group_right () rdma:check_failing{rdma_check_name="bond_member"}
            or 0 * rdma:check_failing{rdma_check_name="bond_member"}
          )
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 4m
        keep_firing_for: 10m
        labels:
          severity: '{{ if eq $labels.rdma_check_status "failed" }}critical{{ else }}warning{{ end }}'
          rdma_area: link
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} has lost a member of its bond"
          description: "{{ if $value }}It runs at {{ $value | humanize }}b/s.{{ else }}The rest of the bond is up.{{ end }}"
          runbook: docs/runbook.md#rdmabonddegraded
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmabonddegraded

      # ---------------------------------------------------------------- Errors on links

      # These are the physical ports that have no fault which explains their errors. A link counts errors while it trains,
      # so a port is also left alone while the window of 10 minutes still has a sample from before a reboot.
      - record: rdma:port_watched
        expr: |
          group by (cluster, instance, rdma_device_name, rdma_port_number) (last_over_time(rdma_port_up[3m]))
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_virtual
          unless on (cluster, instance, rdma_device_name, rdma_port_number) resets(rdma_port_io_bytes_total[10m]) > 0
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_slow
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:check_failing{rdma_check_name="bond_member"}
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", alertname=~"RDMAPortDown|RDMAPortSlow|RDMABondDegraded"}[2m])
          unless on (cluster, instance, rdma_device_name) present_over_time(rdma:device_faulty[2m])
      # Of those, the counters are judged of the ones that are up, and were up 10 minutes ago. A port that is up, and has
      # changed an odd number of times, was down to begin with.
      - record: rdma:port_judged
        expr: |
          rdma:port_watched
          and on (cluster, instance, rdma_device_name, rdma_port_number) last_over_time(rdma_port_up[3m]) == 1
          unless on (cluster, instance, rdma_device_name, rdma_port_number) changes(rdma_port_up[10m]) % 2 == 1
      - record: rdma:link_losses
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name) (
            rdma_port_link_downed_total - min_over_time(rdma_port_link_downed_total[10m]) > 0
            or rdma_port_phy_link_down_events_total - min_over_time(rdma_port_phy_link_down_events_total[10m]) > 0
            or rdma_port_carrier_losses_total - min_over_time(rdma_port_carrier_losses_total[10m]) > 0
          )
      # Where the driver does not count the bits received, the line rate stands in: on a bond, the member's own.
      # This is the rate before FEC. No alert goes by it, since it is high on a healthy PAM4 link.
      - record: rdma:port_bit_error_ratio
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            (delta(rdma_port_phy_corrected_bits_total[10m]) >= 0) / (delta(rdma_port_phy_received_bits_total[10m]) > 0)
            or (delta(rdma_port_phy_corrected_bits_total[10m]) >= 0) / (rdma_port_member_speed_bytes_per_second * 8 * 600 > 0)
            or (delta(rdma_port_phy_corrected_bits_total[10m]) >= 0)
              / ignoring (network_interface_name) group_left () (rdma_port_speed_bytes_per_second * 8 * 600 > 0)
          )

      - alert: RDMALinkIntegrity
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rdma_port_local_link_integrity_errors_total - min_over_time(rdma_port_local_link_integrity_errors_total[10m]) > 0
            or rdma_port_excessive_buffer_overrun_errors_total - min_over_time(rdma_port_excessive_buffer_overrun_errors_total[10m]) > 0
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", alertname="RDMALinkFlapped"}[10m])
        keep_firing_for: 2m
        labels: {severity: critical, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} has passed the link's own threshold for errors"
          description: "Times in 10 minutes: {{ $value }}."
          runbook: docs/runbook.md#rdmalinkintegrity
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmalinkintegrity
      # One loss counts once the link is back, since RDMAPortDown would follow. A link that keeps failing may never stay up for that.
      - alert: RDMALinkFlapped
        expr: |
          (
            rdma:link_losses and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
            or rdma:link_losses > 1 and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_watched
          )
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", alertname="RDMALinkIntegrity"}[10m])
        for: 1m
        keep_firing_for: 5m
        labels: {severity: critical, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} has lost its link, and had it back"
          description: "Losses in 10 minutes: {{ $value }}."
          runbook: docs/runbook.md#rdmalinkflapped
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmalinkflapped
      # A block that FEC gives up has at least 8 wrong symbols. The divisor is the number of bits in 10 minutes.
      - alert: RDMABitErrorRate
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, rdma_fec_result) (
            rdma_port_phy_pcs_symbol_errors_total - min_over_time(rdma_port_phy_pcs_symbol_errors_total[10m])
            or 8 * (rdma_port_fec_blocks_total{rdma_fec_result="uncorrectable"} - min_over_time(rdma_port_fec_blocks_total{rdma_fec_result="uncorrectable"}[10m]))
          )
          / max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rdma_port_speed_bytes_per_second * 8 * 600 > 0) > 1e-12
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area="link", alertname!="RDMABitErrorRate"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} has more bit errors than FEC can correct"
          description: 'The error rate after FEC is at least {{ printf "%.1e" $value }}.'
          runbook: docs/runbook.md#rdmabiterrorrate
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmabiterrorrate
      # The second test ends the alert when the errors end, and keeps those of a link's training from counting for an hour.
      - alert: RDMASymbolErrors
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rdma_port_symbol_error_total - min_over_time(rdma_port_symbol_error_total[1h]) > 120
            and rdma_port_symbol_error_total - min_over_time(rdma_port_symbol_error_total[10m]) > 10
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area="link", alertname!="RDMASymbolErrors"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} has over 120 symbol errors an hour"
          description: "It has counted {{ $value }} in the last hour."
          runbook: docs/runbook.md#rdmasymbolerrors
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmasymbolerrors
      # This is 5 a minute, since the first and the last report in the window may be only nine minutes apart.
      - alert: RDMALinkRecovering
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rdma_port_link_error_recovery_total - min_over_time(rdma_port_link_error_recovery_total[10m]) > 45)
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area="link", alertname!="RDMALinkRecovering"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} keeps retraining"
          description: "It has retrained {{ $value }} times in 10 minutes."
          runbook: docs/runbook.md#rdmalinkrecovering
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmalinkrecovering
      - alert: RDMAUncorrectedErrors
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name) (
            rdma_port_rcv_errors_total - min_over_time(rdma_port_rcv_errors_total[10m]) > 10
            or rdma_port_phy_crc_errors_total - min_over_time(rdma_port_phy_crc_errors_total[10m]) > 10
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area="link", alertname!="RDMAUncorrectedErrors"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} receives damaged packets"
          description: "It has counted {{ $value }} in 10 minutes."
          runbook: docs/runbook.md#rdmauncorrectederrors
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmauncorrectederrors
      - alert: RDMAICRCErrors
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, rdma_counter_name) (
            rdma_mlx5_rx_icrc_encapsulated_total - min_over_time(rdma_mlx5_rx_icrc_encapsulated_total[10m]) > 10
            or rdma_port_hw_counter_total{rdma_counter_name="rx_icrc_encapsulated"} - min_over_time(rdma_port_hw_counter_total{rdma_counter_name="rx_icrc_encapsulated"}[10m]) > 10
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area="link", alertname!="RDMAICRCErrors"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: link}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} receives packets that were altered on their way"
          description: "It has counted {{ $value }} with a bad ICRC in 10 minutes."
          runbook: docs/runbook.md#rdmaicrcerrors
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaicrcerrors
      # port_xmit_wait is full on almost every port that has ever been busy.
      - alert: RDMACounterSaturated
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rdma_port_counter_saturated{rdma_counter_name!="port_xmit_wait"})
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_was_up
        for: 10m
        keep_firing_for: 5m
        labels: {severity: info, rdma_area: collector}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }}: {{ $labels.rdma_counter_name }} is stuck at its maximum"
          description: "rdma_port_counter_saturated is {{ $value }}, so new errors go unseen."
          runbook: docs/runbook.md#rdmacountersaturated
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmacountersaturated

      # ---------------------------------------------------------------- Congestion

      - alert: RDMAPauseStorm
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, rdma_pause_severity) (
            rdma_port_pause_storms_total{rdma_pause_severity="error"} - min_over_time(rdma_port_pause_storms_total{rdma_pause_severity="error"}[10m]) > 0
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
        keep_firing_for: 2m
        labels: {severity: critical, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} sent pauses until it gave up"
          description: "Storms in 10 minutes: {{ $value }}."
          runbook: docs/runbook.md#rdmapausestorm
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmapausestorm
      - alert: RDMASendingPauses
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, network_io_direction, rdma_priority) (
            rate(rdma_port_pause_time_seconds_total{network_io_direction="transmit"}[5m])
          ) > 0.03
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", severity="critical"}[10m])
          unless on (cluster, instance, rdma_device_name) ALERTS{alertname="RDMAPCIeDegraded"}
        for: 6m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} pauses its switch"
          description: "It does so {{ $value | humanizePercentage }} of the time."
          runbook: docs/runbook.md#rdmasendingpauses
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmasendingpauses
      - alert: RDMAReceivingPauses
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, network_io_direction, rdma_priority) (
            rate(rdma_port_pause_time_seconds_total{network_io_direction="receive"}[5m])
          ) > 0.03
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", severity="critical"}[10m])
        for: 6m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} is paused by its switch"
          description: "It is paused {{ $value | humanizePercentage }} of the time."
          runbook: docs/runbook.md#rdmareceivingpauses
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmareceivingpauses
      # A tick is the time of 8 bytes on today's adapters. The value is what the port could have sent while it waited, against what it sent.
      - alert: RDMATransmitWait
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (8 * (rdma_port_xmit_wait_total - min_over_time(rdma_port_xmit_wait_total[10m]) > 1e7))
          / max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, network_io_direction) (
            clamp_min(rdma_port_io_bytes_total{network_io_direction="transmit"} - min_over_time(rdma_port_io_bytes_total{network_io_direction="transmit"}[10m]), 1)
          ) > 0.5
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", severity="critical"}[10m])
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} waits for its switch to take data"
          description: "It has waited {{ $value | humanize }} times as long as it has sent."
          runbook: docs/runbook.md#rdmatransmitwait
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmatransmitwait
      - alert: RDMATransmitDiscards
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, network_io_direction) (
            rdma_port_xmit_discards_total - min_over_time(rdma_port_xmit_discards_total[10m]) > 100
            or rdma_port_phy_discards_total{network_io_direction="transmit"} - min_over_time(rdma_port_phy_discards_total{network_io_direction="transmit"}[10m]) > 100
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", severity="critical"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} drops packets that it should send"
          description: "It has dropped {{ $value }} in 10 minutes."
          runbook: docs/runbook.md#rdmatransmitdiscards
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmatransmitdiscards
      # The whole port's counter is for the drivers that have none for each priority.
      - alert: RDMAReceiveDiscards
        expr: |
          (
            max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name) (
              rdma_port_priority_discards_total - min_over_time(rdma_port_priority_discards_total[10m]) > 100
              or rdma_port_priority_buf_discards_total - min_over_time(rdma_port_priority_buf_discards_total[10m]) > 100
              or rdma_port_priority_cong_discards_total - min_over_time(rdma_port_priority_cong_discards_total[10m]) > 100
            )
            or on (cluster, instance, rdma_device_name, rdma_port_number) max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_interface_name, network_io_direction) (
              rdma_port_phy_discards_total{network_io_direction="receive"} - min_over_time(rdma_port_phy_discards_total{network_io_direction="receive"}[10m]) > 100
              unless ignoring (network_io_direction, rdma_priority) rdma_port_priority_discards_total
            )
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_judged
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", severity="critical"}[10m])
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} drops packets for lack of buffers{{ with $labels.rdma_priority }} on priority {{ . }}{{ end }}"
          description: "It has dropped {{ $value }} in 10 minutes."
          runbook: docs/runbook.md#rdmareceivediscards
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmareceivediscards

      # These two are effects, so any other alert of the port goes first. A virtual function has counters of its own for them.
      - alert: RDMAPacketLoss
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rate(rdma_port_timeouts_total[5m]) > 10
            or rate(rdma_port_retransmits_total[5m]) > 10
            or rate(rdma_port_out_of_sequence_total[5m]) > 10
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) (rdma:port_judged or (rdma_port_up == 1 and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_virtual))
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", alertname!="RDMAPacketLoss"}[10m])
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: congestion}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} loses packets"
          description: "It loses {{ $value | humanize }} a second."
          runbook: docs/runbook.md#rdmapacketloss
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmapacketloss
      # One peer that fails causes this on every host that talks to it, so it is no page.
      - alert: RDMARetriesExhausted
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, rdma_counter_name) (
            rdma_mlx5_req_transport_retries_exceeded_total - min_over_time(rdma_mlx5_req_transport_retries_exceeded_total[10m]) > 0
            or rdma_mlx5_req_rnr_retries_exceeded_total - min_over_time(rdma_mlx5_req_rnr_retries_exceeded_total[10m]) > 0
            or rdma_port_hw_counter_total{rdma_counter_name=~"req_transport_retries_exceeded|max_retry_exceeded|retry_exceeded_err"} - min_over_time(rdma_port_hw_counter_total{rdma_counter_name=~"req_transport_retries_exceeded|max_retry_exceeded|retry_exceeded_err"}[10m]) > 0
          )
          and on (cluster, instance, rdma_device_name, rdma_port_number) (rdma:port_judged or (rdma_port_up == 1 and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_virtual))
          unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(ALERTS{alertstate="firing", rdma_area=~"link|congestion", severity="critical"}[10m])
        for: 2m
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }} gave up on a peer"
          description: "Requests that ran out of retries in 10 minutes: {{ $value }}."
          runbook: docs/runbook.md#rdmaretriesexhausted
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaretriesexhausted

      # ---------------------------------------------------------------- The other checks, and the readers

      # A host without any active port may simply not use its adapters, so no_active_port is left out. A host that has
      # fewer ports than expected is told by the alert of the port or the device, if there is one.
      - alert: RDMACheckFailing
        expr: |
          (
            rdma:check_failing{rdma_check_name!~"temperature|unresponsive|firmware_health|pcie_link|port_down|port_init|port_speed|bond_member|expected_ports|no_active_port|rds_connection|rtrs_path|nvme_path"}
            or rdma:check_failing{rdma_check_name=~"firmware_health|port_speed", rdma_check_status="warning"}
            or (
              rdma:check_failing{rdma_check_name="expected_ports"}
              unless on (cluster, instance) (rdma:port_down or rdma:port_slow or rdma:device_faulty or rdma:device_missing)
            )
          )
          unless on (cluster, instance, rdma_device_name, rdma_port_number) (rdma:port_down or rdma:port_slow)
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 10m
        keep_firing_for: 10m
        labels:
          severity: '{{ if eq $labels.rdma_check_status "failed" }}critical{{ else }}warning{{ end }}'
          rdma_area: host
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.rdma_device_name }} {{ . }}{{ end }} does not pass the check {{ $labels.rdma_check_name }}"
          description: "rdma_check_failing is {{ $value }}, with the status {{ $labels.rdma_check_status }}."
          runbook: docs/runbook.md#rdmacheckfailing
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmacheckfailing
      # A reader that fails only in part is up. That counts here once a port has lost even its traffic, and not for a single
      # counter that a card refuses. A device that hangs can hold up the reads of others. The value is the age of what is held.
      - alert: RDMAReaderDown
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rdma_reader_age_seconds and rdma_reader_up == 0
            or rdma_reader_up == 0
            or (
              0 * sum without (error_type) (rate(rdma_reader_errors_total[5m]) > 0)
              and on (cluster, instance, rdma_device_name) (rdma_port_up unless on (cluster, instance, rdma_device_name, rdma_port_number) present_over_time(rdma_port_io_bytes_total[3m]))
            )
          )
          unless on (cluster, instance) rdma:check_failing{rdma_check_name="unresponsive"}
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 10m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: collector}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.rdma_device_name }} {{ . }}{{ end }}: {{ $labels.rdma_reader_name }} cannot be read, or only in part"
          description: "{{ if $value }}Its values are up to {{ $value | humanizeDuration }} old.{{ else }}The age of its values is not known.{{ end }}"
          runbook: docs/runbook.md#rdmareaderdown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmareaderdown

      # ---------------------------------------------------------------- Protocols

      - record: rdma:port_lost
        expr: |
          group by (cluster, instance, rdma_device_name) (
            rdma:port_down and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_was_up
            or rdma:device_faulty
          )
      # What can be per CPU is added up before its rise is taken, since a CPU's series begins only with its first event.
      # Those series take the place of the totals, which must not be added to them while Prometheus still repeats them.
      - record: rdma:rds_trouble_events
        expr: |
          sum without (cpu_logical_number) ({__name__=~"rdma_rds_(conn_reset|ib_rx_ring_empty|send_stuck_rm|recv_drop_bad_checksum)_total", cpu_logical_number!=""})
          or sum without () ({__name__=~"rdma_rds_(conn_reset|ib_rx_ring_empty|send_stuck_rm|recv_drop_bad_checksum)_total", cpu_logical_number=""})
      - record: rdma:rds_waits
        expr: |
          sum without (cpu_logical_number) ({__name__=~"rdma_rds_(cong_send_blocked|ib_tx_ring_full|ib_rdma_mr_8k_pool_depleted|ib_rdma_mr_1m_pool_depleted)_total"})
      - record: rdma:nfs_server_errors
        expr: sum without (cpu_logical_number, rdma_operation, rdma_completion_status) (rdma_nfs_server_completions_total{rdma_completion_status="error"})
      # Where the kernel does not tell what is outstanding, only the requests that were sent can be seen.
      - record: rdma:nfs_client_stalled
        expr: |
          group without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            changes(rdma_nfs_client_recvs_total[3m]) == 0
            and timestamp(rdma_nfs_client_recvs_total) > time() - 100
            and (
              min_over_time(rdma_nfs_client_outstanding[3m]) > 0
              or (
                rdma_nfs_client_sends_total - min_over_time(rdma_nfs_client_sends_total[15m])
                  > rdma_nfs_client_recvs_total - min_over_time(rdma_nfs_client_recvs_total[15m])
                unless rdma_nfs_client_outstanding
              )
            )
          )
      # With --rds-peers this names the peer. Without, it counts the connections that are down while fewer are up than before.
      - record: rdma:rds_down
        expr: |
          group without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rdma_rds_connection_up == 0
            and max_over_time(rdma_rds_connection_up[1d]) == 1
            and timestamp(rdma_rds_connection_up) > time() - 100
          )
          or max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            sum without (rdma_rds_connection_state) (rdma_rds_connection_count{rdma_rds_connection_state!="connected"}) > 0
            and ignoring (rdma_rds_connection_state) (
              rdma_rds_connection_count{rdma_rds_connection_state="connected"}
                < max_over_time(rdma_rds_connection_count{rdma_rds_connection_state="connected"}[1d])
            )
            and on (cluster, instance) rdma:check_failing{rdma_check_name="rds_connection"}
            unless on (cluster, instance) rdma_rds_connection_up
          )
      # The kernel does not say which port RDS or NFS would use. So an outage is put down to a lost port if the two
      # began together, and then until five minutes after the port is back.
      - record: rdma:outage_explained
        expr: |
          (rdma:rds_down or rdma:nfs_client_stalled)
          and on (cluster, instance) (rdma:port_lost unless rdma:port_lost offset 6m)
          unless on (cluster, instance) ALERTS{alertstate="firing", alertname=~"RDSConnectionDown|NFSServerUnresponsive"}
          or (rdma:rds_down or rdma:nfs_client_stalled)
          and rdma:outage_explained
          and on (cluster, instance) present_over_time(rdma:port_lost[5m])

      # A peer that fails leaves a dead connection on every other host. So this pages only where none is left.
      - alert: RDSConnectionDown
        expr: |
          rdma:rds_down
          unless rdma:outage_explained
          unless on (cluster, instance, rdma_rds_transport) rdma_rds_connection_count{rdma_rds_connection_state="connected"} > 0
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: RDS{{ with $labels.network_peer_address }} to {{ . }}{{ end }} is down"
          description: "Connections that are down: {{ $value }}."
          runbook: docs/runbook.md#rdsconnectiondown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdsconnectiondown
      - alert: RDSConnectionDown
        expr: |
          (rdma:rds_down unless rdma:outage_explained)
          and on (cluster, instance, rdma_rds_transport) rdma_rds_connection_count{rdma_rds_connection_state="connected"} > 0
        for: 2m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: RDS{{ with $labels.network_peer_address }} to {{ . }}{{ end }} is down"
          description: "Connections that are down: {{ $value }}."
          runbook: docs/runbook.md#rdsconnectiondown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdsconnectiondown
      - alert: RDSTrouble
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rdma:rds_trouble_events - min_over_time(rdma:rds_trouble_events[10m]) > 0)
          unless on (cluster, instance) rdma:outage_explained
          unless on (cluster, instance) present_over_time(ALERTS{alertstate="firing", alertname=~"RDSConnectionDown|RDMAPortDown|RDMALinkFlapped"}[10m])
        for: 3m
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: RDS was reset, stuck, starved or corrupted"
          description: "Times in 10 minutes: {{ $value }}."
          runbook: docs/runbook.md#rdstrouble
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdstrouble
      - alert: RDSCongested
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rate(rdma:rds_waits[5m])) > 0
          unless on (cluster, instance) rdma:rds_down
        for: 15m
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: RDS senders have been waiting for 15 minutes"
          description: "They wait {{ $value | humanize }} times a second."
          runbook: docs/runbook.md#rdscongested
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdscongested
      - alert: SDPZeroCopyFailing
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rdma_sdp_zcopy_tx_timeout_total - min_over_time(rdma_sdp_zcopy_tx_timeout_total[10m]) > 10
            or rdma_sdp_fmr_alloc_error_total - min_over_time(rdma_sdp_fmr_alloc_error_total[10m]) > 10
            or rdma_sdp_zcopy_tx_error_total - min_over_time(rdma_sdp_zcopy_tx_error_total[10m]) > 10
          )
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: SDP's zero-copy sends fail"
          description: "{{ $value }} have failed in 10 minutes."
          runbook: docs/runbook.md#sdpzerocopyfailing
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#sdpzerocopyfailing
      # The value is the number of paths that the session has left.
      - alert: RTRSPathDown
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            (
              rdma_rtrs_path_up == 0
              and max_over_time(rdma_rtrs_path_up[1d]) == 1
              and timestamp(rdma_rtrs_path_up) > time() - 100
            )
            + ignoring (rdma_rtrs_path, rdma_device_name, rdma_port_number) group_left ()
              sum without (rdma_rtrs_path, rdma_device_name, rdma_port_number) (rdma_rtrs_path_up)
          )
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_down
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: RTRS {{ $labels.rdma_rtrs_session }} has lost {{ $labels.rdma_rtrs_path }}"
          description: "Paths that the session has left: {{ $value }}."
          runbook: docs/runbook.md#rtrspathdown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rtrspathdown
      - alert: RTRSUnstable
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, rdma_rtrs_path, rdma_device_name, rdma_port_number, rdma_rtrs_reconnect_result) (
            rdma_rtrs_failovers_total - min_over_time(rdma_rtrs_failovers_total[10m]) > 0
            or rdma_rtrs_reconnects_total{rdma_rtrs_reconnect_result="success"} - min_over_time(rdma_rtrs_reconnects_total{rdma_rtrs_reconnect_result="success"}[10m]) > 0
          )
          unless on (cluster, instance) (rdma_rtrs_path_up == 0)
          unless on (cluster, instance) present_over_time(ALERTS{alertstate="firing", alertname=~"RTRSPathDown|RDMAPortDown|RDMALinkFlapped"}[10m])
        for: 3m
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: RTRS {{ $labels.rdma_rtrs_session }} reconnected or failed over"
          description: "Reconnects or moved requests in 10 minutes: {{ $value }}."
          runbook: docs/runbook.md#rtrsunstable
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rtrsunstable
      # This has no device, since a collector that restarts cannot tell that of a path which is down.
      - record: rdma:nvme_path_up
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, rdma_device_name, rdma_port_number) (
            rdma_nvme_path_up and timestamp(rdma_nvme_path_up) > time() - 100
          )
      # The kernel removes a controller that has been down for ten minutes. Its alert then stays for an hour, or until the
      # host is connected to that address again. The rule also looks at its own past, for a path that is given up while
      # the alert about its port stands in for its own: the path does not come back with the port.
      - record: rdma:nvme_path_down
        expr: |
          rdma:nvme_path_up == 0
          or (
            last_over_time(rdma:nvme_path_up[1h]) == 0
            and on (cluster, instance, rdma_nvme_subsystem, rdma_nvme_controller) (
              ALERTS{alertstate="firing", alertname="NVMePathDown"}
              or (rdma:nvme_path_down and rdma:nvme_path_down offset 3m)
            )
            unless on (cluster, instance, rdma_nvme_subsystem, server_address) rdma:nvme_path_up == 1
          )
      # For each path that is down, this is the number of those that its subsystem has left.
      - record: rdma:nvme_paths_left
        expr: |
          rdma:nvme_path_down
          + ignoring (rdma_nvme_controller, server_address) group_left ()
            sum without (rdma_nvme_controller, server_address) (rdma:nvme_path_up or rdma:nvme_path_down)
          unless on (cluster, instance, rdma_nvme_subsystem, rdma_nvme_controller) (
            last_over_time(rdma_nvme_path_up[1h]) and on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_down
            or last_over_time(rdma_nvme_path_up[1h]) and on (cluster, instance, rdma_device_name) rdma:device_faulty
          )
      - alert: NVMePathDown
        expr: rdma:nvme_paths_left == 0
        for: 2m
        keep_firing_for: 2m
        labels: {severity: critical, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: NVMe path {{ $labels.rdma_nvme_controller }} to {{ $labels.server_address }} is down"
          description: "Paths that {{ $labels.rdma_nvme_subsystem }} has left: {{ $value }}."
          runbook: docs/runbook.md#nvmepathdown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#nvmepathdown
      - alert: NVMePathDown
        expr: rdma:nvme_paths_left > 0
        for: 2m
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: NVMe path {{ $labels.rdma_nvme_controller }} to {{ $labels.server_address }} is down"
          description: "Paths that {{ $labels.rdma_nvme_subsystem }} has left: {{ $value }}."
          runbook: docs/runbook.md#nvmepathdown
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#nvmepathdown
      # From three clients on, there is one alert for the server, without an instance.
      - alert: NFSServerUnresponsive
        expr: |
          count without (instance, node, host_name) (rdma:nfs_client_stalled unless rdma:outage_explained) >= 3
          or ignoring (instance, node, host_name) (rdma:nfs_client_stalled unless rdma:outage_explained)
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical, rdma_area: protocol}
        annotations:
          summary: "The NFS server {{ $labels.server_address }} does not answer{{ with $labels.instance }} {{ . }}{{ end }}"
          description: "Clients that have had no reply for 3 minutes: {{ $value }}."
          runbook: docs/runbook.md#nfsserverunresponsive
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#nfsserverunresponsive
      - alert: NFSClientTrouble
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            rdma_nfs_client_bad_reply_count_total - min_over_time(rdma_nfs_client_bad_reply_count_total[10m]) > 20
            or rdma_nfs_client_failed_marshal_count_total - min_over_time(rdma_nfs_client_failed_marshal_count_total[10m]) > 20
            or (rdma_nfs_client_connect_count_total - min_over_time(rdma_nfs_client_connect_count_total[10m]))
              / (rdma_nfs_client_transport_count or group without () (rdma_nfs_client_connect_count_total)) > 20
          )
          unless on (cluster, instance) rdma:outage_explained
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: NFS/RDMA to {{ $labels.server_address }} keeps reconnecting or failing"
          description: "That happened {{ $value }} times in 10 minutes."
          runbook: docs/runbook.md#nfsclienttrouble
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#nfsclienttrouble
      - alert: NFSServerStarved
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
            sum without (cpu_logical_number) (rate(rdma_nfs_server_sq_full_total[5m])) > 0
            or rate(rdma_nfs_server_sq_starve_total[5m]) > 0
          )
        for: 15m
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: the NFS server waits for its send queues"
          description: "It waits {{ $value | humanize }} times a second."
          runbook: docs/runbook.md#nfsserverstarved
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#nfsserverstarved
      - alert: NFSServerErrors
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version) (rdma:nfs_server_errors - min_over_time(rdma:nfs_server_errors[10m]) > 0)
          unless on (cluster, instance) (rdma:port_lost unless rdma:port_lost offset 12m)
        keep_firing_for: 2m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }}: the NFS server has failed completions"
          description: "It has counted {{ $value }} in 10 minutes."
          runbook: docs/runbook.md#nfsservererrors
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#nfsservererrors
      # A protocol that has lost a peer asks for a connection again and again, and has an alert of its own.
      - record: rdma:reconnecting
        expr: |
          group by (cluster, instance) (
            rdma_rds_connection_count{rdma_rds_connection_state!="connected"} > 0
            or rdma_rtrs_path_up == 0
            or rdma:nvme_path_up == 0
            or rdma:nfs_client_stalled
          )
      - alert: RDMAConnectionsUnanswered
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_io_direction, rdma_cm_message_type) (
            60 * rate(rdma_port_cm_retries_total{rdma_cm_message_type="req"}[5m])
          ) > 1
          unless on (cluster, instance) rdma:reconnecting
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_down
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
          unless on (cluster, instance, rdma_device_name, rdma_port_number) ALERTS{alertstate="firing", rdma_area=~"link|congestion"}
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }}: requests for a connection get no answer"
          description: "They are sent again {{ $value | humanize }} times a minute."
          runbook: docs/runbook.md#rdmaconnectionsunanswered
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaconnectionsunanswered
      # Two hosts that call each other at once refuse one of the two requests, so a few rejections are usual.
      # A port that sends no requests gets rejections too, from clients that give up their own.
      - alert: RDMAConnectionsRefused
        expr: |
          max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_io_direction, rdma_cm_message_type) (
            60 * rate(rdma_port_cm_messages_total{rdma_cm_message_type="rej", network_io_direction="receive"}[5m])
          ) > 1
          > max without (job, pod, otel_scope_name, otel_scope_schema_url, otel_scope_version, network_io_direction, rdma_cm_message_type) (
            60 * rate(rdma_port_cm_messages_total{rdma_cm_message_type="req", network_io_direction="transmit"}[5m]) > 1
          ) / 2
          unless on (cluster, instance) rdma:reconnecting
          unless on (cluster, instance, rdma_device_name, rdma_port_number) rdma:port_down
          unless on (cluster, instance, rdma_device_name) rdma:device_faulty
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning, rdma_area: protocol}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.rdma_device_name }}/{{ $labels.rdma_port_number }}: most requests for a connection are refused"
          description: "{{ $value | humanize }} are refused each minute."
          runbook: docs/runbook.md#rdmaconnectionsrefused
          runbook_url: https://github.com/otelrdma/otelrdma/blob/main/docs/runbook.md#rdmaconnectionsrefused
