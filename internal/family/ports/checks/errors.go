package checks

import (
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file judges errors by how they rise. An old total, however large, fails nothing.

// counter is an error counter: the series of a metric, or those of them that have an attribute.
type counter struct {
	metric string
	key    attribute.Key
	value  string
	// file is its name in counters/, if it is one of InfiniBand's standard counters. Administrators clear those.
	file string
	// events says what it counts, in the plural.
	events string
	// judge gives the status of a rise.
	judge func(rise) check.Status
}

// rise is what one series has counted since a baseline.
type rise struct {
	since *check.Baseline
	count int64
}

func failOnAny(rise) check.Status { return check.Failed }
func warnOnAny(rise) check.Status { return check.Warning }

// A healthy link has bit errors too. InfiniBand allows one in 10^12 bits, which comes to 120 an hour at 32 Gb/s, and
// the same number is in common use for faster links. toleratedErrors keeps a short watch from failing on a single one.
const (
	errorsPerHour   = 120
	toleratedErrors = 2
)

func failOnMany(r rise) check.Status {
	if float64(r.count) > toleratedErrors+errorsPerHour*r.since.Age.Hours() {
		return check.Failed
	}
	return check.Warning
}

func standard(file, events string, judge func(rise) check.Status) counter {
	name := semconv.PortPrefix + strings.TrimPrefix(file, "port_")
	return counter{metric: name, file: file, events: events, judge: judge}
}

// hardware is a driver's counter that has no metric of its own.
func hardware(name, events string, judge func(rise) check.Status) counter {
	return counter{metric: semconv.PortHardwareCounter, key: semconv.CounterNameKey, value: name, events: events, judge: judge}
}

func pcie(metric, severity, events string, judge func(rise) check.Status) counter {
	return counter{metric: metric, key: semconv.PCIeSeverityKey, value: severity, events: events, judge: judge}
}

const badLinkRemedy = "clean and reseat its cable at both ends; if the errors go on, replace the cable or the module"

func errorChecks() check.Table {
	const (
		retriesExhausted = "requests that ran out of retries"
		badICRC          = "packets with a bad ICRC"
	)
	return check.Table{
		errorCheck("firmware_errors", resetRemedy,
			counter{metric: semconv.ReporterErrors, key: semconv.ReporterNameKey, value: "fw_fatal", events: "fatal firmware errors", judge: failOnAny},
			counter{metric: semconv.ReporterErrors, key: semconv.ReporterNameKey, value: "fw", events: "firmware errors", judge: failOnAny}),
		errorCheck("pcie_errors", "the kernel's log names the error and the device that had it; reseat that card or its riser",
			pcie(semconv.PCIeErrors, "fatal", "fatal PCIe errors", failOnAny),
			pcie(semconv.PCIePathErrors, "fatal", "fatal PCIe errors below its root port", failOnAny),
			pcie(semconv.PCIeErrors, "nonfatal", "non-fatal PCIe errors", warnOnAny)),
		linkErrorCheck("link_flap", "unless somebody has worked on it or its switch, reseat or replace its cable and module",
			standard("link_downed", "times the link went down", failOnAny),
			counter{metric: semconv.PhyLinkDownEvents, events: "times the link went down", judge: failOnAny},
			counter{metric: semconv.PortCarrierLosses, events: "times the link went down", judge: failOnAny},
			standard("link_error_recovery", "times the link retrained", warnOnAny)),
		linkErrorCheck("symbol_errors", badLinkRemedy,
			standard("symbol_error", "symbol errors", failOnMany),
			counter{metric: semconv.PhySymbolErrors, events: "symbol errors", judge: failOnMany},
			counter{metric: semconv.PhyPCSSymbolErrors, events: "symbol errors after FEC", judge: failOnMany}),
		linkErrorCheck("receive_errors", badLinkRemedy,
			standard("port_rcv_errors", "receive errors", failOnMany),
			standard("local_link_integrity_errors", "link integrity errors", failOnAny),
			standard("excessive_buffer_overrun_errors", "buffer overruns", failOnAny),
			counter{metric: semconv.PhyCRCErrors, events: "frames with a bad CRC", judge: failOnMany}),
		linkErrorCheck("fec_errors", badLinkRemedy,
			counter{metric: semconv.PortFECBlocks, key: semconv.FECResultKey, value: "uncorrectable", events: "blocks that FEC could not correct", judge: failOnMany}),
		linkErrorCheck("icrc_errors", "something between the sender and this port alters packets; if other hosts have none, suspect this adapter and its switch",
			counter{metric: semconv.MLX5Prefix + "rx_icrc_encapsulated", events: badICRC, judge: failOnMany},
			hardware("rx_icrc_encapsulated", badICRC, failOnMany)),
		// A peer that has crashed, or has lost its own link, causes these on every host that talks to it.
		errorCheck("retries_exhausted", "see whether a peer or its link has failed at that time; if none has, test the path from this port",
			counter{metric: semconv.MLX5Prefix + "req_transport_retries_exceeded", events: retriesExhausted, judge: warnOnAny},
			hardware("req_transport_retries_exceeded", retriesExhausted, warnOnAny),
			hardware("max_retry_exceeded", retriesExhausted, warnOnAny),  // bnxt_re
			hardware("retry_exceeded_err", retriesExhausted, warnOnAny)), // rxe
	}
}

func linkErrorCheck(name, remedy string, counters ...counter) check.Check {
	return onlyWarnOfManagement(errorCheck(name, remedy, counters...))
}

func errorCheck(name, remedy string, counters ...counter) check.Check {
	var uses []string
	for _, c := range counters {
		uses = append(uses, c.metric)
	}
	since := func(s *check.Snapshot, baseline *check.Baseline, r check.Reporter) {
		for i := range counters {
			counters[i].report(s, baseline, r, remedy)
		}
	}
	return check.Check{Name: name, Needs: ofPorts(), Uses: append(uses, semconv.PortCounterSaturated), Since: since}
}

// report passes over a port that was not active at the baseline, since a link that is coming up has errors of all kinds.
func (c *counter) report(s *check.Snapshot, since *check.Baseline, r check.Reporter, remedy string) {
	for _, p := range s.Points(c.metric) {
		at := check.PlaceOf(&p)
		if c.key != "" && p.Attribute(c.key) != c.value {
			continue
		}
		if at.Port != 0 && !since.WasActive(at) {
			continue
		}
		clearable := c.file != ""
		count := s.Rise(since, &p, clearable)
		if count == 0 {
			continue
		}
		netdev := ""
		if name := p.Attribute(semconv.InterfaceKey); name != "" {
			netdev = " on " + name
		}
		r.Report(c.judge(rise{since: since, count: count}), at, remedy, "%s%s: %d in %s", c.events, netdev, count, ageOf(since))
	}
	s.EachOfPort(semconv.PortCounterSaturated, func(port *check.Port, p *snapshot.Point) {
		if p.Attribute(semconv.CounterNameKey) == c.file && port.Physical && port.IsActive() {
			r.Report(check.Warning, port.Place, "clear it; 'otelrdma doctor' says how", "%s is stuck at its maximum, so new errors cannot be seen", c.file)
		}
	})
}

// ageOf rounds a baseline's age for a message.
func ageOf(since *check.Baseline) time.Duration {
	if since.Age < time.Second {
		return since.Age.Round(time.Millisecond)
	}
	return since.Age.Round(time.Second)
}
