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

// The steady counts are those of docs/performance.md. The first collection also reads each port's rate, which is a port
// query, and on RoCE the netdev's speed (7 commands) and the names of its statistics once more (4).
func TestFirmwareCommands(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand)
	roce := guest.AddPort(t, guest.RoCE)
	type counts struct{ infiniBand, roce int }
	for name, c := range map[string]struct {
		option        instrument.Option
		first, steady counts
	}{
		"default":                  {nil, counts{34, 82}, counts{29, 69}},
		"without kept descriptors": {instrument.WithMaxOpenFiles(0), counts{34, 82}, counts{29, 69}},
		"without ethtool":          {instrument.WithoutFamilies("ethtool"), counts{34, 35}, counts{29, 26}},
		"essential":                {instrument.WithEssentialMetrics(), counts{20, 21}, counts{15, 12}},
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
	counters := together(times(8, trafficFile), times(13, errorFile), hardwareCounters)
	want(infiniBand, counters, infiniBandState)
	want(roce, counters, roceState)

	roce.EnableOptionalCounters("cc_rx_ce_pkts", "cc_rx_cnp_pkts")
	l.collect(0)
	want(roce, counters, roceState, guest.Commands{"QUERY_FLOW_COUNTER": 2})
}
