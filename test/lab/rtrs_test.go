//go:build lab

package lab

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

const (
	pathB = "ip:" + guest.AddressRTRS + "@ip:" + guest.AddressB
	pathC = "ip:" + guest.AddressRTRS + "@ip:" + guest.AddressC
	// rnbdHeader is the size of the header that RNBD sends with each request, which RTRS counts among the bytes.
	rnbdHeader = 32
)

func TestRTRS(t *testing.T) {
	paths := guest.RTRS(t, guest.AddressB)
	l := startLibrary(t, instrument.WithFamilies("rtrs"), instrument.WithCountFromZero())
	traffic := func(role string, writes, reads int) string {
		return lines(`
			rtrs.requests %[1]s s1 rxe0 number=1 write -> %[2]d
			rtrs.requests %[1]s read -> %[3]d
			rtrs.io %[1]s write -> %[4]d
			rtrs.io %[1]s read -> %[5]d`, role, writes, reads, writes*(4096+rnbdHeader), reads*(4096+rnbdHeader))
	}
	guest.Direct(t, guest.Disk, 100, 50, 4096)
	l.want(traffic("client", 100, 50), `
		rtrs.requests server write -> 100
		rtrs.requests server read -> 50
		rtrs.path.up `+pathB+` -> 1
		rtrs.inflight client -> 0
		rtrs.session.info min-inflight -> 1
		rtrs.reconnects success -> 0`)

	// A reconnect makes the server's directory for the path anew, and its totals must carry on.
	guest.Sh(t, "echo 1 >%s/%s/reconnect", paths, pathB)
	l.until("rtrs.reconnects success", 1)
	// The disk fails every request until it has been opened again over the new connection.
	guest.Until(t, "the disk is open", func() bool { return guest.Sh(t, "cat /sys/block/rnbd0/rnbd/state") == "open" })
	guest.Direct(t, guest.Disk, 10, 0, 4096)
	l.want("rtrs.requests client write -> 110", "rtrs.requests server write -> 110", "rtrs.reconnects failure -> 0")

	guest.Sh(t, "echo 1 >%s/%s/stats/reset_all", paths, pathB)
	guest.Direct(t, guest.Disk, 3, 0, 4096)
	// A reset is believed once the next reading agrees. That may be the other reader's, so these points are not checked.
	l.points()
	l.want("rtrs.requests client write -> 113", "rtrs.reconnects success -> 1")

	guest.Sh(t, "echo round-robin >%s/../mpath_policy", paths)
	l.want("rtrs.inflight -> none", "rtrs.session.info round-robin -> 1")
	guest.Until(t, "a heartbeat has come back", func() bool { return len(l.points().Select("rtrs.heartbeat.latency")) == 1 })
	guest.Sh(t, "echo 1 >%s/%s/disconnect", paths, pathB)
	l.until("rtrs.path.up", 0)
	guest.Sh(t, "echo 1 >%s/%s/reconnect", paths, pathB)
	l.until("rtrs.path.up", 1)
	l.log.Want(t)
}

func TestRTRSMigrationsPerCPU(t *testing.T) {
	paths := guest.RTRS(t, guest.AddressB)
	guest.Undo(t, "dmsetup resume --noudevsync disk")
	guest.Until(t, "a completion has come on another CPU than its request", func() bool {
		// The server holds a write from one CPU, and answers it on the other.
		guest.Sh(t, "dmsetup suspend --noudevsync --nolockfs disk")
		var writer sync.WaitGroup
		writer.Go(func() { guest.OnCPU(t, 0, func() { guest.Direct(t, guest.Disk, 1, 0, 4096) }) })
		guest.Sh(t, "sleep 0.1; taskset -c 1 dmsetup resume --noudevsync disk")
		writer.Wait()
		return strings.Trim(guest.Sh(t, "cat %s/%s/stats/cpu_migration_to", paths, pathB), "0 ") != ""
	})
	guest.Sh(t, "echo 1 >%s/%s/disconnect", paths, pathB) // Otherwise heartbeats would go on changing the counts.
	points := startLibrary(t, instrument.WithFamilies("rtrs"), instrument.WithPerCPU()).points()
	for _, direction := range []string{"from", "to"} {
		for cpu, count := range strings.Fields(guest.Sh(t, "cat %s/%s/stats/cpu_migration_%s", paths, pathB, direction)) {
			if got := points.Sum(lines("rtrs.cpu_migrations %s logical_number=%d", direction, cpu)); strconv.FormatInt(got, 10) != count {
				t.Errorf("%s CPU %d: %d, the kernel says %s", direction, cpu, got, count)
			}
		}
	}
}

func TestRTRSFailover(t *testing.T) {
	paths := guest.RTRS(t, guest.AddressB, guest.AddressC)
	l := startLibrary(t, instrument.WithFamilies("rtrs"), instrument.WithCountFromZero())
	// The server holds one write while the path that it came by is closed.
	guest.Sh(t, "echo 1 >%s/%s/disconnect; dmsetup suspend --noudevsync --nolockfs disk", paths, pathB)
	guest.Undo(t, "dmsetup resume --noudevsync disk")
	written := make(chan struct{})
	go func() {
		defer close(written)
		guest.Direct(t, guest.Disk, 1, 0, 4096)
	}()
	l.until("rtrs.inflight client "+pathC, 1)
	guest.Sh(t, "echo 1 >%[1]s/%[2]s/reconnect; echo 1 >%[1]s/%[3]s/disconnect; dmsetup resume --noudevsync disk", paths, pathB, pathC)
	select {
	case <-written:
	case <-time.After(time.Minute):
		t.Fatal("the write did not fail over")
	}
	l.want(
		"rtrs.failovers "+pathB+" -> 1", "rtrs.failovers "+pathC+" -> 0",
		"rtrs.requests client write "+pathB+" -> 1", "rtrs.requests client write "+pathC+" -> 1",
		"rtrs.path.up "+pathB+" -> 1", "rtrs.path.up "+pathC+" -> 0")
	l.log.Want(t)
}
