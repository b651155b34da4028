package main

import (
	"fmt"
	"strings"
)

// These labels identify things. Every query aggregates by them, which drops whatever other labels a site has, and with
// max counts two collectors on a host once.
const (
	host   = "cluster, instance"
	device = host + ", rdma_device_name"
	port   = device + ", rdma_port_number"
	// link is a port's cable. A bond has several.
	link = port + ", network_interface_name"
)

// These limits keep every panel small, whatever the size of the fleet.
const (
	// maxLines is for each query of a graph. It is enough for all ports of a usual host.
	maxLines = 12
	maxWorst = 20
	maxRows  = 1000
)

// These are windows of time.
const (
	// lately is long enough for the counters that are read every five minutes.
	lately     = "15m"
	wholeRange = "$__range"
	perStep    = "$__rate_interval"
)

// selector returns the series of a metric that the variables choose, and that the matchers match.
type selector func(metric string, matchers ...string) string

func ofHosts(metric string, matchers ...string) string {
	all := append([]string{`cluster=~"$cluster"`, `instance=~"$instance"`}, matchers...)
	return metric + "{" + strings.Join(all, ", ") + "}"
}

func ofDevices(metric string, matchers ...string) string {
	return ofHosts(metric, append([]string{`rdma_device_name=~"$device"`}, matchers...)...)
}

// ofDevicesOrNone also takes the series that are about a whole host.
func ofDevicesOrNone(metric string, matchers ...string) string {
	return ofHosts(metric, append([]string{`rdma_device_name=~"$device|"`}, matchers...)...)
}

// present keeps the series that have had a sample in the last three minutes. Their values mean nothing.
// A series that was pushed and has ended would otherwise stay for five.
func present(series string) string {
	return fmt.Sprintf(`(timestamp(%s) > time() - 180)`, series)
}

// current is like present, but has the values. It keeps a series that was scraped for three minutes too.
func current(series string) string {
	return fmt.Sprintf(`last_over_time(%s[3m])`, series)
}

// seen also has the series that have ended within the time range.
func seen(series string) string {
	return fmt.Sprintf(`last_over_time(%s[%s] @ end())`, series, wholeRange)
}

// rise returns how much a counter has risen, if it has.
//
// A counter falls when its host reboots, and when the collector restarts after the counter was cleared or has wrapped.
// increase() would take the whole value after a restart for new events, and delta() would hide the events after a reboot.
func rise(counter, window string) string {
	return fmt.Sprintf(`(%[1]s - min_over_time(%[1]s[%[2]s]) > 0)`, counter, window)
}

// rate returns a counter's rise per second. Where the counter falls it has a gap, and not the spike that rate() would have.
func rate(counter, window string) string {
	return fmt.Sprintf(`(deriv(%s[%s]) >= 0)`, counter, window)
}

// maxBy counts once what several collectors report.
func maxBy(labels, query string) string {
	return fmt.Sprintf(`max by (%s) (%s)`, labels, query)
}

// perPort adds up the members and the priorities of a port, for each collector by itself.
func perPort(query string) string {
	return maxBy(port, fmt.Sprintf(`sum without (network_interface_name, rdma_priority) (%s)`, query))
}

// overCPUs adds up the CPUs, for each collector by itself. A collector can change from a total to per-CPU series, and
// then a window has both, so those are kept apart too.
func overCPUs(labels, query string) string {
	marked := fmt.Sprintf(`label_replace(%s, "per_cpu", "true", "cpu_logical_number", ".+")`, query)
	return maxBy(labels, fmt.Sprintf(`sum without (cpu_logical_number) (%s)`, marked))
}

func setLabel(query, label, text string) string {
	return fmt.Sprintf(`label_replace(%s, %q, %q, "", "")`, query, label, text)
}

// copyLabel leaves a series as it is if that lacks the source.
func copyLabel(query, label, source string) string {
	return fmt.Sprintf(`label_replace(%s, %q, "$1", %q, "(.+)")`, query, label, source)
}

func union(queries ...string) string {
	return "(" + strings.Join(queries, " or ") + ")"
}

// worst keeps the highest values above 0.
func worst(query string) string {
	return fmt.Sprintf(`topk(%d, %s > 0)`, maxWorst, query)
}

// limited keeps as many rows as a table should have.
func limited(query string) string {
	return fmt.Sprintf(`topk(%d, %s)`, maxRows, query)
}

// list returns a row for each combination of some labels.
func list(labels, query string) string {
	return limited(fmt.Sprintf(`group by (%s) (%s)`, labels, query))
}

// peak returns the highest rate that each series of a counter has had in the time range.
func peak(counter, window string) string {
	return fmt.Sprintf(`max_over_time(deriv(%s[%s])[%s:$__interval] @ end())`, counter, window, wholeRange)
}

// highest chooses a graph's lines by their peaks, once for the whole time range. A topk() of the rates would choose anew
// at each step, and so could draw every port of the fleet in turn.
func highest(peaks string) string {
	return fmt.Sprintf(`topk(%d, %s > 0)`, maxLines, peaks)
}

// rateOfChosen is like rate for the series that have the labels of a chosen one. Whatever is done to the series of a graph is
// done at each step, so the others are dropped first.
func rateOfChosen(counter, window, labels, chosen string) string {
	return fmt.Sprintf(`((deriv(%s[%s]) and on (%s) %s) >= 0)`, counter, window, labels, chosen)
}

// highestRates has the lines of a counter. It takes a function such as maxBy, which makes one series for each line.
func highestRates(counter, labels string, combine func(labels, query string) string) string {
	chosen := highest(combine(labels, peak(counter, perStep)))
	return combine(labels, rateOfChosen(counter, perStep, labels, chosen))
}
