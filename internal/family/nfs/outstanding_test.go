package nfs_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// mountAll mounts what each line describes: a server's name, its address and the NFS version.
func mountAll(k *testkit.Kernel, mounts ...string) {
	var stats, table strings.Builder
	for i, mount := range mounts {
		words := strings.Fields(mount)
		device, point := words[0]+":/", fmt.Sprint("/mnt/", i)
		stats.WriteString(testkit.Mount(device, point, "vers="+words[2], 100))
		fmt.Fprintf(&table, "%s %s nfs proto=rdma,addr=%s 0 0\n", device, point, words[1])
	}
	k.Write(mountstats, stats.String())
	k.Write("proc/self/mounts", table.String())
}

func TestOutstanding(t *testing.T) {
	const second = "sys/kernel/sunrpc/xprt-switches/switch-1"
	// In each case, the first switch has 3 calls for 192.0.2.1.
	for name, c := range map[string]struct {
		mounts []string
		change func(k *testkit.Kernel)
		want   string
	}{
		"mounts that share a connection": {mounts: []string{"a 192.0.2.1 3", "b 192.0.2.1 3"}, want: "a -> 3"},
		"two versions": {
			mounts: []string{"a 192.0.2.1 3", "a 192.0.2.1 4.2"},
			change: func(k *testkit.Kernel) { k.AddRPCSwitch(1, "rdma", "192.0.2.1", 4) },
			want:   "a -> 7",
		},
		"two addresses": {
			mounts: []string{"a 192.0.2.1 3", "a 2001:db8::1 3"},
			change: func(k *testkit.Kernel) { k.AddRPCSwitch(1, "rdma", "2001:db8::1", 4) },
			want:   "a -> 7",
		},
		"an idle server beside it": {
			mounts: []string{"a 192.0.2.1 3", "b 192.0.2.2 3"},
			change: func(k *testkit.Kernel) { k.AddRPCSwitch(1, "rdma", "192.0.2.2", 0) },
			want:   "b -> 0",
		},
		"a lost connection": {
			mounts: []string{"b 192.0.2.2 3"},
			change: func(k *testkit.Kernel) {
				k.Put(k.AddRPCSwitch(1, "rdma", "192.0.2.2", 4), "xprt-1-rdma/xprt_info <closed>")
			},
			want: "b -> 4",
		},
		"a lost connection, which an older kernel refuses to describe": {
			mounts: []string{"b 192.0.2.2 3"},
			change: func(k *testkit.Kernel) {
				k.Fail(k.AddRPCSwitch(1, "rdma", "192.0.2.2", 4)+"/*/xprt_info", syscall.ENOTCONN)
			},
			want: "b -> 4",
		},
		"an older kernel, which gives no port": {
			mounts: []string{"b 192.0.2.2 3"},
			change: func(k *testkit.Kernel) {
				k.Put(k.AddRPCSwitch(1, "rdma", "192.0.2.2", 4), "xprt-1-rdma/xprt_info dst_port=0")
			},
			want: "b -> 4",
		},
		"a trunk with another address first": {
			mounts: []string{"b 192.0.2.2 4.2"},
			change: func(k *testkit.Kernel) {
				k.Put(k.AddRPCSwitch(2, "rdma", "192.0.2.2", 4), "xprt-1-rdma/dstaddr 192.0.2.9")
			},
			want: "b -> 4",
		},
		"TCP to the same address": {
			mounts: []string{"a 192.0.2.1 3"},
			change: func(k *testkit.Kernel) { k.AddRPCSwitch(1, "tcp", "192.0.2.1", 4) },
			want:   "a -> 3",
		},
		"callbacks to the same address": {
			mounts: []string{"a 192.0.2.1 3"},
			change: func(k *testkit.Kernel) {
				k.Put(k.AddRPCSwitch(1, "rdma", "192.0.2.1", 4), "xprt-1-rdma/xprt_info dst_port=0")
			},
			want: "a -> 3",
		},
		"a switch that goes during the read": {
			mounts: []string{"a 192.0.2.1 3"},
			change: func(k *testkit.Kernel) {
				k.AddRPCSwitch(1, "rdma", "192.0.2.1", 4)
				k.Fail(second+"/xprt_switch_info", syscall.ENODEV)
			},
			want: "a -> 3",
		},
		"a mount that only a container sees": {
			mounts: []string{"a 192.0.2.1 3"},
			change: func(k *testkit.Kernel) { k.AddRPCSwitch(1, "rdma", "192.0.2.1", 4) },
			want:   "-> none",
		},
		"two names with a connection each": {
			mounts: []string{"a 192.0.2.1 3", "b 192.0.2.1 4.2"},
			change: func(k *testkit.Kernel) { k.AddRPCSwitch(1, "rdma", "192.0.2.1", 0) },
			want:   "-> none",
		},
		"an address in another network namespace": {mounts: []string{"a 192.0.2.1 3", "a 192.0.2.2 3"}, want: "-> none"},
		"an old kernel": {
			mounts: []string{"a 192.0.2.1 3"},
			change: func(k *testkit.Kernel) { k.Remove("sys/kernel/sunrpc") },
			want:   "-> none",
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			mountAll(k, c.mounts...)
			k.AddRPCSwitch(0, "rdma", "192.0.2.1", 3)
			if c.change != nil {
				c.change(k)
			}
			collector := testkit.NewCollector(t, k)
			collector.Want("nfs.client.outstanding "+c.want, "reader.up nfs -> 1")
			collector.Log.Want(t)
		})
	}
}

func TestOutstandingFollowsAStall(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k)
	for _, calls := range []int{0, 3, 0} {
		k.SetNFSClient(testkit.NFSServer{Name: "filer", Address: "192.0.2.1", Sends: 9, Recvs: 8, Connects: 2, BadReplies: 1, Outstanding: calls})
		c.Want(fmt.Sprint("nfs.client.outstanding filer -> ", calls), "nfs.client.sends -> 9", "nfs.client.recvs -> 8",
			"nfs.client.connect_count -> 2", "nfs.client.bad_reply_count -> 1")
	}
}

func TestAGarbledQueueCostsNoCounter(t *testing.T) {
	k := testkit.NewKernel()
	mountAll(k, "a 192.0.2.1 3")
	k.AddRPCSwitch(0, "rdma", "192.0.2.1", -1)
	c := testkit.NewCollector(t, k)
	c.Want("nfs.client.outstanding -> none", "nfs.client.sends -> 100", "reader.errors malformed -> 1")
	c.Log.Want(t, "xprt_switch_info")
}

func TestQueuesAreReadOnlyAsOftenAsNeeded(t *testing.T) {
	reads := func(mounts int, options ...func(*collect.Config)) int {
		k := testkit.NewKernel()
		mountAll(k, slices.Repeat([]string{"a 192.0.2.1 3"}, mounts)...)
		k.AddRPCSwitch(0, "rdma", "192.0.2.1", 3)
		testkit.NewCollector(t, k, options...).Want("nfs.server.* -> none")
		return k.Reads("xprt-switches")
	}
	if one, many := reads(1), reads(500); one == 0 || many != one {
		t.Errorf("%d reads for one mount, and %d for 500", one, many)
	}
	if got := reads(0); got != 0 {
		t.Errorf("%d reads without a mount", got)
	}
	if got := reads(1, func(c *collect.Config) { c.Essential = true }); got != 0 {
		t.Errorf("%d reads although the metric is not wanted", got)
	}
}
