//go:build lab

package lab

import (
	"maps"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// These are the firmware commands that one read of each kind sends. They come from the driver's source: mad.c, counters.c
// and main.c of mlx5_ib, and en_stats.c of mlx5_core.
var (
	trafficFile      = guest.Commands{"QUERY_VPORT_COUNTER": 1}
	errorFile        = guest.Commands{"PPCNT": 1}
	hardwareCounters = guest.Commands{"QUERY_Q_COUNTER": 1, "PPCNT": 1, "QUERY_CONG_STATISTICS": 1}
	infiniBandState  = guest.Commands{"QUERY_HCA_VPORT_CONTEXT": 1, "PTYS": 1, "PMTU": 2, "PVLC": 1}
	roceState        = guest.Commands{"PTYS": 1, "QUERY_NIC_VPORT_CONTEXT": 1}
)

// temperatures returns the commands that read the sensors of the chip and the module, which Linux 6.1 does not have.
func temperatures() guest.Commands {
	if kernelSeries() == "6.1" {
		return nil
	}
	return guest.Commands{"MTMP": 2}
}

func times(count int, commands guest.Commands) guest.Commands {
	product := maps.Clone(commands)
	for name := range product {
		product[name] *= count
	}
	return product
}

func together(parts ...guest.Commands) guest.Commands {
	sum := guest.Commands{}
	for _, part := range parts {
		for name, count := range part {
			sum[name] += count
		}
	}
	return sum
}

// The steady counts are those of docs/performance.md. The first collection also reads what is read only every five minutes:
// each port's rate, which is a port query, the limits of the sensors, and IPoIB's statistics (34 commands). On RoCE it
// reads the netdev's speed (7), the names of its statistics once more (4), DCB (28) and FEC (4).
//
// The essential preset exports no temperatures. It reads them only then, and DCB too, for rdma.check.failing.
func TestFirmwareCommands(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand)
	roce := guest.AddPort(t, guest.RoCE)
	type counts struct{ infiniBand, roce int }
	sensors := temperatures().Total()
	first := func(infiniBand, roce int) counts { return counts{infiniBand + 2*sensors, roce + 2*sensors} }
	steady := func(infiniBand, roce int) counts { return counts{infiniBand + sensors, roce + sensors} }
	for name, c := range map[string]struct {
		option        instrument.Option
		first, steady counts
	}{
		"default":                  {nil, first(68, 114), steady(29, 69)},
		"without kept descriptors": {instrument.WithMaxOpenFiles(0), first(68, 114), steady(29, 69)},
		"without ethtool":          {instrument.WithoutFamilies("ethtool"), first(34, 35), steady(29, 26)},
		"essential":                {instrument.WithEssentialMetrics(), first(20, 49), counts{15, 12}},
		"one counter":              {instrument.WithMetrics("rdma.port.symbol_error"), counts{1, 1}, counts{1, 1}},
		"excluded":                 {instrument.WithoutDevices("mlx5_*"), counts{0, 0}, counts{0, 0}},
	} {
		l := startLibrary(t, c.option)
		for i, want := range []counts{c.first, c.steady, c.steady} {
			guest.WaitUntilQuiet(infiniBand, roce)
			l.collect(0)
			if got := (counts{infiniBand.Commands().Total(), roce.Commands().Total()}); got != want {
				t.Errorf("%s, collection %d: %+v commands, want %+v\nInfiniBand: %v\nRoCE: %v", name, i+1, got, want, infiniBand.Commands(), roce.Commands())
			}
		}
	}
}

func TestWhatTheCommandsAreFor(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand)
	roce := guest.AddPort(t, guest.RoCE)
	guest.WaitUntilQuiet(infiniBand, roce)
	l := startLibrary(t, instrument.WithoutFamilies("ethtool"))
	want := func(port *guest.Function, parts ...guest.Commands) {
		t.Helper()
		if diff := gocmp.Diff(together(parts...), port.Cost(func() { l.collect(0) })); diff != "" {
			t.Errorf("%s, -want +got:\n%s", port.Netdev(), diff)
		}
	}
	l.collect(0)
	counters := together(times(8, trafficFile), times(13, errorFile), hardwareCounters, temperatures())
	want(infiniBand, counters, infiniBandState)
	want(roce, counters, roceState)

	roce.EnableOptionalCounters("cc_rx_ce_pkts", "cc_rx_cnp_pkts")
	l.collect(0)
	want(roce, counters, roceState, guest.Commands{"QUERY_FLOW_COUNTER": 2})
}
