//go:build lab

package lab

import (
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestPCIeLinkOfACard(t *testing.T) {
	f := guest.AddPort(t, guest.InfiniBand, "knob.pci_speed=3", "knob.pci_width=8")
	// The model's cards sit right on a root bus, as in many virtual machines.
	points, _ := show(t, "otelrdma show --devices "+f.Device())
	points.Want(t, `
		device.pcie.link.speed -> 8000000000
		device.pcie.link.max_speed -> 16000000000
		device.pcie.path.width -> 8`, semconv.PCIePathMaxWidth+" -> none")
	if report, healthy := doctor(t); !healthy || !strings.Contains(report, "has 8 lanes of a possible 16, and its other end cannot be seen") {
		t.Errorf("doctor said:\n%s", report)
	}
}

// boot.sh puts a device behind a switch, whose ports QEMU gives one lane of 2.5 GT/s, below a root port with four of 8 GT/s.
// Its downstream port states no maximum, which must not end the walk.
func TestPCIePathThroughASwitch(t *testing.T) {
	slowest := topology.PCIeRate{Speed: 2.5e9, Width: 1}
	want := topology.PCIePath{
		{Address: "0000:03:00.0", Current: slowest, LowerMax: slowest},
		{Address: "0000:01:00.0", Current: slowest, LowerMax: slowest, UpperMax: topology.PCIeRate{Speed: 8e9, Width: 4}},
	}
	got := topology.PCIFunction(host.NewHost(host.OpenDirectory("/"), 0), "0000:03:00.0").PCIePath()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
