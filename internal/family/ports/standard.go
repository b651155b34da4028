package ports

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file maps the standard counters: the files of a port's counters/, which core/sysfs.c makes.

// These files are known by name in several places.
const (
	receivedDataFile = "port_rcv_data"
	sentDataFile     = "port_xmit_data"
	linkDownedFile   = "link_downed"
)

// bytesPerWord is the unit in which InfiniBand counts data, whatever the link's width.
const bytesPerWord = 4

// standardCounterFiles are the files that have a metric of their own. The four files that count all traffic are not
// here, because they feed rdma.port.io and rdma.port.packets.
var standardCounterFiles = []string{
	"unicast_rcv_packets", "unicast_xmit_packets", "multicast_rcv_packets", "multicast_xmit_packets",
	"symbol_error", "link_error_recovery", "link_downed",
	"port_rcv_errors", "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_rcv_constraint_errors",
	"port_xmit_constraint_errors", "port_xmit_discards", "port_xmit_wait",
	"local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped",
	"port_rcv_discards", // Only some vendors' kernels have this one.
}

// standardMetrics returns the metric of each of those files. It is named after the file, in lower case and without "port_".
func standardMetrics() map[string]*collect.Metric {
	byFile := map[string]*collect.Metric{}
	for _, file := range standardCounterFiles {
		byFile[file] = collect.Named(semconv.PortPrefix + strings.ToLower(strings.TrimPrefix(file, "port_")))
	}
	return byFile
}

// standardRoute says where one standard counter goes.
type standardRoute struct {
	metric *collect.Metric
	// direction is set only for the four files that count all traffic.
	direction string
	scale     uint64
	// catchAll is set for a file that we do not know. Its metric is shared, and an attribute has the file's name.
	catchAll bool
}

func (s standardRoute) isTraffic() bool { return s.direction != "" }

func (r *counterReader) standardRoute(file string) standardRoute {
	m := &r.metrics
	switch file {
	case receivedDataFile:
		return standardRoute{metric: m.io, direction: semconv.Receive, scale: bytesPerWord}
	case sentDataFile:
		return standardRoute{metric: m.io, direction: semconv.Transmit, scale: bytesPerWord}
	case "port_rcv_packets":
		return standardRoute{metric: m.packets, direction: semconv.Receive}
	case "port_xmit_packets":
		return standardRoute{metric: m.packets, direction: semconv.Transmit}
	}
	if metric := m.standardByFile[file]; metric != nil {
		return standardRoute{metric: metric}
	}
	return standardRoute{metric: m.hardwareCounter, catchAll: true}
}

// standardRule says what it means when the value of a file falls.
func (r *counterReader) standardRule(file string, route standardRoute) series.Rule {
	switch {
	case route.isTraffic() && r.driver.trafficWraps:
		return series.WrapsOften
	case route.isTraffic(), strings.HasSuffix(file, "_packets"), route.catchAll:
		return series.Wide
	}
	// The error counters have 4 to 32 bits and stop at their maximum, so people and subnet managers clear them.
	return series.Clearable
}

// wantsAnyStandard reports whether any metric is selected that a standard counter could give.
func (r *counterReader) wantsAnyStandard() bool {
	m := &r.metrics
	for _, metric := range m.standardByFile {
		if r.Wants(metric) {
			return true
		}
	}
	return r.Wants(m.io, m.packets, m.hardwareCounter, m.saturated, m.neighbor)
}

// wantsStandard reports whether a file is to be read, which costs a firmware command. rdma.port.counter.saturated is
// about all files, so it has each one read whose own metric the user has not excluded by name.
func (r *counterReader) wantsStandard(file string) bool {
	metric := r.standardRoute(file).metric
	if metric == r.metrics.packets && r.addsUpPackets {
		return false
	}
	if r.Wants(metric) || file == linkDownedFile && r.Wants(r.metrics.neighbor) {
		return true
	}
	exclusions := collect.Filter{Exclude: r.Metrics.Exclude}
	return r.Wants(r.metrics.saturated) && exclusions.Allows(metric.Name)
}

func (r *counterReader) readStandard(out *collect.Output, labels *collect.Labels) readResult {
	out.Begin(nil, "counters")
	values, err := r.files.read(!r.hardwareGaveValues)
	if r.driver.countsNoTraffic && len(values.all) == 0 {
		// qedr has the files and refuses every one of them (hw/qedr/verbs.c), so an error here is no failure.
		return readResult{}
	}
	out.Fail(err)

	r.reportStandardCounters(out, labels, values.read(), values)
	if repeated := values.repeated(); len(repeated) > 0 {
		// The section has the same name, so that a failure in the next read holds these counters too.
		out.BeginRepeated("counters", values.repeatedSince)
		r.reportStandardCounters(out, labels, repeated, values)
	}
	r.filesWereRepeated.Store(len(values.repeated()) > 0)

	var retrainings uint64
	for _, counter := range values.all {
		if counter.Name == linkDownedFile || counter.Name == "link_error_recovery" {
			retrainings += counter.Value
		}
	}
	r.retrainings.Store(retrainings)
	r.linkLosses.store(values.read())
	return readResult{counters: values.all, err: err, answered: values.readCount > 0}
}

func (r *counterReader) reportStandardCounters(out *collect.Output, labels *collect.Labels, counters []rdma.Counter, values standardValues) {
	for _, counter := range counters {
		r.reportStandard(out, labels, counter)
		if r.addsUpPackets {
			r.reportAsPackets(out, labels, counter, values)
		}
	}
}

func (r *counterReader) reportStandard(out *collect.Output, portLabels *collect.Labels, counter rdma.Counter) {
	route := r.standardRoute(counter.Name)
	labels := portLabels
	switch {
	case route.isTraffic():
		if !r.claimTraffic() {
			return
		}
		labels = portLabels.Text(semconv.DirectionKey, route.direction)
	case route.catchAll:
		labels = portLabels.Text(semconv.CounterNameKey, counter.Name)
	}
	out.Count(route.metric, labels, series.Reading{
		Value: counter.Value,
		Scale: route.scale,
		Rule:  r.standardRule(counter.Name, route),
	})
	if r.reader.Saturated(counter) {
		out.Level(r.metrics.saturated, portLabels.Text(semconv.CounterNameKey, counter.Name), 1)
	}
}

// claimTraffic is called for a file that counts traffic. It reports false if the port's traffic comes from elsewhere.
func (r *counterReader) claimTraffic() bool {
	r.traffic.offer(portCounters)
	r.standardGaveTraffic = r.traffic.isFrom(portCounters)
	return r.standardGaveTraffic
}
