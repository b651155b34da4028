//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/test/guest"
)

var rdsOnly = instrument.WithFamilies("rds")

func TestRDSPeers(t *testing.T) {
	l := startLibrary(t, rdsOnly, instrument.WithRDSPeers(), instrument.WithUnsafeReads())
	four := guest.NewRDS(t, guest.AddressA, guest.AddressC, 0)
	six := guest.NewRDS(t, guest.Address6A, guest.Address6B, 0)
	before := l.points().Sum("rds.connection.count infiniband connected")
	four.Exchange(20, 64)
	six.Exchange(30, 64)
	four.Send(3, 64)
	six.Send(2, 64)
	l.until("rds.connection.queue.size receive", 5)
	l.want(lines("rds.connection.count infiniband connected -> %d", before+4), `
		rds.connection.count tcp connected -> 0
		rds.connection.up local.address=192.0.2.1 peer.address=192.0.2.3 tos=0 infiniband -> 1
		rds.connection.status local.address=2001:db8::1 connected -> 1
		rds.connection.messages local.address=192.0.2.1 peer.address=192.0.2.3 transmit -> 23
		rds.connection.messages local.address=192.0.2.3 receive -> 23
		rds.connection.messages local.address=192.0.2.3 transmit -> 0
		rds.connection.messages local.address=2001:db8::1 transmit -> 32
		rds.connection.queue.size local.address=192.0.2.3 receive -> 3
		rds.connection.queue.size local.address=2001:db8::2 receive -> 2
		rds.connection.queue.size local.address=2001:db8::2 send -> 0`)

	// Each type of service has a connection of its own. No host has the address 192.0.2.99, so messages to it stay in the queue.
	guest.NewRDS(t, guest.AddressA, guest.AddressC, 5).Exchange(4, 64)
	four.SendTo("192.0.2.99", 6)
	l.want(`
		rds.connection.messages local.address=192.0.2.1 tos=5 transmit -> 4
		rds.connection.up peer.address=192.0.2.99 -> 0
		rds.connection.queue.size peer.address=192.0.2.99 send -> 6`)
	l.log.Want(t)

	safe := startLibrary(t, rdsOnly, instrument.WithRDSPeers())
	safe.want("rds.connection.queue.size peer.address=192.0.2.99 send -> 6", "rds.connection.queue.size receive -> none")
	safe.log.Want(t)
	if report := guest.Sh(t, "otelrdma doctor --families rds --rds-peers --read-timeout 20s"); strings.Count(report, "receive queue: not read") != 1 {
		t.Errorf("doctor does not say once why the receive queue is missing:\n%s", report)
	}
}

func TestRDSWithACPUGoingOfflineAndBack(t *testing.T) {
	sockets := guest.NewRDS(t, guest.AddressA, guest.AddressB, 0)
	totals := startLibrary(t, rdsOnly, instrument.WithCountFromZero())
	perCPU := startLibrary(t, rdsOnly, instrument.WithCountFromZero(), instrument.WithEBPF(), instrument.WithPerCPU())
	send := func(cpu, count int) { guest.OnCPU(t, cpu, func() { sockets.Exchange(count, 10) }) }
	check := func(first, second int) {
		t.Helper()
		totals.want(lines("rds.send_queued -> %d", first+second))
		perCPU.want(lines("rds.send_queued number=0 -> %d", first), lines("rds.send_queued number=1 -> %d", second), lines("sum rds.send_queued -> %d", first+second))
	}
	send(0, 30)
	send(1, 70)
	check(30, 70)

	guest.Sh(t, "echo 0 >/sys/devices/system/cpu/cpu1/online")
	guest.Undo(t, "echo 1 >/sys/devices/system/cpu/cpu1/online")
	check(30, 70)
	send(0, 5)
	check(35, 70)
	guest.Sh(t, "echo 1 >/sys/devices/system/cpu/cpu1/online")
	check(35, 70)
	send(1, 1)
	check(35, 71)
	totals.log.Want(t)
	perCPU.log.Want(t)
}

func TestRDSPerCPUAddsUpToTheSocket(t *testing.T) {
	guest.NewRDS(t, guest.AddressA, guest.AddressB, 0).Exchange(50, 2000)
	host, err := readers.Open("/")
	guest.Must(t, err)
	defer host.Close()
	reader := rds.NewReader(host)
	// A connection that keeps trying to connect changes a counter now and then, so the two reads may need several attempts to agree.
	guest.Until(t, "every sum equals the socket's total", func() bool {
		totals, err := reader.Totals()
		guest.Must(t, err)
		counters, err := reader.PerCPU()
		guest.Must(t, err)
		if len(counters) != 80 || len(totals.Counters) != 80 {
			t.Fatalf("%d counters per CPU and %d totals, want 80", len(counters), len(totals.Counters))
		}
		sums := map[string]uint64{}
		for _, c := range counters {
			sums[c.Name] = c.PerCPU[0] + c.PerCPU[1]
		}
		for _, c := range totals.Counters {
			if sum, found := sums[c.Name]; !found || sum != c.Value {
				t.Logf("%s: %d per CPU, %d from the socket", c.Name, sum, c.Value)
				return false
			}
		}
		return sums["ib_tx_cq_event"] > 0
	})
}

func TestEBPFSaysWhatItLacks(t *testing.T) {
	guest.NewRDS(t, guest.AddressA, guest.AddressB, 0)
	guest.Sh(t, "modprobe rpcrdma")
	for _, c := range []struct{ before, family, says, stillThere string }{
		{"lab.test confine 65534 - -", "rds", "CAP_SYS_ADMIN", "rds.send_queued"},
		{"lab.test confine 65534 - -", "nfs", "CAP_SYS_ADMIN", "nfs.server.recv"},
		{`unshare -m sh -c 'umount /sys/kernel/tracing; exec "$@"' -`, "nfs", "mount -t tracefs", "nfs.server.recv"},
		{`unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; exec "$@"' -`, "rds", "no BTF", "rds.send_queued"},
	} {
		points, messages := show(t, c.before+" /bin/otelrdma show --ebpf --per-cpu --families "+c.family)
		points.One(t, c.stillThere)
		if strings.Count(messages, "\n") != 1 || !strings.Contains(messages, c.says) {
			t.Errorf("%s: want one message with %q, got:\n%s", c.before, c.says, messages)
		}
	}
}
