package ports

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file says which counters top names when they rise. An error is whatever was lost, damaged, refused or sent again.
// Flow control and congestion control are no errors, and neither is what FEC has corrected, since healthy links have
// plenty of both. top_errors_test.go lists those, and fails for a counter that is in neither list.

// errorMetrics are the errors that have a metric of their own, other than mlx5's and the vendor-neutral ones.
// With a slow interval, one of these that moves also has its netdev's statistics read every time.
var errorMetrics = []string{
	semconv.PortPrefix + "symbol_error",
	semconv.PortPrefix + "link_error_recovery",
	semconv.PortPrefix + "link_downed",
	semconv.PortPrefix + "rcv_errors",
	semconv.PortPrefix + "rcv_remote_physical_errors",
	semconv.PortPrefix + "rcv_switch_relay_errors",
	semconv.PortPrefix + "rcv_constraint_errors",
	semconv.PortPrefix + "rcv_discards",
	semconv.PortPrefix + "xmit_constraint_errors",
	semconv.PortPrefix + "xmit_discards",
	semconv.PortPrefix + "local_link_integrity_errors",
	semconv.PortPrefix + "excessive_buffer_overrun_errors",
	semconv.PortPrefix + "vl15_dropped",

	semconv.PortCarrierLosses, semconv.PortFECBlocks, semconv.PauseStorms,
	semconv.PriorityDiscards, semconv.PriorityBufferDiscards, semconv.PriorityCongestionDiscards,
	semconv.PhyCRCErrors, semconv.PhySymbolErrors, semconv.PhyPCSSymbolErrors, semconv.PhyLengthErrors,
	semconv.PhyLinkDownEvents, semconv.PhyModuleEvents, semconv.PhyDiscards, semconv.PhyTransmitErrors,
	semconv.NetdevOutOfBuffer, semconv.DeviceOutOfBuffer,

	semconv.PCIeErrors, semconv.PCIePathErrors, semconv.PCIeSignalErrors, semconv.PCIeOverflows, semconv.PCIeStallTime,
	semconv.ReporterErrors, semconv.ReporterRecoveries,
}

// neutralErrorMetrics repeat a driver's own counters under names that all vendors share.
var neutralErrorMetrics = []string{semconv.PortRetransmits, semconv.PortTimeouts, semconv.PortOutOfSequence, semconv.PortOutOfBuffer}

// errorWords matches the parts of a name that make a driver's counter an error. It also serves for the counters that
// no table here has yet. It passes over "deferred", "interrupt" and Omni-Path's "DcRcv".
var errorWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)err($|[^eu])|fail|drop|discard|timeout|retrans|retx|retry|retries|exceed|nak|rnr|crc($|[^v])|` +
		`dup|(^|_)oos|out_?of|invalid|inval_|mismatch|malformed|overrun|overflow|underrun`)
})

// otherErrors has the errors whose names have none of those words, in the form that [matches] takes.
const otherErrors = "roce_slow_restart* " + // mlx5 and bnxt_re
	"[sr]q_num_* num_cqovf " + // mlx4
	"res_* missing_resp " + // bnxt_re
	"ip[46]InTruncatedPkts ip[46]OutNoRoutes RTO Rcvd?Out?of?order?packets " + // irdma
	"*_cqe_flush *_outouf_seq " + // ionic
	"no_completion_cmds unresponsive_remote_events impaired_remote_conn_events " + // efa
	"reject_cnt connect_reset_cnt " + // erdma
	"ip[46]OutRsts " + // cxgb4
	"link_downed " + // rxe
	// The rest are Omni-Path's.
	"TxInvalLen* SwLinkDown* UnknownFrame XmitDscd* RcResend RdmaSeq Unaligned RcvHdrOvr* RxEbpCnt* RxTIDFullEr* RxTidFL* RxCtxEgrS* " +
	"RxL2TypeDisabled* Dc?xReplay DcMultLn DcReinitPeer DcSbe DcStsTx?be DRIVER_Egr*Full"

func isErrorCounter(name string) bool {
	return errorWords().MatchString(name) || matches(otherErrors, strings.TrimPrefix(name, "vport_"))
}

// driverCounter returns the driver's name for the counter that a series shows, or "" if it shows none.
func driverCounter(s *rates.Series) string {
	switch s.Name {
	case semconv.PortHardwareCounter, semconv.PortHardwareGauge, semconv.DeviceHardwareCounter, semconv.DeviceHardwareGauge, semconv.OwnerHardwareCounter:
		return s.Attribute(semconv.CounterNameKey)
	}
	if name, isMLX5 := strings.CutPrefix(s.Name, semconv.MLX5Prefix); isMLX5 {
		return name
	}
	return ""
}

// portMetric is a metric at one port.
type portMetric struct{ device, port, metric string }

func metricAt(s *rates.Series, metric string) portMetric {
	return portMetric{s.Attribute(semconv.DeviceNameKey), s.Attribute(semconv.PortNumberKey), metric}
}

func topErrors(table *rates.Table) []family.ErrorSeries {
	found, repeated := driverErrors(table)
	for _, name := range slices.Concat(neutralErrorMetrics, errorMetrics) {
		for _, s := range table.Named(name) {
			if repeated[metricAt(s, name)] || s.Attribute(semconv.FECResultKey) == "corrected" {
				continue
			}
			found = append(found, family.ErrorSeries{Series: s, Label: shortName(name) + family.Qualifier(s) + onMember(table, s)})
		}
	}
	return found
}

// driverErrors returns the errors among the drivers' own counters, and the vendor-neutral metrics that only repeat them.
// Such a counter has both names in its label, so that one event is shown once.
func driverErrors(table *rates.Table) (found []family.ErrorSeries, repeated map[portMetric]bool) {
	driverOf := map[string]*driver{}
	for _, s := range table.Named(semconv.DeviceInfo) {
		driverOf[s.Attribute(semconv.DeviceNameKey)] = driverNamed(s.Attribute(semconv.DriverKey))
	}
	repeated = map[portMetric]bool{}
	for _, s := range table.All() {
		name := driverCounter(s)
		if name == "" || !isErrorCounter(name) {
			continue
		}
		label := name
		for _, metric := range neutralErrorsFedBy(driverOf[s.Attribute(semconv.DeviceNameKey)], name) {
			if !strings.Contains(name, shortName(metric)) {
				label += "=" + shortName(metric)
			}
			if s.Name != semconv.OwnerHardwareCounter {
				repeated[metricAt(s, metric)] = true
			}
		}
		found = append(found, family.ErrorSeries{Series: s, Label: label})
	}
	return found, repeated
}

// neutralErrorsFedBy takes a nil driver for a device whose description is not read.
func neutralErrorsFedBy(d *driver, counter string) []string {
	if d == nil {
		return nil
	}
	var metrics []string
	for _, feed := range d.feeds {
		if slices.Contains(neutralErrorMetrics, feed.metricName) && slices.Contains(slices.Concat(feed.spellings...), counter) {
			metrics = append(metrics, feed.metricName)
		}
	}
	return metrics
}

// shortName makes "symbol_error" of rdma.port.symbol_error, and "device.pcie.errors" of rdma.device.pcie.errors.
func shortName(metric string) string {
	return strings.TrimPrefix(strings.TrimPrefix(metric, semconv.PortPrefix), "rdma.")
}

// onMember names a series' netdev if that is a member of a bond, since each member has a cable of its own.
func onMember(table *rates.Table, s *rates.Series) string {
	netdev := s.Attribute(semconv.InterfaceKey)
	if netdev == "" || len(table.Named(semconv.PortMemberUp).Like(s, semconv.DeviceNameKey, semconv.PortNumberKey)) == 0 {
		return ""
	}
	return "@" + netdev
}
