package semconv

// Metrics of all PCI Express links between a device and the root.
const (
	PCIePathSpeed    = "rdma.device.pcie.path.speed"
	PCIePathMaxSpeed = "rdma.device.pcie.path.max_speed"
	PCIePathWidth    = "rdma.device.pcie.path.width"
	PCIePathMaxWidth = "rdma.device.pcie.path.max_width"
)

// Metrics of what goes wrong on those links.
const (
	PCIeErrors       = "rdma.device.pcie.errors"
	PCIePathErrors   = "rdma.device.pcie.path.errors"
	PCIePathDegraded = "rdma.device.pcie.path.degraded"
)

func pcieFaultMetrics() []Metric {
	bySeverity := keys{PCIeSeverityKey}
	return group(FamilyPort, ofDevice, []entry{
		{PCIeErrors, Counter, "{error}", "device/aer_dev_*", "PCIe errors that the adapter has reported. Its fatal ones show only in the path's as a rule. Absent unless the kernel handles AER.", bySeverity},
		{PCIePathErrors, Counter, "{error}", "the root port's aer_rootport_total_err_*", "PCIe errors of all that is below the adapter's root port: the adapter, switches, and any GPU or disk beside it.", bySeverity},
		{PCIePathDegraded, UpDown, "1", "{current,max}_link_{speed,width}, up to the root", "1 for each PCIe link up to the root that has less than both of its ends allow.",
			keys{PCIeLinkAddressKey, PCIeLinkRateKey, PCIeLinkMaxRateKey}},
	}...)
}

func pciePathMetrics() []Metric {
	const hidden = " Absent if an end is hidden, as in many virtual machines."
	return group(FamilyEthtool, ofDevice, []entry{
		{PCIePathSpeed, Gauge, "{transfer}/s", "current_link_speed, up to the root", "Lane speed of the PCIe link with the least bandwidth up to the root.", nil},
		{PCIePathMaxSpeed, Gauge, "{transfer}/s", "max_link_speed, up to the root", "What the speed would be if each link had all that its ends allow. Compare speed times width." + hidden, nil},
		{PCIePathWidth, Gauge, "{lane}", "current_link_width, up to the root", "Lanes of that link.", nil},
		{PCIePathMaxWidth, Gauge, "{lane}", "max_link_width, up to the root", "What the lanes would be then." + hidden, nil},
	}...)
}
