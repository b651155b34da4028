package rds_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

func peers(c *collect.Config) { c.RDSPeers = true }

func TestOldInfiniBandList(t *testing.T) {
	k := testkit.NewKernel()
	var counters string
	for i, name := range []string{
		"connect_raced", "listen_closed_stale", "tx_cq_call", "tx_cq_event", "tx_ring_full", "tx_throttle", "tx_sg_mapping_failure", "tx_stalled",
		"tx_credit_updates", "rx_cq_call", "rx_cq_event", "rx_ring_empty", "rx_refill_from_cq", "rx_refill_from_thread", "rx_alloc_limit",
		"rx_credit_updates", "ack_sent", "ack_send_failure", "ack_send_delayed", "ack_send_piggybacked", "ack_received", "rdma_mr_alloc",
		"rdma_mr_free", "rdma_mr_used", "rdma_mr_pool_flush", "rdma_mr_pool_wait", "rdma_mr_pool_depleted", "atomic_cswp", "atomic_fadd",
	} {
		counters += fmt.Sprintf("ib_%s %d ", name, i+1)
	}
	k.SetRDSCounters(counters + "s_ib_evt_handler_call 30 tcp_sndbuf_full 31 recv_bytes_freed_fromsock 32")
	testkit.NewCollector(t, k).Want("sum rds.ib.* -> 465", "rds.ib.tx_cq_call -> 3", "rds.ib.rdma_mr_used -> 24", "rds.ib.evt_handler_call -> 30",
		"rds.tcp.sndbuf_full -> 31", "rds.recv_bytes_freed_fromsock -> 32", "rds.other -> none", "rds.ib.tasklet_call -> none")
}

func TestOracle(t *testing.T) {
	k := testkit.NewKernel()
	k.SetRDSCounters("ib_rx_total_frags 9 send_hb_ping 4 page_allocs 5")
	testkit.NewCollector(t, k).Want("rds.ib.rx_total_frags -> 9")
	k.Write("proc/sys/kernel/osrelease", "5.15.0-200.el9uek.x86_64\n")
	const inError, tos = 8, 4
	k.SetRDSTable(10011, testkit.RDSConnection(1, 0, "2001:db8::1", "2001:db8::2", "infiniband", inError, tos, 0xff, 0xff))
	testkit.NewCollector(t, k, peers).Want("rds.ib.rx_total_frags -> none", "rds.other ib_rx_total_frags -> 9", "rds.send_hb_ping -> 4",
		"rds.other page_allocs -> 5", "rds.connection.count infiniband error -> 1", "rds.connection.up 2001:db8::2 tos=4 -> 0")
}

func TestConnections(t *testing.T) {
	const connected, sending, connecting = 4, 1, 2
	k := testkit.NewKernel()
	k.SetRDSCounters("send_queued 1")
	k.SetRDSTable(10001,
		testkit.RDSConnection(11, 6, "192.0.2.1", "192.0.2.2", "infiniband", connected|sending, 0),
		testkit.RDSConnection(3, 0, "192.0.2.1", "192.0.2.2", "infiniband", connecting, 2),
		testkit.RDSConnection(1, 0, "192.0.2.1", "192.0.2.3", "tcp", 0, 0))
	k.SetRDSTable(10011,
		testkit.RDSConnection(11, 6, "::ffff:192.0.2.1", "::ffff:192.0.2.2", "infiniband", connected),
		testkit.RDSConnection(5, 0, "2001:db8::1", "2001:db8::2", "infiniband", connected),
		testkit.RDSConnection(7, 0, "2001:db8::1", "2001:db8::2", "infiniband", connected))
	mapped := testkit.RDSMessage("::ffff:192.0.2.1", "::ffff:192.0.2.2", 2)
	k.SetRDSTable(10012, mapped, mapped)
	k.SetRDSTable(10005)
	k.SetRDSTable(10013, testkit.RDSMessage("2001:db8::1", "2001:db8::2", 0), testkit.RDSMessage("2001:db8::1", "2001:db8::2", 1))
	counts := `rds.connection.count infiniband connected -> 3
		rds.connection.count infiniband connecting -> 1
		rds.connection.count tcp down -> 1
		rds.connection.count tcp connected -> 0`
	testkit.NewCollector(t, k).Want(counts, "rds.connection.up -> none")
	testkit.NewCollector(t, k, peers).Want(counts, `
		rds.connection.messages 192.0.2.2 tos=0 transmit -> 10
		rds.connection.messages 192.0.2.2 tos=0 receive -> 5
		rds.connection.status tos=2 connecting -> 1
		rds.connection.queue.size tos=2 send -> 2
		rds.connection.queue.size 192.0.2.2 tos=0 send -> 0
		rds.connection.messages 2001:db8::2 transmit -> 10
		rds.connection.up 2001:db8::2 -> 1
		rds.connection.queue.size 2001:db8::2 retransmit -> 2`)

	// Without the IPv6 table, old kernels still name the addresses; newer ones do not.
	delete(k.Sockets.RDS, "10012")
	k.SetRDSTable(10003, testkit.RDSMessage("192.0.2.1", "192.0.2.2", 2))
	testkit.NewCollector(t, k, peers).Want("rds.connection.queue.size tos=2 send -> 1")
	k.SetRDSTable(10003, testkit.RDSMessage("0.0.0.0", "0.0.0.0", 2))
	testkit.NewCollector(t, k, peers).Want("rds.connection.queue.size -> none", "rds.connection.up tos=2 -> 0")

	k.Sockets.RDS.Set("10011", testkit.Value(host.Rows{Size: 7, Data: make([]byte, 14)}))
	c := testkit.NewCollector(t, k, peers)
	c.Want("rds.connection.count -> none", "rds.connection.up 192.0.2.3 -> 0", "rds.send_queued -> 1")
	c.Log.Want(t, "IPv6 connections: malformed")
}

func TestReceiveQueueNeedsUnsafeReads(t *testing.T) {
	const connected, receiveIPv4, receiveIPv6 = 4, 10005, 10014
	k := testkit.NewKernel()
	k.SetRDSCounters("send_queued 1")
	k.SetRDSTable(10001, testkit.RDSConnection(1, 1, "192.0.2.1", "192.0.2.2", "tcp", connected, 0))
	message := testkit.RDSMessage("::ffff:192.0.2.1", "::ffff:192.0.2.2", 0)
	k.SetRDSTable(10012, message)
	k.SetRDSTable(10013)
	k.SetRDSTable(receiveIPv6, message, message)
	const outgoing = "rds.connection.queue.size send -> 1\nrds.connection.queue.size retransmit -> 0"

	c := testkit.NewCollector(t, k, peers)
	c.Want(outgoing, "rds.connection.queue.size receive -> none", "reader.errors -> none")
	c.Log.Want(t)
	once := testkit.NewCollector(t, k, peers, func(c *collect.Config) { c.Explain = true })
	if !slices.ContainsFunc(doctor.Examine(t.Context(), once.Engine), func(f doctor.Finding) bool {
		return f.Verdict == doctor.Note && strings.Contains(f.Message, "receive queue") && strings.Contains(f.Remedy, "--unsafe-reads")
	}) {
		t.Error("doctor does not say why the receive queue is missing")
	}
	if k.Reads(fmt.Sprint("rds/", receiveIPv4))+k.Reads(fmt.Sprint("rds/", receiveIPv6)) > 0 {
		t.Error("the receive queue was read")
	}

	c = testkit.NewCollector(t, k, peers, func(c *collect.Config) { c.UnsafeReads = true })
	c.Want(outgoing, "rds.connection.queue.size receive -> 2")
	c.Log.Want(t)
}

func TestCPUHotplugAndReload(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k)
	for _, step := range []struct{ online, reload, raw, want string }{
		{"0-1", "", "100", "100"}, {"0", "", "30", "100"}, {"0", "", "35", "105"}, {"0-1", "", "105", "105"}, {"0-1", "rds_rdma", "200", "305"},
	} {
		k.Write("sys/devices/system/cpu/online", step.online)
		k.Remove("sys/module/" + step.reload)
		k.SetRDSCounters("ib_ack_sent " + step.raw)
		c.Want("rds.ib.ack_sent -> " + step.want)
	}
}

func TestPerCPU(t *testing.T) {
	k := testkit.NewKernel()
	k.SetRDSCounters("send_queued 7 conn_reset 0 recv_bytes_added_to_sock 3 send_ping 2")
	k.Sockets.EBPF.Set(recording.RDS, recording.Failure[[]bpf.Row](syscall.EPERM))
	c := testkit.NewCollector(t, k, testkit.Everything)
	c.Want("rds.send_queued -> 7")
	c.Log.Want(t, "eBPF for RDS")

	k.Sockets.EBPF.Set(recording.RDS, testkit.Value([]bpf.Row{
		{Name: "s_send_queued", PerCPU: []uint64{0, 0, 7}}, {Name: "s_conn_reset", PerCPU: []uint64{0, 0, 0}},
		{Name: "s_recv_bytes_added_to_socket", PerCPU: []uint64{3, 0, 0}},
	}))
	want := `rds.send_queued -> 2 points
		rds.send_queued number=2 -> 7
		rds.conn_reset number=0 -> 0
		rds.recv_bytes_added_to_sock number=0 -> 3
		rds.send_ping -> 2`
	c.Want(want)
	k.Sockets.EBPF.Set(recording.RDS, recording.Failure[[]bpf.Row](syscall.EIO))
	c.Want("rds.send_queued -> 2 points", "sum rds.send_queued -> 7")
}

func TestOneOfTwoConnectionsOfASeriesCloses(t *testing.T) {
	for _, remaining := range []uint64{1000, 500, 10} {
		k := testkit.NewKernel()
		k.SetRDSCounters("send_queued 0")
		connection := func(sent uint64) []byte {
			return testkit.RDSConnection(sent+1, 1, "2001:db8::1", "2001:db8::2", "infiniband", 4)
		}
		const connections6 = 10011
		k.SetRDSTable(connections6, connection(remaining), connection(1500-remaining))
		c := testkit.NewCollector(t, k, peers)
		c.Want("rds.connection.messages transmit -> 1500")

		k.SetRDSTable(connections6, connection(remaining))
		c.WantConfirmed("rds.connection.messages transmit -> 1500")
		k.SetRDSTable(connections6, connection(remaining+3))
		c.Want("rds.connection.messages transmit -> 1503")
	}
}

func TestTotalsDoNotWaitForEBPF(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.SetRDSCounters("send_queued 7")
		k.Sockets.EBPF.Set(recording.RDS, testkit.Value([]bpf.Row{{Name: "s_send_queued", PerCPU: []uint64{3, 4}}}))
		finishLoading := k.Hang(t, "ebpf/rds")
		c := testkit.NewCollector(t, k, testkit.Everything)
		c.Want("rds.send_queued -> 7")
		c.Log.Want(t, "loading of its eBPF programs")

		finishLoading()
		synctest.Wait()
		c.Want("rds.send_queued number=0 -> 3", "rds.send_queued number=1 -> 4", "sum rds.send_queued -> 7", "reader.up rds -> 1")
	})
}

func TestTotalsReturnWhenProgramsCanNoLongerBeLoaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.SetRDSCounters("send_queued 7")
		k.Remove("sys/module/rds_tcp")
		k.Sockets.EBPF.Set(recording.RDS, testkit.Value([]bpf.Row{{Name: "s_send_queued", PerCPU: []uint64{3, 4}}}))
		c := testkit.NewCollector(t, k, testkit.Everything)
		c.Want("rds.send_queued -> 2 points")

		// Another module needs another program, which never comes.
		k.SetRDSCounters("send_queued 9")
		k.Hang(t, "ebpf/rds")
		c.Want("sum rds.send_queued -> 7")
		time.Sleep(5 * time.Minute)
		c.Want("rds.send_queued -> 9")
	})
}

func TestSharedSeriesStaysOneThroughAFailedRead(t *testing.T) {
	k := testkit.NewKernel()
	k.SetRDSCounters("send_queued 0")
	connection := func(sent uint64) []byte {
		return testkit.RDSConnection(sent+1, 1, "2001:db8::1", "2001:db8::2", "infiniband", 4)
	}
	k.SetRDSTable(10001, testkit.RDSConnection(1, 1, "192.0.2.1", "192.0.2.2", "tcp", 4, 0))
	k.SetRDSTable(10011, connection(1000), connection(500))
	c := testkit.NewCollector(t, k, peers)
	c.Points()
	k.Fail("rds/10011", syscall.ENOMEM)
	c.Points()
	k.Hook("rds/10011", nil)
	k.SetRDSTable(10011, connection(1000))
	c.WantConfirmed("rds.connection.messages 2001:db8::2 transmit -> 1500")
}
