// Package hints has what doctor says of devices and ports, beyond whether they could be read.
package hints

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// All returns the hints of the families port, mlx5 and ethtool.
func All(exam *family.Examination) []family.Finding {
	return slices.Concat(
		saturatedCounters(exam.Points),
		optionalCounters(exam.Points),
		pcieLinks(exam.Env, exam.Points),
		limitedDevices(exam.Env, exam.Points),
		readWithPorts(exam, semconv.FamilyMLX5, "no device has mlx5's hardware counters"),
		readWithPorts(exam, semconv.FamilyEthtool,
			"no netdev's statistics were read: that takes a physical Ethernet port or an IPoIB netdev of mlx5, and a tree of files does not have them"),
		skippedNetdevs(exam.Env, exam.Points),
	)
}

// portFinding returns a finding of the family port.
func portFinding(verdict family.Verdict, device, message, remedy string) family.Finding {
	return family.Finding{
		Verdict: verdict,
		Family:  string(semconv.FamilyPort),
		Device:  device,
		Message: message,
		Remedy:  remedy,
	}
}

// linkLayer returns "InfiniBand" or "Ethernet", or "" if the port's link layer is not known.
func linkLayer(points []snapshot.Point, device, port string) string {
	for p := range snapshot.Named(points, semconv.PortInfo) {
		if p.Attribute(semconv.DeviceNameKey) == device && p.Attribute(semconv.PortNumberKey) == port {
			return p.Attribute(semconv.LinkLayerKey)
		}
	}
	return ""
}
