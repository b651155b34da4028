package ports

import "github.com/otelrdma/otelrdma/internal/family"

const coverage = `[The lab](lab.md) runs the real mlx5 and Soft-RoCE drivers on Linux 6.1 and 6.12. Together they give every metric of the families port, mlx5 and ethtool,
except for those in the table below. Your host may have fewer, because an older card or a virtual function has only the counters that its firmware announces.
[Drivers](drivers.md) says what the adapters of other vendors give.`

// availabilities lists every metric that neither mlx5 nor Soft-RoCE gives on one of the lab's kernels. The lab checks
// the list against the real drivers.
func availabilities() []family.Availability {
	both := []string{"6.1", "6.12"}
	return []family.Availability{
		{
			Metrics: []string{"rdma.mlx5.rx_dct_connect", "rdma.mlx5.req_transport_retries_exceeded", "rdma.mlx5.req_rnr_retries_exceeded"},
			Lacking: []string{"6.1"},
			Who:     "mlx5 has them in Linux 6.12.",
		},
		{
			Metrics: []string{"rdma.mlx5.rdma_rx_bytes", "rdma.mlx5.rdma_tx_bytes", "rdma.mlx5.rdma_rx_packets", "rdma.mlx5.rdma_tx_packets"},
			Lacking: both,
			Who:     "mlx5 has them in kernels from 2025 on. They are optional counters, which an administrator has to enable.",
		},
		{
			Metrics: []string{"rdma.port.phy.received_bits"},
			Lacking: both,
			Who:     "bnxt_en has it. The kernel's documentation of mlx5 lists `rx_bits_phy`, but the driver does not have it. It is read if a later version does.",
		},
		{
			Metrics: []string{"rdma.port.rcv_discards"},
			Lacking: both,
			Who:     "No driver of these kernels has it, because their RDMA core has no such file. It is read where a vendor's kernel has one, as node_exporter does.",
		},
		{
			Metrics: []string{"rdma.device.temperature", "rdma.device.temperature.limit"},
			Lacking: []string{"6.1"},
			Who:     "mlx5 has them in Linux 6.12. So does any driver that gives its PCI function a hwmon device.",
		},
		{
			Metrics: []string{"rdma.port.member.speed", "rdma.port.member.up"},
			Lacking: both,
			Who:     "Any port that runs over [a bond](topology.md#bonds) has them, on any kernel.",
		},
		{
			Metrics: []string{"rdma.port.link_down.info"},
			Lacking: both,
			Who:     "mlx5 has it while an Ethernet link is down, on any kernel.",
		},
		{
			Metrics: []string{"rdma.port.neighbor.info"},
			Lacking: both,
			Who:     "Any port has it whose [neighbor](topology.md#neighbors) answers or announces itself.",
		},
		{
			Metrics: []string{"rdma.device.gpu.info"},
			Lacking: both,
			Who:     "Any adapter has it whose distance to the host's [GPUs](topology.md#gpus) is known.",
		},
		{
			Metrics: []string{"rdma.device.pcie.path.errors"},
			Lacking: both,
			Who:     "Any adapter has it whose root port can be seen and has advanced error reporting. The counts stay 0 on a server whose own firmware handles those errors.",
		},
		{
			Metrics: []string{"rdma.device.pcie.path.max_speed", "rdma.device.pcie.path.max_width", "rdma.device.pcie.path.degraded"},
			Lacking: both,
			Who: "Any adapter has them, on any kernel, if the PCIe ports between it and the root can be seen. In the lab, as in many virtual machines, they cannot. " +
				"The last is there only while a link is degraded.",
		},
		{
			Metrics: []string{"rdma.port.hw_gauge"},
			Lacking: both,
			Who:     "bnxt_re, hns and mana have it, for their values that rise and fall. So does any driver with a counter that otelrdma does not know.",
		},
		{
			Metrics: []string{"rdma.device.hw_counter"},
			Lacking: both,
			Who:     "efa, mlx4, hfi1, hfi2, cxgb4 and mana have it. What an mlx5 device counts in switchdev mode goes to `rdma.mlx5.*`.",
		},
		{
			Metrics: []string{"rdma.device.hw_gauge"},
			Lacking: both,
			Who:     "hfi1 and hfi2 have it. So does any driver with a counter that otelrdma does not know.",
		},
	}
}
