package families_test

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// Each parser is fuzzed together with its mapping and the engine.

func FuzzSysfs(f *testing.F) {
	testkit.Fuzz(f, []string{"15\n", "4: ACTIVE", "2.5 Gb/sec (1X SDR)", "16.0 GT/s PCIe", "0-1", "1,2", "N/A (no PMA)"}, func(k *testkit.Kernel, content string) {
		for _, name := range []string{"state", "phys_state", "rate", "link_layer", "counters/link_downed", "hw_counters/out_of_buffer", "gid_attrs/ndevs/0"} {
			k.Write(testkit.PortDir("a")+"/"+name, content)
		}
		for _, name := range []string{"fw_ver", "device/numa_node", "device/current_link_speed", "device/msi_irqs/1"} {
			k.Write(testkit.DeviceDir("a")+"/"+name, content)
		}
		k.Put("sys", "kernel/irq/1/actions comp", "devices/system/cpu/possible 0-1")
		k.Write("sys/kernel/irq/1/per_cpu_count", content)
	})
}

func FuzzSDP(f *testing.F) {
	testkit.Fuzz(f, []string{testkit.SDPStats(2), testkit.SDPStats(1), testkit.SDPSockets, "post_recv : -5\nCPU rx_wq:\n3 | - 1"}, func(k *testkit.Kernel, content string) {
		k.Write("proc/net/sdpstats", content)
		k.Write("proc/net/sdp", content)
	})
}

func FuzzRTRS(f *testing.F) {
	testkit.Fuzz(f, []string{"1 2 3 4 5 6\n", "1 2 3 4n 0", "-1 0", "0-2,5", "25 ns", "     CPU0 CPU1\nfrom: 1 2\nto  : 3 4\n"}, func(k *testkit.Kernel, content string) {
		for _, dir := range []string{"client/new", "client/old", "server/s"} {
			k.Write("sys/class/rtrs-"+dir+"/mpath_policy", content)
			names := []string{"state", "cur_latency", "stats/rdma", "stats/reconnects", "stats/cpu_migration", "stats/cpu_migration_to", "stats/cpu_migration_from"}
			if dir == "client/old" {
				names = names[:5]
			}
			for _, name := range names {
				k.Write("sys/class/rtrs-"+dir+"/paths/p/"+name, content)
			}
		}
		mask, _, _ := strings.Cut(content, " ")
		k.Write("sys/devices/system/cpu/possible", "0-"+mask)
	})
}

func FuzzMountstats(f *testing.F) {
	seed := testkit.Mount("a:/x", "/x", "vers=3", 10, 20)
	testkit.Fuzz(f, []string{seed, seed + seed + "a:/x /x nfs proto=rdma,addr=::1 0 0"}, func(k *testkit.Kernel, content string) {
		k.Write("proc/self/mountstats", content)
		k.Write("proc/self/mounts", content)
		k.Write(k.AddRPCSwitch(0, "rdma", "::1", 0)+"/xprt_switch_info", content)
	})
}

// The first byte of the input is the size of a row, and the rest are the rows.
func FuzzRDSRows(f *testing.F) {
	row := func(data []byte) string { return string(append([]byte{byte(len(data))}, data...)) }
	testkit.Fuzz(f, []string{
		row(testkit.RDSConnection(2, 2, "192.0.2.1", "192.0.2.2", "tcp", 4, 0)), row(testkit.RDSConnection(2, 2, "::1", "::2", "tcp", 4)),
		row(testkit.RDSMessage("::1", "::2", 0)), row([]byte("send_queued" + strings.Repeat("\x00", 29))),
	}, func(k *testkit.Kernel, content string) {
		k.SetRDSCounters("")
		for _, option := range []string{"10000", "10001", "10003", "10011", "10013", "10014"} {
			if content != "" {
				k.Sockets.RDS.Set(option, testkit.Value(host.Rows{Size: int(content[0]), Data: []byte(content[1:])}))
			}
		}
	})
}

func FuzzHealthFiles(f *testing.F) {
	seeds := []string{
		"RxErr 1\nBadTLP 2\nTOTAL_ERR_COR 2\n", "51000", "-4000", "0x1f", "up", "4: RNIC",
		"fe80:0000:0000:0000:0c42:a103:0065:aa10", "0000:0000:0000:0000:0000:ffff:c000:0201",
	}
	testkit.Fuzz(f, seeds, func(k *testkit.Kernel, content string) {
		k.AddDevice("a", "mlx5_core")
		k.AddDevice("b", "mlx5_core", "link_layer Ethernet", "gid_attrs/ndevs/0 bond0")
		k.Put("sys/class/net", "bond0/bonding/slaves eth0")
		for _, name := range []string{
			"node_type", "node_desc", "ports/1/gids/0", "ports/1/gids/1", "ports/1/lid", "ports/1/sm_lid", "device/aer_dev_fatal",
			"device/../aer_rootport_total_err_fatal", "device/hwmon/hwmon0/temp1_input", "device/hwmon/hwmon0/temp1_crit",
			"device/hwmon/hwmon0/temp1_label", "device/hwmon/hwmon0/temp2_input", "device/hwmon/hwmon0/temp2_label",
		} {
			k.Write(testkit.DeviceDir("a")+"/"+name, content)
			k.Write(testkit.DeviceDir("b")+"/"+name, content)
		}
		for _, name := range []string{"net/bond0/mtu", "net/eth0/carrier_down_count", "net/eth0/bonding_slave/mii_status", "infiniband_verbs/uverbs0/ibdev"} {
			k.Write("sys/class/"+name, content)
		}
	})
}
