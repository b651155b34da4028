//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestTemperatures(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	l := startLibrary(t, instrument.WithMetrics("rdma.device.temperature*"))
	if kernelSeries() == "6.1" {
		l.want("device.temperature* -> none")
		l.log.Want(t)
		return
	}
	// The register counts eighths of a degree.
	port.Set("sensor0.temperature=497 sensor0.critical=840 sensor1.temperature=324 sensor1.critical=560")
	l.want(`
		device.temperature mlx5_0 asic -> 62.125
		device.temperature.limit asic -> 105
		device.temperature Module0 -> 40.5
		device.temperature.limit Module0 -> 70`)
	port.Set("sensor0.temperature=800 sensor1.temperature=0")
	wantCost(t, port, l, temperatures())
	l.want("device.temperature asic -> 100", "device.temperature Module0 -> none")
	l.log.Want(t)
}

func TestFirmwareHealth(t *testing.T) {
	guest.AddPort(t, guest.InfiniBand)
	port := guest.AddPort(t, guest.RoCE)
	guest.Sh(t, "ip address add 192.0.2.1/32 dev %s", port.Netdev())
	l := startLibrary(t, instrument.WithMetrics("rdma.device.reporter.*"))
	l.want("device.reporter.up mlx5_1 fw -> 1", "device.reporter.up mlx5_1 fw_fatal -> 1", "sum device.reporter.errors -> 0")
	wantCost(t, port, l)

	port.Set("knob.health_syndrome=1")
	var shown string
	guest.Until(t, "devlink shows the error", func() bool {
		shown = guest.Sh(t, "devlink health show pci/%s reporter fw", port.Address)
		return strings.Contains(shown, "state error")
	})
	_, counts, _ := strings.Cut(shown, "state error")
	l.want(lines("device.reporter.errors mlx5_1 fw -> %d", guest.After(t, counts, "error")),
		lines("device.reporter.recoveries mlx5_1 fw -> %d", guest.After(t, counts, "recover")),
		"device.reporter.up mlx5_1 fw -> 0", "device.reporter.up mlx5_0 fw -> 1")
	l.log.Want(t)
	wantCheck(t, "--devices mlx5_*", "failed firmware_health mlx5_1: fw is in error")
}

func TestPCIeErrors(t *testing.T) {
	guest.LoadStandIn(t, 0).AddOnPCI("switched", guest.PCIeEndpoint)
	correctable := guest.PCIeErrors(t, guest.PCIeEndpoint, guest.CorrectableError)
	nonFatal := guest.PCIeErrors(t, guest.PCIeEndpoint, guest.NonFatalError)
	fatalOnPath := guest.FatalErrorsBelowRoot(t)
	l := startLibrary(t, instrument.WithMetrics(semconv.PCIeErrors, semconv.PCIePathErrors))
	// The stand-in has no uverbs node.
	flags := "--devices switched --without-metrics rdma.device.uverbs.up " + stateFlag(t)
	const note = "ok filters: uverbs"
	wantCheck(t, flags, note)

	guest.InjectPCIeError(t, guest.PCIeEndpoint, guest.CorrectableError)
	guest.InjectPCIeError(t, guest.PCIeEndpoint, guest.CorrectableError)
	guest.InjectPCIeError(t, guest.PCIeEndpoint, guest.NonFatalError)
	l.want(lines("device.pcie.errors switched correctable -> %d", correctable+2), lines("device.pcie.errors switched nonfatal -> %d", nonFatal+1))
	wantCheck(t, flags, "warning pcie_errors switched: non-fatal PCIe errors: 1 in", note)

	guest.InjectPCIeError(t, guest.PCIeEndpoint, guest.FatalError)
	l.want(lines("device.pcie.path.errors switched fatal -> %d", fatalOnPath+1))
	wantCheck(t, flags, "failed pcie_errors switched: fatal PCIe errors below its root port: 1 in", note)
	l.log.Want(t)
}

func TestAddresses(t *testing.T) {
	infiniBand := guest.AddPort(t, guest.InfiniBand, "hca_vport.lid=77 hca_vport.sm_lid=9 hca_vport.port_guid=0x0c42a1030065aa10")
	guest.WriteFile(t, "/sys/class/infiniband/mlx5_0/node_desc", "gpu-07 HCA-1")
	roce := guest.AddPort(t, guest.RoCE)
	l := startLibrary(t, onlyMLX5, instrument.WithMetrics("rdma.port.address.*", semconv.PortMTU))
	points := l.want("port.address.info mlx5_0 .lid=77 sm_lid=9 guid=0c42:a103:0065:aa10 -> 1", "port.address.count mlx5_1 -> 0", "port.mtu -> 1500")
	if got := points.One(t, "port.address.info mlx5_0").Attribute(semconv.NodeDescriptionKey); got != "gpu-07 HCA-1" {
		t.Errorf("the node's description is %q", got)
	}

	// A new LID, a first address and an MTU all show without waiting for the next slow read.
	infiniBand.Set("hca_vport.lid=78")
	guest.Sh(t, "ip address add 192.0.2.7/24 dev %[1]s; ip link set %[1]s mtu 4200", roce.Netdev())
	guest.WaitUntilQuiet(roce)
	l.want("port.address.info mlx5_0 -> 1", "port.address.info .lid=78 -> 1",
		"port.address.info mlx5_1 -> 1", "port.address.info 192.0.2.7 -> 1", "port.address.count -> 1", "port.mtu -> 4200")
	guest.Sh(t, "ip address flush dev %s", roce.Netdev())
	guest.WaitUntilQuiet(roce)
	l.want("port.address.info 192.0.2.7 -> none", "port.address.count -> 0")
	l.log.Want(t)
}

func TestPhysicalLayerOfInfiniBandIsReadAgainOnlyWhenTheLinkChanges(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand, "phy_statistics.phy_corrected_bits=5000000007 phy.link_down_events=2")
	l := startLibrary(t, instrument.WithMetrics("rdma.port.phy.*"))
	first := []string{"port.phy.corrected_bits mlx5_0 ib0 -> 5000000007", "port.phy.link_down_events -> 2", "port.phy.crc_errors -> none"}
	l.want(first...)
	port.Set("phy_statistics.phy_corrected_bits=5000000100 phy.link_down_events=3")
	wantCost(t, port, l, infiniBandState)
	l.want(first...)

	setPortLink(port, false)
	l.want("port.phy.corrected_bits -> 5000000100", "port.phy.link_down_events -> 3")
	l.log.Want(t)
}
