// Package checks has the checks of devices and their ports.
//
// A false alarm takes a healthy host out of service, so it is as bad as a miss. Some states may be intended, such as a
// port without a cable. A check fails those only if most ports of the same kind are in a better one; see kind.go.
// A fault of a port that jobs do not use is only a warning; see role.go.
package checks

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/semconv"
)

// All has the checks, causes before their effects.
var All = slices.Concat(check.Table{
	{Name: "unresponsive", Now: checkResponsiveness},
	{Name: "firmware_health", Needs: ofDevices(semconv.ReporterUp), Now: checkReporters},
	{Name: "temperature", Uses: temperatureMetrics, Now: checkTemperatures},
	onlyWarnOfManagement(check.Check{Name: "port_down", Needs: ofPorts(), Uses: downMetrics, Now: checkDownPorts}),
	{Name: "port_init", Needs: ofPorts(), Uses: kindMetrics, Now: checkStartingPorts},
	{Name: check.NoActivePort, Needs: ofPorts(), Uses: downMetrics, Now: checkAnyPortIsActive},
	{Name: "port_lost", Needs: ofPorts(), Uses: downMetrics, Since: checkLostPorts},
	onlyWarnOfManagement(check.Check{Name: "bond_member", Needs: ofPorts(semconv.PortMemberUp), Uses: downMetrics, Now: checkBondMembers}),
	onlyWarnOfManagement(check.Check{Name: "port_speed", Needs: ofPorts(semconv.PortSpeed), Uses: []string{semconv.PortMemberUp}, Now: checkSpeeds}),
	{Name: "expected_ports", Needs: ofPorts(), Uses: slices.Concat(kindMetrics, downMetrics), Now: checkExpectedPorts},
	onlyWarnOfManagement(check.Check{Name: "pcie_link", Needs: ofPorts(semconv.PCIePathDegraded), Uses: pcieMetrics, Now: checkPCIeLinks}),
	onlyWarnOfManagement(check.Check{Name: "uverbs", Needs: ofDevices(semconv.DeviceUverbsUp), Now: checkUverbs}),
	onlyWarnOfManagement(check.Check{Name: "optical_power", Needs: ofPorts(semconv.ModulePower, semconv.ModulePowerLimit), Uses: []string{semconv.PortMemberUp}, Now: checkOpticalPower}),
	onlyWarnOfManagement(check.Check{Name: "roce_address", Needs: ofPorts(semconv.PortAddressCount), Now: checkAddresses}),
	onlyWarnOfManagement(check.Check{Name: "roce_mtu", Needs: ofPorts(semconv.PortMTU), Now: checkMTUs}),
	onlyWarnOfManagement(check.Check{Name: "roce_pfc", Needs: ofPorts(semconv.PortQoSInfo), Now: checkPFC}),
	onlyWarnOfManagement(check.Check{Name: "roce_trust", Needs: ofPorts(semconv.PortQoSInfo), Now: checkTrust}),
	{Name: "firmware_version", Needs: ofDevices(), Now: checkFirmwareVersions},
}, errorChecks())

// ofDevices and ofPorts add to the named metrics those that describe every device, or every port.
func ofDevices(names ...string) []string { return append(names, semconv.DeviceInfo) }
func ofPorts(names ...string) []string   { return append(names, check.PortMetrics...) }

const seeKernelLog = "look in the kernel's log (dmesg) for the driver's messages"
