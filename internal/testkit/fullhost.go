package testkit

import (
	"strconv"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
)

// SiteSecrets are parts of everything on the [FullHost] that identifies a site. None may be in a redacted recording.
var SiteSecrets = []string{"secret", "5ec2", "203.0.113", "192.0.2", "0c42:a103", "cb00:7109", "backup", "010200C0"}

// FullHost returns a host that leads the readers to every file and question that they have.
// A new family adds itself here, so that what it reads is checked against what it declares.
func FullHost() *Kernel {
	k := NewKernel()
	k.AddEveryFile()
	k.Put("sys/devices/system/cpu", "online 0-3")
	k.Put("proc/sys/kernel", "osrelease 6.12.0")
	k.Put("sys/module", "rpcrdma/refcnt 1", "ib_sdp/refcnt 0")
	k.Put("sys/class/cxi", "cxi0/dev 1")
	k.addFunctions()
	k.addHealth()
	k.addBonds()
	k.addSwitch()
	k.addUpperLayers()
	k.addOwnersAndPod()
	k.addFullOptics()
	k.addFullNeighbors()
	k.addFullGPUs()
	k.addNamedPod()
	k.AddCM("secret_ipoib")
	k.addFullNVMe()
	return k
}

func (k *Kernel) addToNetlinkList(device nldev.Device) {
	k.Sockets.Devices.Set(recording.All, Value(append(k.Sockets.Devices[recording.All].Value, device)))
}

func (k *Kernel) addFunctions() {
	k.Put(DeviceDir("mlx5_0"), "board_id MT_0000000838", "hca_type MT4129", "hw_counters/async_eq_overrun 1",
		"ports/1/counters_ext/port_xmit_data_64 1000", "device/msi_irqs/77 msix",
		"device/current_link_speed 16.0 GT/s PCIe", "device/max_link_speed 16.0 GT/s PCIe", "device/max_link_width 16")
	k.Put("sys/kernel/irq/77", "actions mlx5_comp0@secret_eth", "per_cpu_count 1,2,3,4")

	k.AddMLX5("secret_virtual")
	k.Put(DeviceDir("secret_virtual"), "node_desc secret host", "device/uevent MODALIAS=secret",
		"device/physfn -> ../secret-guid", "device/physfn/infiniband/secret_parent/x 1")
	k.AddMLX5("secret_scalable")
	k.Put(DeviceDir("secret_scalable"), "device/sfnum 88")
	k.AddDevice("secret_plane", "mlx5_core")
	k.addToNetlinkList(nldev.Device{Name: "secret_plane", Index: 3, Parent: "secret_lag"})
	// A Soft-RoCE port takes its state from its netdev if that has no speed.
	k.AddDevice("secret_rxe", "", "link_layer Ethernet", "hw_counters/sent_pkts 3", "gid_attrs/ndevs/0 secret_dummy")
	k.Put("sys/class/net/secret_dummy", "flags 0x1003", "operstate unknown", "speed 0")
	k.Fail("sys/class/net/secret_dummy/speed", syscall.EINVAL)
	// This one has neither a driver nor counters, so its description is read.
	k.AddDevice("secret_soft", "", "link_layer Ethernet", "gid_attrs/ndevs/0 secret_dummy")
	k.Put(DeviceDir("secret_soft"), "node_desc secret host")
}

func (k *Kernel) addHealth() {
	k.Put(DeviceDir("mlx5_0")+"/device", "aer_dev_correctable TOTAL_ERR_COR 3", "aer_dev_nonfatal TOTAL_ERR_NONFATAL 2", "aer_dev_fatal TOTAL_ERR_FATAL 1",
		"hwmon/hwmon2/temp1_input 51000", "hwmon/hwmon2/temp1_label asic", "hwmon/hwmon2/temp1_crit 105000",
		"hwmon/hwmon2/temp2_input 40000", "hwmon/hwmon2/temp2_max 70000", "hwmon/hwmon2/name secret")
	for _, severity := range []string{"cor", "nonfatal", "fatal"} {
		k.Write(DeviceDir("mlx5_0")+"/device/../aer_rootport_total_err_"+severity, "4\n")
	}
	Answers[[]devlink.Reporter](k, "devlink_health").Set("0000:3b:00.0", Value([]devlink.Reporter{{Name: "fw", Port: -1, Healthy: true, Errors: 1}}))
	k.Put("sys/class/infiniband_verbs", "abi_version 6", "uverbs0/ibdev mlx5_0", "uverbs1/ibdev secret_virtual")
	k.Put("dev/infiniband", "uverbs0", "uverbs1")
	k.Put(PortDir("mlx5_0"), "gids/0 fe80:0000:0000:0000:0c42:a103:0065:aa10", "gids/1 0000:0000:0000:0000:0000:ffff:cb00:7109",
		"gids/2 2001:0db8:5ec2:0000:0000:0000:0000:0007", "gids/3 0000:0000:0000:0000:0000:0000:0000:0000")

	k.AddMLX5("secret_ipoib")
	k.Put(DeviceDir("secret_ipoib"), "node_type 1: CA", "node_desc secret HCA-1", "device/net/secret_ib/mtu 1", "device/net/secret_child/mtu 1",
		"ports/1/gids/0 fec0:0000:0000:5ec2:0c42:a103:0065:aa11", "ports/1/lid 0x7", "ports/1/sm_lid 0x1")
	k.Put("sys/class/net", "secret_ib/dev_port 0", "secret_child/dev_port 0", "secret_child/parent secret_ib")
	k.Sockets.Ethtool.Set("secret_ib", Value(Counters("rx_corrected_bits_phy 9")))

	k.Put("sys/class/net", "secret_bond/mtu 4200", "secret_eth/carrier_down_count 1")
	Answers[netdev.FEC](k, "fec").Set("secret_eth", Value(netdev.FEC{Corrected: new(uint64(7)), Uncorrectable: new(uint64(1))}))
	Answers[netdev.QoS](k, "dcb").Set("secret_eth", Value(netdev.QoS{PFC: new(uint8(8)), MapsDSCP: true}))
	Answers[string](k, "link_down_reason").Set("secret_second", Value("no_cable"))
}

func (k *Kernel) addBonds() {
	// This port names its bond.
	k.AddNetlink("mlx5_0", 1, "secret_bond", "out_of_buffer 1")
	k.Sockets.Optional.Set("1/1", Value(Counters("cc_rx_ce_pkts 0")))
	k.Sockets.Resources.Set("1", Value(Counters("qp 3 mr 2")))
	k.Put("sys/class/net", "secret_bond/bonding/slaves secret_eth", "secret_bond/operstate up", "secret_eth/speed 100000",
		"secret_eth/carrier_changes 2", "secret_eth/bonding_slave/state active", "secret_eth/bonding_slave/mii_status up")
	k.Sockets.Ethtool.Set("secret_eth", Value(Counters("rx_prio3_pause 1")))

	// This one names a member of its bond.
	k.AddMLX5("secret_lag")
	k.AddNetlink("secret_lag", 2, "secret_first", "out_of_buffer 1")
	k.Put(DeviceDir("secret_lag"), "device/net/secret_first/mtu 1")
	k.Put("sys/class/net", "secret_first/master -> ../secret_team", "secret_second/device/infiniband/secret_lag/x 1",
		"secret_team/bonding/mode 4", "secret_team/speed 200000", "secret_team/upper_secret_vlan/x 1",
		"secret_team/lower_secret_first/x 1", "secret_team/lower_secret_second/x 1")
	k.Sockets.Ethtool.Set("secret_second", Value(Counters("rx_prio3_pause 2")))
}

func (k *Kernel) addSwitch() {
	const index = 4
	k.addToNetlinkList(nldev.Device{Name: "secret_switch", Index: index})
	k.Put(DeviceDir("secret_switch"), "device/driver -> ../mlx5_core", "device/net/secret_p0/mtu 1")
	for i, role := range []string{"pf0vf0", "p0"} {
		netdev := "secret_" + role
		k.Put(DeviceDir("secret_switch")+"/ports/"+strconv.Itoa(i+1), "link_layer Ethernet", "counters/port_xmit_data 9")
		k.Put("sys/class/net/"+netdev, "phys_port_name "+role)
		port := nldev.Port{Device: index, Number: uint32(i + 1)}
		k.Sockets.Status.Set(port.Key(), Value(nldev.Status{State: 4, PhysicalState: 5, Netdev: netdev}))
		k.Sockets.Counters.Set(port.Key(), Value(Counters("vport_rx_write_requests 5")))
	}
}

func (k *Kernel) addUpperLayers() {
	k.Put("sys/class/rtrs-server/secret/paths/gid:fe80:0000:0000:0000:5ec2:e700:0000:0001@ip:203.0.113.9",
		"hca_name secret_virtual", "hca_port 1", "stats/rdma 1 2 3 4")
	// Kernels up to 5.15 have one file for both directions.
	older := k.AddRTRS("secret_older")
	k.Remove(older + "/stats/cpu_migration_from")
	k.Write(older+"/stats/cpu_migration", "     CPU0 CPU1\nfrom: 1 2 \nto  : 2 1 \n")

	k.Write("proc/self/mountstats", "device secret mounted on /secret with fstype ext4\n"+
		Mount("secret.corp:/secret", "/secret", "vers=3,mountaddr=203.0.113.9", 5)+
		Mount("[2001:db8:5ec2::1]:/a", "/b", "vers=3", 6))
	k.Write("proc/self/mounts", "secret.corp:/secret /secret nfs rw,proto=rdma,clientaddr=203.0.113.8,addr=203.0.113.9 0 0\n"+
		"[2001:db8:5ec2::1]:/a /b nfs proto=rdma,addr=2001:db8:5ec2::1 0 0\n")
	k.AddRPCSwitch(0, "rdma", "203.0.113.9", 2)
	k.AddRPCSwitch(1, "rdma", "2001:db8:5ec2::1", 0)
	k.AddRPCSwitch(2, "tcp", "203.0.113.10", 1)
	k.Sockets.EBPF.Set(recording.Server, Value([]bpf.Row{{Name: bpf.QueueFull, PerCPU: []uint64{1, 2, 3, 4}}}))

	const connected = 4
	k.SetRDSCounters("send_queued 10")
	k.SetRDSTable(10001, RDSConnection(2, 2, "203.0.113.8", "203.0.113.9", "tcp", connected, 3))
	k.SetRDSTable(10011, RDSConnection(2, 2, "2001:db8:5ec2::1", "2001:db8:5ec2::2", "tcp", connected))
	k.SetRDSTable(10012, RDSMessage("::ffff:203.0.113.8", "::ffff:203.0.113.9", 3))
	k.SetRDSTable(10013)
	k.SetRDSTable(10005, RDSMessage("203.0.113.8", "203.0.113.9", 3))
	k.Sockets.EBPF.Set(recording.RDS, Value([]bpf.Row{{Name: "s_send_queued", PerCPU: []uint64{1, 2, 3, 4}}}))
}

func (k *Kernel) addOwnersAndPod() {
	const (
		pid       = 5
		namespace = 99
		pod       = "pod5ec25ec2-0000-0000-0000-000000000000"
		container = "5ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec2"
	)
	owner := nldev.Owner{PID: pid}
	k.Sockets.Ownership.Set("1", Value(nldev.Ownership{
		Holdings: []nldev.Holding{
			{Owner: owner, Type: "qp", Port: 1, Count: 1, States: nldev.StateCounts{3: 1}},
			{Owner: nldev.Owner{Module: "nvme_rdma"}, Type: "mr", Count: 2, Bytes: 4096},
		},
		Sets: []nldev.CounterSet{{ID: 1, Port: 1, Owner: owner, QPType: 2, Counters: Counters("out_of_buffer 1")}},
	}))
	k.Sockets.Processes.Set(strconv.Itoa(pid), Value(host.Process{Name: "secret", Cgroups: "0::/secret/" + pod + "/" + container}))

	k.Put("sys/module/ib_core/parameters", "netns_mode N")
	k.Sockets.Namespaces.Set(recording.All, Value([]host.Namespace{{ID: namespace, PID: pid}}))
	inside := k.Inside(namespace)
	inside.AddMLX5("secret_moved")
	inside.AddNetlink("secret_moved", 9, "secret_inside", "out_of_buffer 4")
	// From outside its namespace, the device's PCI function can be reached only by its address.
	function := []string{"uevent PCI_SLOT_NAME=0000:5e:00.0", "current_link_width 8", "max_link_width 16"}
	inside.Put(DeviceDir("secret_moved")+"/device", function...)
	k.Put("sys/bus/pci/devices/0000:5e:00.0", function...)
}
