package nfs_test

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const (
	serverDir  = "proc/sys/sunrpc/svc_rdma"
	mountstats = "proc/self/mountstats"
)

func server() *testkit.Kernel {
	k := testkit.NewKernel()
	k.Put(serverDir, "rdma_stat_recv 999999", "rdma_stat_read 3", "rdma_stat_write 2", "rdma_stat_sq_starve 1", "rdma_stat_rq_poll 0")
	return k
}

func TestCounterPastAMillion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := server()
		c := testkit.NewCollector(t, k)
		c.Want("nfs.server.* -> 4 points")
		k.Fail(serverDir+"/rdma_stat_recv", syscall.EFAULT)
		k.Put(serverDir, "rdma_stat_read 4")
		c.Want("nfs.server.recv -> 999999", "nfs.server.read -> 4")
		time.Sleep(6 * time.Minute)
		c.Want("nfs.server.recv -> none", "nfs.server.read -> 4", "reader.up nfs -> 1")
		c.Log.Want(t, "1,000,000")
	})
}

func TestOracleKernelIsLeftAlone(t *testing.T) {
	k := server()
	k.Write("proc/sys/kernel/osrelease", "5.4.17-2102.203.6.el8uek.x86_64\n")
	c := testkit.NewCollector(t, k)
	c.Want("nfs.* -> none")
	if k.Reads("rdma_stat") > 0 {
		t.Error("the files were read")
	}
	c.Log.Want(t, "unsafe reads")
	testkit.NewCollector(t, k, func(c *collect.Config) { c.UnsafeReads = true }).Want("nfs.server.read -> 3")
}

func TestTrace(t *testing.T) {
	k := server()
	rows := []bpf.Row{
		{Name: "completions/read", PerCPU: []uint64{5, 0}},
		{Name: "completions/write", PerCPU: []uint64{0, 0}},
		{Name: bpf.QueueFull, PerCPU: []uint64{0, 0}},
	}
	k.Sockets.EBPF.Set(recording.Server, testkit.Value(rows))
	testkit.NewCollector(t, k).Want("nfs.server.completions -> none")
	c := testkit.NewCollector(t, k, testkit.FromZero, func(c *collect.Config) { c.EBPF = true })
	c.Want("nfs.server.completions read success -> 0", "nfs.server.completions write success -> none", "nfs.server.completions write error -> 0",
		"nfs.server.errors -> none", "nfs.server.io -> none", "nfs.server.read.duration* -> none")

	rows[1].PerCPU = []uint64{1, 1}
	k.Sockets.EBPF.Set(recording.Server, testkit.Value(append(rows,
		bpf.Row{Name: "completions/read", Index: 5, PerCPU: []uint64{0, 7}},
		bpf.Row{Name: "completions/read", Index: 10, PerCPU: []uint64{1, 2}},
		bpf.Row{Name: "completions/read", Index: 12, PerCPU: []uint64{4, 0}})))
	c.Want("nfs.server.completions write success -> 2", "nfs.server.completions read flush -> 7", "nfs.server.completions read error -> 7",
		"nfs.server.errors read rem_access_err -> 3", "nfs.server.errors retry_exc_err -> 4")
}

func TestClient(t *testing.T) {
	mount := testkit.Mount
	for name, c := range map[string]struct{ stats, mounts, want string }{
		"nconnect": {stats: mount("a:/x", "/x", "vers=3", 100, 100, 50), want: `
			nfs.client.sends a -> 250
			nfs.client.transport.count -> 3
			nfs.client.connect_time -> 4
			nfs.client.idle_time -> 7
			nfs.client.total_rdma_reply -> 45
			nfs.client.empty_sendctx_q -> 78`},
		"one export twice":         {stats: mount("a:/x", "/x", "vers=3", 100, 7) + mount("a:/x", "/y", "vers=3", 100, 7), want: "nfs.client.sends -> 107"},
		"and traffic in between":   {stats: mount("a:/x", "/x", "vers=3", 100) + mount("a:/y", "/y", "vers=3", 103), want: "nfs.client.sends -> 100"},
		"two versions":             {stats: mount("a:/x", "/x", "vers=3", 100) + mount("a:/x", "/y", "vers=4.2", 100), want: "nfs.client.sends -> 200"},
		"one name, two transports": {stats: mount("a:/x", "/x", "vers=3", 100) + mount("a:/x", "/y", "vers=3", 900), want: "nfs.client.sends -> 1000"},
		"one point, two servers": {
			stats: mount("a:/x", "/x", "vers=3", 1) + mount("[2001:db8::1]:/x", "/x", "vers=3", 2), want: "nfs.client.sends a -> 1\nnfs.client.sends 2001:db8::1 -> 2",
		},
		"one name, two addresses": {
			stats:  mount("a:/x", "/x", "vers=3", 100) + mount("a:/x", "/y", "vers=3", 100),
			mounts: "a:/x /x nfs proto=rdma,addr=192.0.2.1 0 0\na:/x /y nfs proto=rdma,addr=192.0.2.2 0 0\n", want: "nfs.client.sends -> 200",
		},
		"two names, one address": {
			stats:  mount("a:/x", "/x", "vers=3", 10) + mount("b:/x", "/y", "vers=3", 90),
			mounts: "a:/x /x nfs proto=rdma,addr=192.0.2.1 0 0\nb:/x /y nfs proto=rdma,addr=192.0.2.1 0 0\n", want: "nfs.client.sends -> 10",
		},
		"short and long lines": {
			stats: mount("a:/x", "/x", "vers=3") + "xprt: rdma 0 0 1 0 0 5 5 0 0 0 1\nxprt: rdma" + strings.Repeat(" 1", 40),
			want:  "nfs.client.sends -> 6\nnfs.client.read_chunk_count -> 2\nnfs.client.mrs_allocated -> 1",
		},
		"a garbled line": {
			stats: strings.Replace(mount("a:/x", "/x", "vers=3", 111, 7), "111", "1?1", 1) + mount("b:/x", "/y", "vers=3", 2),
			want:  "nfs.client.sends a -> 7\nnfs.client.sends b -> 2\nreader.errors malformed -> 1",
		},
		"a garbled heading": {
			stats: mount("a:/x", "/x", "vers=3", 1) + strings.Replace(mount("b:/x", "/y", "vers=3", 20), "device", "junk", 1), want: "nfs.client.sends -> 1",
		},
		"TCP": {stats: "device a:/x mounted on /rdma with fstype nfs\n\txprt:\ttcp 1 1 1 0 0 5 5 0 0 0 1 1 1\n", want: "nfs.* -> none\nreader.* -> none"},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.Write(mountstats, c.stats)
			if c.mounts != "" {
				k.Write("proc/self/mounts", c.mounts)
			}
			testkit.NewCollector(t, k).Want(c.want)
		})
	}
}

func TestMountsComeAndGo(t *testing.T) {
	k := testkit.NewKernel()
	mount := testkit.Mount
	c := testkit.NewCollector(t, k)
	for _, step := range [][2]string{
		{mount("a:/x", "/x", "vers=3", 100), "100"},
		{mount("a:/x", "/x", "vers=3", 110) + mount("a:/y", "/y", "vers=3", 110), "110"},
		{mount("a:/y", "/y", "vers=3", 120) + mount("a:/z", "/z", "vers=4.1", 5), "125"},
		{mount("a:/z", "/z", "vers=4.1", 6), "126"},
		{mount("a:/z", "/z", "vers=4.1", 2), "126"},
		{mount("a:/z", "/z", "vers=4.1", 2), "128"},
		{"", "none"},
	} {
		k.Write(mountstats, step[0])
		c.Want("nfs.client.sends -> " + step[1])
	}
}

func TestCapture(t *testing.T) {
	testkit.NewCollector(t, nil, func(c *collect.Config) { c.Root = testkit.Capture(t, "procfs-mountstats-rdma") }).
		Want("nfs.client.transport.count -> 16", "nfs.client.connect_count -> 175008", "nfs.client.bad_xids -> 694", "nfs.client.connect_time -> 202")
}

func TestMountTableOutOfStep(t *testing.T) {
	k := testkit.NewKernel()
	const first, second = "a:/x /x nfs proto=rdma,addr=192.0.2.1 0 0\n", "a:/x /y nfs proto=rdma,addr=192.0.2.1 0 0\n"
	k.Write(mountstats, testkit.Mount("a:/x", "/x", "vers=3", 1000)+testkit.Mount("a:/x", "/y", "vers=3", 1000))
	c := testkit.NewCollector(t, k)
	for _, step := range []func(){
		func() { k.Write("proc/self/mounts", first+second) },
		func() { k.Write("proc/self/mounts", second) }, // /x was unmounted between the two reads.
		func() { k.Fail("proc/self/mounts", syscall.EMFILE) },
		func() { k.Hook("proc/self/mounts", nil) },
	} {
		step()
		c.Want("nfs.client.sends -> 1000")
	}
}

func TestLatencyPerCPU(t *testing.T) {
	k := server()
	k.Sockets.EBPF.Set(recording.Server, testkit.Value([]bpf.Row{
		{Name: bpf.ReadLatency, PerCPU: []uint64{0, 0, 2, 1}}, {Name: bpf.ReadLatency, Index: 1, PerCPU: []uint64{0, 0, 0, 4}},
		{Name: bpf.ReadLatencySum, PerCPU: []uint64{0, 0, 0, 9}},
	}))
	testkit.NewCollector(t, k, func(c *collect.Config) { c.EBPF = true }).Want("nfs.server.read.duration.samples -> 7", "nfs.server.read.duration -> 0.000009")
	testkit.NewCollector(t, k, testkit.Everything).
		Want("nfs.server.read.duration -> 3 points", "nfs.server.read.duration* number=1 -> none", "nfs.server.read.duration.samples number=3 -> 5")
}

// A container can keep a transport alive while the host has no mount of it.
func TestTransportThatComesBackBringsNoPast(t *testing.T) {
	k := testkit.NewKernel()
	other := testkit.Mount("other:/x", "/x", "vers=4.2", 1)
	k.Write(mountstats, other+testkit.Mount("filer:/home", "/home", "vers=4.2", 1000000))
	c := testkit.NewCollector(t, k, testkit.FromZero)
	k.Write(mountstats, other)
	c.Want("nfs.client.sends filer -> none")
	k.Write(mountstats, other+testkit.Mount("filer:/home", "/home", "vers=4.2", 1000010))
	c.Want("nfs.client.sends filer -> 0")
}
