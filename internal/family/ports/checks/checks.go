// Package checks has the checks of devices and their ports.
//
// A false alarm takes a healthy host out of service, so it is as bad as a miss. Where a state can be meant, as a port
// without a cable can, a check fails it only if most ports of the same kind are otherwise; see like.go.
// A fault of a port that jobs do without is only a warning; see role.go.
package checks

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/semconv"
)

// All has the checks, causes before their effects.
var All = slices.Concat(check.Table{
	{Name: "unresponsive", Now: checkAnswers},
	{Name: "firmware_health", Needs: ofDevices(semconv.ReporterUp), Now: checkReporters},
	{Name: "temperature", Uses: temperatureMetrics, Now: checkTemperatures},
	sparingManagement(check.Check{Name: "port_down", Needs: ofPorts(), Uses: downMetrics, Now: checkDownPorts}),
	{Name: "port_init", Needs: ofPorts(), Uses: kindMetrics, Now: checkStartingPorts},
	{Name: check.NoActivePort, Needs: ofPorts(), Uses: downMetrics, Now: checkAnyPortIsActive},
	{Name: "port_lost", Needs: ofPorts(), Uses: downMetrics, Since: checkLostPorts},
	sparingManagement(check.Check{Name: "bond_member", Needs: ofPorts(semconv.PortMemberUp), Uses: downMetrics, Now: checkBondMembers}),
	sparingManagement(check.Check{Name: "port_speed", Needs: ofPorts(semconv.PortSpeed), Uses: []string{semconv.PortMemberUp}, Now: checkSpeeds}),
	{Name: "expected_ports", Needs: ofPorts(), Uses: slices.Concat(kindMetrics, downMetrics), Now: checkExpectedPorts},
	sparingManagement(check.Check{Name: "pcie_link", Needs: ofPorts(semconv.PCIePathDegraded), Uses: pcieMetrics, Now: checkPCIeLinks}),
	sparingManagement(check.Check{Name: "uverbs", Needs: ofDevices(semconv.DeviceUverbsUp), Now: checkUverbs}),
	sparingManagement(check.Check{Name: "optical_power", Needs: ofPorts(semconv.ModulePower, semconv.ModulePowerLimit), Uses: []string{semconv.PortMemberUp}, Now: checkOpticalPower}),
	sparingManagement(check.Check{Name: "roce_address", Needs: ofPorts(semconv.PortAddressCount), Now: checkAddresses}),
	sparingManagement(check.Check{Name: "roce_mtu", Needs: ofPorts(semconv.PortMTU), Now: checkMTUs}),
	sparingManagement(check.Check{Name: "roce_pfc", Needs: ofPorts(semconv.PortQoSInfo), Now: checkPFC}),
	sparingManagement(check.Check{Name: "roce_trust", Needs: ofPorts(semconv.PortQoSInfo), Now: checkTrust}),
	{Name: "firmware_version", Needs: ofDevices(), Now: checkFirmwareVersions},
}, errorChecks())

func ofDevices(names ...string) []string { return append(names, semconv.DeviceInfo) }
func ofPorts(names ...string) []string   { return append(names, check.PortMetrics...) }

const seeKernelLog = "look in the kernel's log (dmesg) for the driver's messages"
