//go:build lab

package lab

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// block is the size of each read and write, in bytes.
const block = 64 << 10

// traced returns how many events the kernel's own tracer has seen, by name and CPU, and the sum of the RDMA Read latencies.
func traced(t *testing.T) (counts map[string][2]int64, microseconds int64) {
	content, err := os.ReadFile("/sys/kernel/tracing/trace")
	guest.Must(t, err)
	counts = map[string][2]int64{}
	for _, match := range regexp.MustCompile(`\[00([01])\].* svcrdma_(\w+): (?:.*latency-us=(\d+))?`).FindAllStringSubmatch(string(content), -1) {
		perCPU := counts[match[2]]
		perCPU[match[1][0]-'0']++
		counts[match[2]] = perCPU
		latency, _ := strconv.ParseInt(match[3], 10, 64)
		microseconds += latency
	}
	return counts, microseconds
}

func TestNFSServer(t *testing.T) {
	guest.SoftRoCE(t)
	guest.Sh(t, `modprobe rpcrdma; cd /sys/kernel/tracing; echo >trace
		for event in events/rpcrdma/svcrdma_wc_*; do echo 1 >$event/enable; done`)
	guest.Undo(t, "echo 0 >/sys/kernel/tracing/events/rpcrdma/enable")
	l := startLibrary(t, instrument.WithFamilies("nfs"), instrument.WithEBPF(), instrument.WithPerCPU(), instrument.WithCountFromZero())
	segments := func() int64 {
		return guest.After(t, guest.Sh(t, "echo is $(cat /proc/sys/sunrpc/svc_rdma/rdma_stat_write)"), "is")
	}
	before := segments()
	guest.NFS(t, "/mnt/a", "")
	guest.Direct(t, "/mnt/a/file", 20, 30, block)

	// A client's write is the server's RDMA Read.
	points := l.want(lines(`
		sum nfs.server.completions read success -> 20
		sum nfs.server.io read -> %d
		sum nfs.server.chunks read -> 20
		sum nfs.server.chunks write -> 30
		nfs.server.read -> 20
		sum nfs.server.read.duration.samples -> 20
		sum nfs.server.completions error -> 0
		sum nfs.server.sq_full -> 0`, 20*block))
	points.Want(t, lines("nfs.server.write -> %d", segments()-before))
	if strings.HasPrefix(guest.Sh(t, "uname -r"), "6.1.") {
		// In Linux 6.1 the RDMA Writes that carry replies count as writes too.
		points.Want(t, lines("sum nfs.server.completions write success -> %d", 30+points.Sum("nfs.server.chunks reply")))
	} else {
		points.Want(t, "nfs.server.completions write success -> none")
	}

	// The connection's posted receives are flushed when it is torn down.
	guest.Sh(t, "umount /mnt/a")
	guest.Until(t, "the tracer and we have seen the same flushes", func() bool {
		counts, _ := traced(t)
		flushes := counts["wc_recv_flush"][0] + counts["wc_recv_flush"][1]
		return flushes > 0 && l.points().Sum("nfs.server.completions receive flush") == flushes && guest.Sh(t, "rdma resource show qp | grep -c rpcrdma || true") == "0"
	})
	points = l.points()
	counts, microseconds := traced(t)
	for event, query := range map[string]string{"wc_read": "read success", "wc_recv": "receive success", "wc_send": "send success", "wc_recv_flush": "receive flush"} {
		for cpu, count := range counts[event] {
			if got := points.Sum(lines("nfs.server.completions %s logical_number=%d", query, cpu)); got != count {
				t.Errorf("%s on CPU %d: %d, the tracer saw %d", query, cpu, got, count)
			}
		}
	}
	points.Want(t, lines("nfs.server.recv -> %d", counts["wc_recv"][0]+counts["wc_recv"][1]))
	// The tracer and our program each read the clock, one just after the other.
	histogram := points.One(t, "nfs.server.read.duration number=0")
	for _, other := range points.Select("nfs.server.read.duration number=1") {
		for bucket, count := range other.Counts {
			histogram.Counts[bucket] += count
		}
		histogram.Float += other.Float
	}
	if ratio := histogram.Float * 1e6 / float64(microseconds); histogram.Samples() != 20 || ratio < 0.5 || ratio > 2 {
		t.Errorf("%d latencies add up to %g s; the tracer's to %d µs", histogram.Samples(), histogram.Float, microseconds)
	}
	// The buckets' bounds give the least and the most that the latencies can add up to.
	var least, most float64
	for bucket, count := range histogram.Counts[1 : len(histogram.Counts)-1] {
		least += float64(count) * histogram.Bounds[bucket]
		most += float64(count) * histogram.Bounds[bucket+1]
	}
	if histogram.Float <= least || histogram.Float > most {
		t.Errorf("the sum %g is not between the buckets' %g and %g", histogram.Float, least, most)
	}
	l.log.Want(t)
}

func TestNFSServerWithABrokenConnection(t *testing.T) {
	guest.NFS(t, "/mnt/a", "")
	l := startLibrary(t, instrument.WithFamilies("nfs"), instrument.WithEBPF(), instrument.WithCountFromZero())
	guest.Sh(t, "cd /sys/kernel/tracing; echo >trace; echo 1 >events/rpcrdma/svcrdma_wc_recv_flush/enable")
	guest.Undo(t, "echo 0 >/sys/kernel/tracing/events/rpcrdma/enable")
	guest.Direct(t, "/mnt/a/file", 2, 0, block)
	// Stopping the server breaks the connection under the mount, which then makes a new one.
	guest.Sh(t, "rpc.nfsd 0; rpc.nfsd -N 3 --rdma=20049 4; echo Y >/proc/fs/nfsd/v4_end_grace")
	guest.Direct(t, "/mnt/a/file", 3, 0, block)
	counts, _ := traced(t)
	flushes := counts["wc_recv_flush"][0] + counts["wc_recv_flush"][1]
	points := l.want(lines("nfs.server.completions receive flush -> %d", flushes))
	if flushes == 0 || points.Sum("nfs.client.connect_count") == 0 || points.Sum("nfs.server.completions read success") < 5 {
		t.Errorf("the connection did not break and come back:\n%s", points)
	}
}

func TestNFSClientCountsASharedTransportOnce(t *testing.T) {
	guest.NFS(t, "/mnt/a", "nconnect=2")
	guest.NFS(t, "/mnt/b", "nconnect=2,nosharecache")
	guest.Direct(t, "/mnt/a/file", 6, 0, block)
	l := startLibrary(t, instrument.WithFamilies("nfs"), instrument.WithCountFromZero())
	guest.Direct(t, "/mnt/a/file", 7, 4, block)
	guest.Direct(t, "/mnt/b/file", 3, 5, block)
	// Each mount prints every transport. Linux 6.1 has no nconnect for RDMA.
	printed := guest.After(t, guest.Sh(t, "echo is $(grep -c 'xprt:.rdma' /proc/self/mountstats)"), "is")
	l.want(lines("nfs.client.transport.count 192.0.2.2 -> %d", printed/2), `
		nfs.client.read_chunk_count -> 10
		nfs.client.write_chunk_count -> 9`)
	l.points().One(t, "nfs.client.outstanding 192.0.2.2")

	// A container that lacks the mounts sees the host's mounts if it is given the host's root.
	container := `unshare -m -p -f sh -ec 'mkdir -p /host/sys /host/proc; mount --rbind /sys /host/sys; mount --rbind /proc /host/proc
		mount -t proc proc /proc; umount /mnt/a /mnt/b; otelrdma show --families nfs %s'`
	inside, _ := show(t, lines(container, ""))
	inside.Want(t, "nfs.client.* -> none")
	host, _ := show(t, lines(container, "--root /host"))
	host.Want(t, "nfs.client.read_chunk_count -> 16")
	l.log.Want(t)
}

// startCalls starts processes that each make one call to the server, and returns a function that waits for their end.
func startCalls(t *testing.T, count int) (wait func()) {
	var callers []*exec.Cmd
	for range count {
		caller := exec.Command("/bin/busybox", "stat", "-f", "/mnt/a")
		guest.Must(t, caller.Start())
		callers = append(callers, caller)
	}
	return func() {
		for _, caller := range callers {
			guest.Must(t, caller.Wait())
		}
	}
}

func TestNFSClientWhoseServerStopsAnswering(t *testing.T) {
	guest.NFS(t, "/mnt/a", "")
	guest.Direct(t, "/mnt/a/file", 1, 0, block)
	l := startLibrary(t, instrument.WithFamilies("nfs"))
	// The client also makes calls of its own, such as those that renew its lease.
	awaitAtLeast := func(calls int64) (sends, recvs int64) {
		guest.Until(t, lines("%d calls wait", calls), func() bool { return l.points().Sum("nfs.client.outstanding 192.0.2.2") >= calls })
		points := l.points()
		return points.Sum("nfs.client.sends"), points.Sum("nfs.client.recvs")
	}
	awaitNone := func() {
		guest.Until(t, "no call waits", func() bool {
			points := l.points()
			return len(points.Select("nfs.client.outstanding 192.0.2.2")) == 1 && points.Sum("nfs.client.outstanding") == 0
		})
	}
	awaitNone()

	// The server keeps the connection, but must ask mountd about the export before it answers.
	guest.Undo(t, "kill -CONT $(pidof rpc.mountd)")
	guest.Sh(t, "kill -STOP $(pidof rpc.mountd); exportfs -f")
	wait := startCalls(t, 2)
	awaitAtLeast(2)
	guest.Sh(t, "kill -CONT $(pidof rpc.mountd)")
	wait()
	awaitNone()

	// The server goes while the mount is idle. Nothing more is sent, so no counter shows the calls that follow.
	guest.Sh(t, "rpc.nfsd 0")
	guest.Until(t, "the connection is lost", func() bool {
		return !strings.Contains(guest.Sh(t, "cat /sys/kernel/sunrpc/xprt-switches/*/*-rdma/xprt_state 2>&1 || true"), "CONNECTED")
	})
	sendsBefore, recvsBefore := awaitAtLeast(0)
	wait = startCalls(t, 3)
	if sends, recvs := awaitAtLeast(3); sends != sendsBefore || recvs != recvsBefore {
		t.Errorf("without a connection, sends went from %d to %d and recvs from %d to %d", sendsBefore, sends, recvsBefore, recvs)
	}
	guest.Sh(t, "rpc.nfsd -N 3 --rdma=20049 4; echo Y >/proc/fs/nfsd/v4_end_grace")
	wait()
	awaitNone()
	if recvs := l.points().Sum("nfs.client.recvs"); recvs < recvsBefore+3 {
		t.Errorf("three calls have ended, and recvs went from %d to %d", recvsBefore, recvs)
	}
	l.log.Want(t)
}
