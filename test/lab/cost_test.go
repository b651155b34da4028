//go:build lab

package lab

import (
	"maps"
	"testing"
	"time"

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
// reads the netdev's speed (7), the names of its statistics once more (4), DCB (28) and FEC (4). It also asks for the state
// of a RoCE port, twice, which later follows from the netdev. With a slow interval it asks twice on InfiniBand too.
//
// The essential preset exports no temperatures. It reads them only then, and DCB too, for rdma.check.failing.
func TestFirmwareCommands(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand)
	roce := guest.AddPort(t, guest.RoCE)
	type counts struct{ infiniBand, roce int }
	sensors := temperatures().Total()
	first := func(infiniBand, roce int) counts { return counts{infiniBand + 2*sensors, roce + 2*sensors} }
	steady := func(infiniBand, roce int) counts { return counts{infiniBand + sensors, roce + sensors} }
	type options = []instrument.Option
	slow := instrument.WithSlowInterval(time.Hour)
	traffic := 0
	for name, c := range map[string]struct {
		options       options
		first, steady counts
	}{
		"default":                  {nil, first(66, 114), steady(27, 65)},
		"without kept descriptors": {options{instrument.WithMaxOpenFiles(0)}, first(66, 114), steady(27, 65)},
		"without ethtool":          {options{instrument.WithoutFamilies("ethtool")}, first(32, 35), steady(27, 22)},
		"between slow rounds":      {options{slow}, first(71, 114), counts{9, 7}},
		"essential":                {options{instrument.WithEssentialMetrics()}, first(20, 51), counts{15, 10}},
		"essential and slow":       {options{instrument.WithEssentialMetrics(), slow}, first(25, 51), counts{7, 5}},
		"one counter":              {options{instrument.WithMetrics("rdma.port.symbol_error")}, counts{1, 1}, counts{1, 1}},
		"excluded":                 {options{instrument.WithoutDevices("mlx5_*")}, counts{0, 0}, counts{0, 0}},
	} {
		l := startLibrary(t, c.options...)
		for i, want := range []counts{c.first, c.steady, c.steady} {
			// The ports are busy, which must cost nothing more.
			traffic += 4096
			for _, port := range []*guest.Function{infiniBand, roce} {
				port.Set("vport.received_ib_unicast.octets=%[1]d vport.received_ib_unicast.packets=%[1]d q1.rx_write_requests=%[1]d prio0.rx_octets=%[1]d", traffic)
			}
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
	counters := together(times(6, trafficFile), times(13, errorFile), hardwareCounters, temperatures())
	want(infiniBand, counters, infiniBandState)
	want(roce, counters)

	roce.EnableOptionalCounters("cc_rx_ce_pkts", "cc_rx_cnp_pkts")
	l.collect(0)
	want(roce, counters, guest.Commands{"QUERY_FLOW_COUNTER": 2})
}
