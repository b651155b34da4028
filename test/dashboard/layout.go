package main

import "fmt"

// uid is in the links to the dashboard, from outside too.
const uid = "otelrdma"

const (
	hostLegend = "{{cluster}} {{instance}}"
	portLegend = hostLegend + " {{rdma_device_name}}/{{rdma_port_number}}"

	gpuLabels    = device + ", rdma_gpu_pci_address, rdma_gpu_distance, rdma_gpu_uuid"
	switchLabels = link + ", rdma_neighbor_name, rdma_neighbor_port, rdma_neighbor_id"
)

func newDashboard() dashboard {
	panels := append(whatIsWrongNow(), hostRow(), workloadRow(), historyRow(), protocolRow())
	arrange(panels, 0, 0)
	return dashboard{
		UID:           uid,
		Title:         "RDMA",
		Tags:          []string{"rdma"},
		SchemaVersion: 39,
		Refresh:       "1m",
		Time:          timeRange{From: "now-3h", To: "now"},
		Templating:    templating{variables()},
		Panels:        panels,
	}
}

func variables() []variable {
	return []variable{
		{Name: "datasource", Label: "Data source", Type: "datasource", Query: "prometheus"},
		chooser("cluster", "Cluster", `label_values(rdma_reader_up{rdma_device_name=""}, cluster)`, ""),
		chooser("instance", "Host", `label_values(rdma_reader_up{cluster=~"$cluster", rdma_device_name=""}, instance)`, ""),
		chooser("device", "Device", "label_values("+ofHosts("rdma_reader_up")+", rdma_device_name)", ""),
		chooser("job", "Job", "query_result("+jobChoices()+")", `/job_id="(?<value>[^"]+)"/`),
		chooser("pod", "Pod", "query_result("+podChoices()+")", `/k8s_pod_uid="(?<value>[^"]+)",text="(?<text>[^"]+)"/`),
	}
}

// listTable returns a table that has only labels.
func listTable(title, description string, width int, labels, query string) panel {
	return table{title: title, description: description, width: width, labels: labels, values: []value{{query: list(labels, query)}}}.panel()
}

func whatIsWrongNow() []panel {
	const (
		reader = device + ", rdma_reader_name"
		pause  = port + ", network_io_direction, rdma_priority"
	)
	return []panel{
		total("Hosts reporting", "Hosts that have reported in the last three minutes.", "count("+reportingHosts()+")"),
		faultTotal("Hosts silent", "Hosts that have reported in the last day, but not in the last three minutes.", count(silentHosts())),
		faultTotal("Hosts failing", "Hosts that otelrdma check would not give a job.",
			count(fmt.Sprintf(`group by (%s) (%s)`, host, failing(`rdma_check_status="failed"`)))),
		total("Ports up", "Active physical ports.", "sum("+physical(portUp())+")"),
		faultTotal("Ports down", "The ports of the table below.", count(portsDown())),
		faultTotal("Ports slow", "The ports of the table below.", count(slowPorts())),

		listTable("Down ports",
			"Ports that were up in the time range, or that are down unlike most of their kind, with the last known far end. A missing port's device is gone, or does not answer.",
			11, port+", state, rdma_neighbor_name, rdma_neighbor_port", withSwitchPorts(portsDown())),
		table{
			title:       "Slow ports",
			description: "Ports that are slower than expected, than most of their kind, or than earlier in the time range.",
			width:       8,
			labels:      port,
			values:      []value{{heading: "Speed", unit: "bps", query: fmt.Sprintf(`bottomk(%d, %s)`, maxRows, slowPorts())}},
			ascending:   true,
		}.panel(),
		listTable("Silent hosts", "The host or its collector has stopped, or cannot be reached. No other table can show its faults.",
			5, host, silentHosts()),

		listTable("Failing checks", "Run otelrdma check on the host for the details and the remedy.",
			9, port+", rdma_check_name, rdma_check_status", failing()),
		listTable("Firing alerts", "Empty unless this Prometheus has loaded otelrdma's rules.",
			9, port+", alertname, severity", ofDevicesOrNone("ALERTS", `alertstate="firing"`, `rdma_area!=""`)),
		listTable("Readers down", "Sources that are stuck or unreadable. Run otelrdma doctor on the host.",
			6, reader, maxBy(reader, current(ofDevicesOrNone("rdma_reader_up")))+" == 0"),

		table{
			title:       "Worst by errors",
			description: "Damaged and dropped packets, and links that were lost or retrained, in the last 15 minutes.",
			width:       12,
			labels:      port + ", counter",
			values:      []value{{heading: "Errors", unit: "short", query: worst(errorsByCounter(ofDevices, linkErrors, lately))}},
		}.panel(),
		table{
			title:       "Worst by bit errors",
			description: "Blocks and symbols that FEC could not correct in the last 15 minutes. The raw rate alone is no fault: a healthy PAM4 link's is above 1e-7.",
			width:       12,
			labels:      link + ", counter",
			values: []value{
				{heading: "Uncorrected", unit: "short", query: worstByUncorrectedErrors()},
				{heading: "Raw rate", unit: "sci", query: rawBitErrorRate(worstByUncorrectedErrors())},
			},
		}.panel(),
		table{
			title:       "Worst by pauses",
			description: "RoCE: the share of the last five minutes. Transmit: the host pauses its switch. Receive: the switch pauses the host.",
			width:       12,
			labels:      pause,
			values:      []value{{heading: "Paused", unit: "percentunit", query: worst(maxBy(pause, rate(ofDevices(pauseTime), "5m")))}},
		}.panel(),
		table{
			title:       "Worst by transmit waits",
			description: "InfiniBand: ticks a second in which data waited for the switch, over the last five minutes. A tick's length depends on the adapter.",
			width:       12,
			labels:      port,
			values:      []value{{heading: "Ticks", unit: "cps", query: worst(maxBy(port, rate(ofDevices("rdma_port_xmit_wait_total"), "5m")))}},
		}.panel(),
	}
}

func hostRow() panel {
	return row("Host and device: click one in a table, or choose it at the top",
		table{
			title:       "Ports",
			description: "Every port, with or without a cable.",
			width:       10,
			labels:      port,
			values:      []value{{heading: "Speed", unit: "bps", query: portSpeeds(), words: map[string]mappedValue{"0": {"down"}, "1": {"up"}}}},
			ascending:   true,
		}.panel(),
		table{
			title:       "Errors in the time range",
			description: "If the host was rebooted, those since then.",
			width:       14,
			labels:      port + ", counter",
			values:      []value{{heading: "Errors", unit: "short", query: limited(errorsByCounter(ofDevices, allErrors, wholeRange))}},
		}.panel(),
		listTable("Nearest GPUs", "PIX and PXB share a PCIe switch with the device.", 12, gpuLabels, seen(ofDevices("rdma_device_gpu_info"))),
		listTable("Switch ports", "What was at the far end in the time range. Needs --neighbors.", 12, switchLabels, seen(ofDevices("rdma_port_neighbor_info"))),
		listTable("Devices", "Every device that was there in the time range.",
			gridWidth, device+", rdma_device_driver, hw_model, hw_firmware_version, rdma_device_pci_address, rdma_device_parent_name", seen(ofDevices("rdma_device_info"))),
	)
}

func workloadRow() panel {
	const (
		labels = workload + ", " + device + ", virtual_function"
		legend = "{{slurm_job_id}}{{pbs_job_id}} {{k8s_pod_name}} {{k8s_pod_uid}} " + hostLegend + " {{rdma_device_name}}"
	)
	pauses := graph("Pause by pod", "For jobs too: the most paused of their devices, while they run. Those that share a device share its pauses.", "percentunit",
		lines{legend + " pausing", workloadPauseLines("transmit")},
		lines{legend + " paused", workloadPauseLines("receive")},
	)
	pauses.GridPos.Width = gridWidth

	return row("Job or pod: needs --owners",
		table{
			title:       "Errors by job or pod",
			description: "The errors of each device that the job or pod has used, in the whole time range. Click the device for its counters.",
			width:       12,
			labels:      labels,
			values:      []value{{heading: "Errors", unit: "short", query: limited(workloadErrors())}},
		}.panel(),
		table{
			title:       "Pauses by job or pod",
			description: "How long each device that the job or pod has used was paused, or paused its switch, in the whole time range.",
			width:       12,
			labels:      labels,
			values:      []value{{heading: "Paused", unit: "s", query: limited(workloadPauses())}},
		}.panel(),
		listTable("Devices of the job or pod", "The hosts and devices on which it has held anything in the time range.", gridWidth, labels, devicesInUse()),
		listTable("GPUs of the job or pod", "The GPUs that are nearest to its devices, whether it uses them or not.",
			12, gpuLabels, ofDevicesInUse("rdma_device_gpu_info")),
		listTable("Switch ports of the job or pod", "Needs --neighbors.", 12, switchLabels, ofDevicesInUse("rdma_port_neighbor_info")),
		pauses,
	)
}

func historyRow() panel {
	timePaused := func(way string) lines {
		share := highestRates(ofDevices(pauseTime, direction(way)), port+", rdma_priority", maxBy)
		return lines{portLegend + " " + way + " {{rdma_priority}}", share}
	}

	return row(fmt.Sprintf("Over time: the %d ports with the highest peaks", maxLines),
		graph("Throughput", "RDMA traffic of all chosen devices.", "Bps",
			lines{"{{network_io_direction}}", throughput()}),
		graph("Busiest ports", "The busier direction, against the line rate.", "percentunit",
			lines{portLegend, busiestPorts()}),
		errorGraph(),
		graph("Loss", "Retransmissions, and packets out of order.", "cps",
			lines{portLegend + " retransmits", portLines("rdma_port_retransmits_total")},
			lines{portLegend + " out of sequence", portLines("rdma_port_out_of_sequence_total")}),
		graph("Time paused", "By priority. Transmit: the host pauses its switch. Receive: the switch pauses the host.", "percentunit",
			timePaused("transmit"), timePaused("receive")),
		graph("Transmit waits", "Ticks a second in which data waited for an InfiniBand switch.", "cps",
			lines{portLegend, portLines("rdma_port_xmit_wait_total")}),
		graph("ECN marks and notifications", "Marked packets received, and congestion notifications received.", "pps",
			lines{portLegend + " marks", portLines("rdma_port_ecn_marks_total")},
			lines{portLegend + " CNPs", portLines("rdma_port_cnp_packets_total", direction("receive"))}),
		graph("Raw bit error rate", "Before FEC, over 15 minutes. Look for a link that is getting worse, or is far above the others.", "sci",
			lines{portLegend + " {{network_interface_name}}", rawBitErrorLines()}),
	)
}

func errorGraph() panel {
	p := graph("Link errors", "Each counter, while it rises.", "cps", lines{portLegend + " {{counter}}", errorLines()})
	// A single error can make a single point, which no line would show.
	p.FieldConfig.Defaults.Custom.ShowPoints = "always"
	return p
}

func protocolRow() panel {
	const session = "cluster, rdma_rtrs_role, rdma_rtrs_session, rdma_operation"
	connections := summedOver(host+", rdma_rds_transport")("rdma_rds_connection_state", ofHosts("rdma_rds_connection_count"))
	rtrs := highestRates(ofHosts("rdma_rtrs_io_bytes_total"), session, summedOver("instance, rdma_rtrs_path"))
	nfsCalls := highestRates(ofHosts("rdma_nfs_client_sends_total"), "cluster, server_address", summedOver("instance"))
	nvme := highestRates(ofDevicesOrNone("rdma_nvme_path_io_bytes_total"), "cluster, rdma_nvme_subsystem, rdma_operation", summedOver("instance, rdma_nvme_controller"))
	const nvmePath = port + ", rdma_nvme_subsystem, rdma_nvme_controller, server_address"
	nvmePathsDown := maxBy(nvmePath, ofDevicesOrNone("rdma_nvme_path_up")+" and "+present(ofDevicesOrNone("rdma_nvme_path_up"))) + " == 0"
	cmLines := func(metric, way, messageType string) string {
		return portLines(metric, direction(way), fmt.Sprintf("rdma_cm_message_type=%q", messageType))
	}

	return row("Protocols",
		graph("RDS", "Data copied from and to applications, on the busiest hosts.", "Bps",
			lines{hostLegend + " out", hostLines("rdma_rds_copy_from_user_bytes_total")},
			lines{hostLegend + " in", hostLines("rdma_rds_copy_to_user_bytes_total")}),
		graph("RDS connections", "Of all chosen hosts, by state.", "none", lines{"{{rdma_rds_connection_state}}", connections}),
		graph("SDP", "Send calls, on the busiest hosts.", "cps", lines{hostLegend, hostLines("rdma_sdp_sendmsg_total")}),
		graph("RTRS", "The busiest sessions.", "Bps", lines{"{{cluster}} {{rdma_rtrs_role}} {{rdma_rtrs_session}} {{rdma_operation}}", rtrs}),
		graph("NFS client calls", "To the busiest servers.", "reqps", lines{"{{cluster}} {{server_address}}", nfsCalls}),
		graph("NFS server, RDMA Read latency", "The 99th percentile, on the slowest servers. Needs --ebpf.", "s",
			lines{hostLegend, slowestNFSServers()}),
		graph("NVMe", "The busiest subsystems.", "Bps", lines{"{{cluster}} {{rdma_nvme_subsystem}} {{rdma_operation}}", nvme}),
		listTable("NVMe paths down", "Controllers that have lost their target. The kernel removes one after ten minutes by default.", 12, nvmePath, nvmePathsDown),
		graph("Requests for a connection", "Those that the connection manager has sent, with their retries, on the busiest ports.", "cps",
			lines{portLegend, cmLines("rdma_port_cm_messages_total", "transmit", "req")}),
		graph("Connections refused or unanswered", "Rejections received, and requests sent again.", "cps",
			lines{portLegend + " refused", cmLines("rdma_port_cm_messages_total", "receive", "rej")},
			lines{portLegend + " retries", cmLines("rdma_port_cm_retries_total", "transmit", "req")}),
	)
}
