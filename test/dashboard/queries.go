package main

import (
	"fmt"
	"slices"
	"strings"
)

// heartbeat has a series for each family that a host's collector reads, whether or not the host has a device.
var heartbeat = ofHosts("rdma_reader_up", `rdma_device_name=""`)

func reportingHosts() string {
	return fmt.Sprintf(`group by (%s) (%s)`, host, present(heartbeat))
}

func silentHosts() string {
	return fmt.Sprintf(`(group by (%s) (last_over_time(%s[1d])) unless %s)`, host, heartbeat, reportingHosts())
}

// count gives 0 only while some host reports, so that a wrong data source does not look like a healthy fleet.
func count(query string) string {
	return fmt.Sprintf(`count(%s) or 0 * count(%s)`, query, reportingHosts())
}

func failing(matchers ...string) string {
	return present(ofDevicesOrNone("rdma_check_failing", matchers...))
}

func portUp() string {
	return maxBy(port, current(ofDevices("rdma_port_up")))
}

var portSpeed = ofDevices("rdma_port_speed_bytes_per_second")

func portBitsPerSecond() string {
	return "8 * " + maxBy(port, current(portSpeed))
}

// speedDuring has each port's highest speed in the window of a rate. An InfiniBand port that has just gone down has a low
// speed, beside which its last traffic would look huge.
func speedDuring(window string) string {
	return maxBy(port, fmt.Sprintf(`max_over_time(%s[%s])`, portSpeed, window))
}

// highestSpeed has the most bytes per second that each port could carry in the time range.
func highestSpeed() string {
	return maxBy(port, fmt.Sprintf(`max_over_time(%s[%s] @ end())`, portSpeed, wholeRange))
}

func representors() string {
	return seen(ofDevices("rdma_port_info", `rdma_port_representor="true"`))
}

// physical leaves out virtual functions and their representors, which come and go with the pods.
func physical(ports string) string {
	virtual := seen(ofDevices("rdma_device_info", `rdma_device_virtual="true"`))
	return fmt.Sprintf(`(%s unless on (%s) %s unless on (%s) %s)`, ports, device, virtual, port, representors())
}

// portsDown has the ports that should be up and are not. The check knows those that have been down since the boot, and
// the history those that it cannot see, such as half of a host's. Neither has a port without a cable.
func portsDown() string {
	wasUp := maxBy(port, fmt.Sprintf(`max_over_time(%s[%s])`, ofDevices("rdma_port_up"), wholeRange)) + " == 1"
	shouldBeUp := union(wasUp, failing(`rdma_check_name=~"port_down|port_init"`))
	down := fmt.Sprintf(`%s == bool 0 > 0 and on (%s) %s`, portUp(), port, shouldBeUp)
	missing := fmt.Sprintf(`%s unless %s and on (%s) %s`, wasUp, portUp(), host, reportingHosts())
	return physical(union(setLabel(down, "state", "down"), setLabel(missing, "state", "missing")))
}

// withSwitchPorts adds the neighbors to the ports that have had any. It has a row for each of a bond's.
func withSwitchPorts(ports string) string {
	neighbors := fmt.Sprintf(`group by (%s, rdma_neighbor_name, rdma_neighbor_port) (%s)`, port, seen(ofDevices("rdma_port_neighbor_info")))
	anyPort := fmt.Sprintf(`group by (%s) (%s)`, port, seen(ofDevices("rdma_port_up")))
	return fmt.Sprintf(`%[1]s * on (%[2]s) group_right (state) (%[3]s or on (%[2]s) %[4]s)`, ports, port, neighbors, anyPort)
}

// slowPorts has the speed of the ports that are up, and are slower than others of their kind or than they were.
func slowPorts() string {
	slowerThanBefore := fmt.Sprintf(`%s < 8 * %s and %s == 1`, portBitsPerSecond(), highestSpeed(), portUp())
	slowerThanItsKind := fmt.Sprintf(`%s and on (%s) %s`, portBitsPerSecond(), port, failing(`rdma_check_name="port_speed"`))
	return physical(union(slowerThanBefore, slowerThanItsKind))
}

// portSpeeds has each port's speed, 0 for one that is down, and 1 for one that is up and has no speed.
func portSpeeds() string {
	speeds := union(fmt.Sprintf(`%s and %s == 1`, portBitsPerSecond(), portUp()), portUp())
	return fmt.Sprintf(`bottomk(%d, %s unless on (%s) %s)`, maxRows, speeds, port, representors())
}

// counter is a metric, or a part of one.
type counter struct {
	metric   string
	matchers []string
}

// name returns the metric's name without what all of them share.
func (c counter) name() string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(c.metric, "rdma_"), "port_"), "_total")
}

var (
	// linkErrors are the counters of damaged or dropped packets, and of links that were lost or retrained.
	linkErrors = []counter{
		{metric: "rdma_port_symbol_error_total"},
		{metric: "rdma_port_rcv_errors_total"},
		{metric: "rdma_port_link_error_recovery_total"},
		{metric: "rdma_port_link_downed_total"},
		{metric: "rdma_port_local_link_integrity_errors_total"},
		{metric: "rdma_port_excessive_buffer_overrun_errors_total"},
		{metric: "rdma_port_xmit_discards_total"},
		{metric: "rdma_port_phy_crc_errors_total"},
		{metric: "rdma_port_phy_link_down_events_total"},
		{metric: "rdma_port_priority_discards_total"},
		{metric: "rdma_mlx5_rx_icrc_encapsulated_total"},
	}
	// uncorrectedErrors are what FEC leaves.
	uncorrectedErrors = []counter{
		{metric: "rdma_port_fec_blocks_total", matchers: []string{`rdma_fec_result="uncorrectable"`}},
		{metric: "rdma_port_phy_pcs_symbol_errors_total"},
	}
	allErrors = slices.Concat(linkErrors, uncorrectedErrors)
)

// errorsByCounter has each port's errors in a window, with the label "counter".
func errorsByCounter(of selector, counters []counter, window string) string {
	var parts []string
	for _, c := range counters {
		parts = append(parts, setLabel(perPort(rise(of(c.metric, c.matchers...), window)), "counter", c.name()))
	}
	return union(parts...)
}

// errorLines has the rates of the link errors with the highest peaks.
func errorLines() string {
	var peaks, rates []string
	for _, c := range linkErrors {
		peaks = append(peaks, setLabel(perPort(peak(ofDevices(c.metric), perStep)+" > 0"), "counter", c.name()))
		// Nearly all of these are 0, and dropping those first saves most of the work.
		rising := fmt.Sprintf(`deriv(%s[%s]) > 0`, ofDevices(c.metric), perStep)
		rates = append(rates, setLabel(perPort(rising), "counter", c.name()))
	}
	return union(rates...) + " and " + highest(union(peaks...))
}

// worstByUncorrectedErrors goes by link, so that a bond's bad cable is named.
func worstByUncorrectedErrors() string {
	var parts []string
	for _, c := range uncorrectedErrors {
		parts = append(parts, setLabel(maxBy(link, rise(ofDevices(c.metric, c.matchers...), lately)), "counter", c.name()))
	}
	return worst(union(parts...))
}

var correctedBits = ofDevices("rdma_port_phy_corrected_bits_total")

// rawBitErrorRate has the corrected bits of the chosen links, divided by the bits received. Where the driver does not count
// those, the line rate stands in, which on a bond is the member's own.
func rawBitErrorRate(chosen string) string {
	corrected := maxBy(link, rateOfChosen(correctedBits, lately, link, chosen))
	received := maxBy(link, rate(ofDevices("rdma_port_phy_received_bits_total"), lately)) + " > 0"
	memberSpeed := "8 * " + maxBy(link, ofDevices("rdma_port_member_speed_bytes_per_second")) + " > 0"
	return union(
		fmt.Sprintf(`%s / %s`, corrected, union(received, memberSpeed)),
		fmt.Sprintf(`%s / on (%s) group_left () (8 * %s)`, corrected, port, speedDuring(lately)),
	)
}

// rawBitErrorLines ranks the links by their port's highest speed, which is cheap and near enough to choose them.
func rawBitErrorLines() string {
	peaks := fmt.Sprintf(`%s / on (%s) group_left () %s`, maxBy(link, peak(correctedBits, lately)), port, highestSpeed())
	return rawBitErrorRate(highest(peaks))
}

const pauseTime = "rdma_port_pause_time_seconds_total"

func direction(name string) string { return fmt.Sprintf(`network_io_direction=%q`, name) }

// portLines has the lines of a counter that has one series for each port.
func portLines(metric string, matchers ...string) string {
	return highestRates(ofDevices(metric, matchers...), port, maxBy)
}

var traffic = ofDevices("rdma_port_io_bytes_total")

// throughput adds up the ports of a host for each collector by itself.
func throughput() string {
	ofCollector := fmt.Sprintf(`sum without (rdma_device_name, rdma_port_number, network_interface_name, k8s_pod_uid, rdma_network_namespace) (%s)`,
		rate(traffic, perStep))
	return fmt.Sprintf(`sum by (network_io_direction) (%s)`, maxBy(host+", network_io_direction", ofCollector))
}

// busiestPorts has the traffic of a port's busier direction, against its speed.
func busiestPorts() string {
	chosen := highest(fmt.Sprintf(`%s / %s`, perPort(peak(traffic, perStep)), highestSpeed()))
	return fmt.Sprintf(`%s / %s`, perPort(rateOfChosen(traffic, perStep, port, chosen)), speedDuring(perStep))
}

// hostLines has the lines of a protocol's counter that is about a whole host.
func hostLines(metric string) string {
	return highestRates(ofHosts(metric), host, overCPUs)
}

// summedOver returns a function like maxBy that also adds up the series that differ in some labels.
func summedOver(summed string) func(labels, query string) string {
	return func(labels, query string) string {
		return fmt.Sprintf(`sum by (%s) (%s)`, labels, maxBy(labels+", "+summed, query))
	}
}

// slowestNFSServers has the 99th percentile of the time of an RDMA Read.
func slowestNFSServers() string {
	// These buckets count from when the collector started, so rate() is right when they fall.
	buckets := fmt.Sprintf(`rate(%s[%s])`, ofHosts("rdma_nfs_server_read_duration_seconds_bucket"), perStep)
	latency := fmt.Sprintf(`histogram_quantile(0.99, %s)`, overCPUs(host+", le", buckets))
	return latency + " and " + highest(fmt.Sprintf(`max_over_time(%s[%s:$__interval] @ end())`, latency, wholeRange))
}
