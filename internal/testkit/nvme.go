package testkit

import (
	"fmt"
	"net/netip"

	"github.com/otelrdma/otelrdma/internal/nldev"
)

// NVMeDir is where a controller's files are.
func NVMeDir(controller string) string { return "sys/class/nvme/" + controller }

// AddNVMe adds a live controller over RDMA, in the place of any other of that name. It has no namespace yet.
// address is the content of that file, such as "traddr=192.0.2.1,trsvcid=4420".
func (k *Kernel) AddNVMe(controller, subsystem, address string) {
	k.Remove(NVMeDir(controller))
	k.Put(NVMeDir(controller), "transport rdma", "state live", "cntrltype io", "subsysnqn "+subsystem, "address "+address, "hwmon0/temp1_input 300")
}

// SetNVMeTraffic makes a block device of a controller one that has read and written so many blocks of 4 KiB.
func (k *Kernel) SetNVMeTraffic(controller, disk string, reads, writes int) {
	const format = "%8d        7 %8d       11 %8d       13 %8d       17        0       19       23       29        0       31       37       41       43\n"
	k.Write(NVMeDir(controller)+"/"+disk+"/stat", fmt.Sprintf(format, reads, 8*reads, writes, 8*writes))
}

// SetNVMeConnections makes the first port of the device with an index have connections from one address to some
// targets, such as "192.0.2.1:4420", and no others.
func (k *Kernel) SetNVMeConnections(device uint32, source string, targets ...string) {
	var routes []nldev.Route
	for _, target := range targets {
		routes = append(routes, nldev.Route{Port: 1, Source: netip.MustParseAddr(source), Target: netip.MustParseAddrPort(target)})
	}
	Answers[[]nldev.Route](k, "cm_routes").Set(nldev.ModuleOnDevice{Device: device, Module: "nvme_rdma"}.Key(), Value(routes))
}

func (k *Kernel) addFullNVMe() {
	k.AddNVMe("nvme0", "nqn.2026-01.com.secret:backup", "traddr=203.0.113.9,trsvcid=4420,host_traddr=203.0.113.8,host_iface=secret_eth")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 10, 20)
	k.Put(NVMeDir("nvme0"), "nvme0c0n1/ana_state optimized", "hostnqn secret")
	k.SetNVMeConnections(1, "203.0.113.8", "203.0.113.9:4420")

	k.AddNVMe("nvme1", "nqn.2026-01.com.secret:backup", "traddr=fe80::5EC2:1%secret_eth,trsvcid=4420")
	k.SetNVMeTraffic("nvme1", "nvme1n1", 1, 2)
	k.SetNVMeConnections(2, "fe80::5ec2:2", "[fe80::5ec2:1]:4420")

	k.AddNVMe("nvme2", "nqn.2014-08.org.nvmexpress.discovery", "traddr=203.0.113.9,trsvcid=8009")
	k.Put(NVMeDir("nvme3"), "transport pcie", "subsysnqn secret")
}
