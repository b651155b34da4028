//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// writeOverSoftRoCE waits 17 s for an acknowledgement: within the default of 67 ms, an emulated CPU may not have run, and packets are sent again.
func writeOverSoftRoCE(t *testing.T) {
	guest.Sh(t, `ib_write_bw -d rxe0 -x 1 -F -n 100 -s 4096 -u 22 >/dev/null & server=$!
		until ib_write_bw -d rxe0 -x 1 -F -n 100 -s 4096 -u 22 %s >/dev/null 2>&1; do kill -0 $server; sleep 0.2; done
		wait $server`, guest.AddressA)
}

func TestKnownTrafficArrivesOverOTLP(t *testing.T) {
	guest.SoftRoCE(t)
	rds := guest.NewRDS(t, guest.AddressA, guest.AddressB, 0)
	hca := guest.LoadHCA(t, 1)
	hca.Set(0, "port_xmit_data 1000 symbol_error 40 out_of_buffer 4294967290 np_cnp_sent 5000000000")
	rds.Exchange(7, 100) // before the start, so in the totals but in no delta
	const sentSoFar = 7

	cumulative := startAgent(t, "otelrdma run")
	delta := startAgent(t, "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta otelrdma run")
	cumulative.next()
	delta.next()
	statistic := func(name string) int64 { return guest.After(t, guest.Sh(t, "rdma statistic show link rxe0/1"), name) }
	sentBefore := statistic("sent_pkts")

	writeOverSoftRoCE(t)
	// 100 writes of four packets, and an acknowledgement for each.
	if sent := statistic("sent_pkts") - sentBefore; sent != 500 {
		t.Errorf("rdma statistic saw %d packets, not 500", sent)
	}
	hca.Set(0, "port_xmit_data 1250 symbol_error 0 out_of_buffer 4294967300 np_cnp_sent 5000000001") // a clear and a wrap
	cumulative.fresh()
	delta.fresh()
	rds.Exchange(100, 1000)
	last := int64(-1)
	guest.Until(t, "the last acknowledgement has been sent", func() bool {
		before := last
		last = statistic("sent_pkts")
		return last == before
	})
	hca.Set(0, "symbol_error 3")

	// What came after the last interval arrives with the export on SIGTERM.
	cumulative.stop().Want(t, lines(`
		port.packets rxe0 transmit -> %d
		port.packets rxe0 receive -> %d
		port.hw_counter rxe0 rdma_recvs -> %d
		port.io rxe0 -> none
		port.up rxe0 -> 1
		device.info rxe0 rdma_rxe -> 1
		rds.send_queued -> %d
		rds.recv_delivered -> %[4]d
		rds.copy_from_user -> 100700
		port.io mlx5_0 transmit -> 5000
		port.symbol_error -> 43
		mlx5.out_of_buffer -> 4294967300
		mlx5.np_cnp_sent -> 5000000001
		port.speed mlx5_0 -> 25000000000`,
		statistic("sent_pkts"), statistic("rcvd_pkts"), statistic("rdma_recvs"), sentSoFar+100))

	delta.stop()
	var deltas testkit.Points
	for _, export := range delta.Exports() {
		if !export.Delta && len(export.Points) > 0 {
			t.Fatalf("an export is cumulative:\n%s", testkit.Points(export.Points))
		}
		deltas = append(deltas, export.Points...)
	}
	deltas.Want(t, lines(`
		sum port.packets rxe0 transmit -> %d
		sum rds.send_queued -> 100
		sum rds.copy_to_user -> 100000
		sum port.io mlx5_0 transmit -> 1000
		sum port.symbol_error -> 3
		sum mlx5.out_of_buffer -> 10
		sum mlx5.np_cnp_sent -> 1`, statistic("sent_pkts")-sentBefore))
	for _, p := range deltas {
		if p.Kind == semconv.Counter && p.Float < 0 {
			t.Errorf("%s has a delta of %s", p.Series(), p.Value())
		}
	}
}

func TestEveryCounterOfTheKernelHasAMetric(t *testing.T) {
	rds := guest.NewRDS(t, guest.AddressA, guest.AddressB, 0)
	rds.Exchange(1, 1)
	hca := guest.LoadHCA(t, 1)
	guest.Sh(t, "/deploy/systemd/enable-optional-counters")
	words := strings.Fields(guest.Sh(t, "rdma statistic show link mlx5_0/1"))[2:]
	var want []string
	for i := 0; i < len(words); i += 2 {
		hca.Do("set 0 1 %s %d", words[i], 1000+i)
		want = append(want, lines("mlx5.%s -> %d", words[i], 1000+i))
	}
	if len(want) != 38 {
		t.Errorf("rdma statistic lists %d counters, not 31 and 7 optional ones", len(want))
	}
	for i, name := range strings.Fields(guest.Sh(t, "ls /sys/class/infiniband/mlx5_0/ports/1/counters | grep -v -e _data -e 'port_.*_packets'")) {
		hca.Do("set 0 1 %s %d", name, i%14+1)
		want = append(want, lines("port.%s mlx5_0 -> %d", strings.ToLower(strings.TrimPrefix(name, "port_")), i%14+1))
	}
	points := startLibrary(t).want(append(want, "port.hw_gauge -> none", "port.hw_counter mlx5_0 -> none", "rds.other -> none", "sum port.counter.enabled -> 7")...)
	if count := len(points.Select("rds.*")) - len(points.Select("rds.connection.*")); count != 36+39+5 {
		t.Errorf("%d RDS counters, want 80", count)
	}
	resources := guest.Sh(t, "rdma resource show rxe0")
	for _, kind := range []string{"qp", "cq", "pd", "mr", "cm_id"} {
		points.Want(t, lines("device.resource.count rxe0 %s -> %d", kind, guest.After(t, resources, kind)))
	}
}
