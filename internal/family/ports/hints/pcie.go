package hints

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

var pcieLinkMetrics = []string{semconv.PCIeSpeed, semconv.PCIeWidth, semconv.PCIePathSpeed, semconv.PCIePathWidth}

// pcieLinks checks each link from a device up to the root. It reads sysfs itself, because the metrics describe only
// the slowest link and do not say where it is.
func pcieLinks(env *collect.Env, points []snapshot.Point) []family.Finding {
	h := host.Of(env.Host)
	checked := map[string]bool{}
	var findings []family.Finding
	for _, p := range points {
		device := p.Attribute(semconv.DeviceNameKey)
		if !slices.Contains(pcieLinkMetrics, p.Name) || checked[device] {
			continue
		}
		checked[device] = true
		path := topology.DeviceFunction(h, device).PCIePath()
		if len(path) == 0 {
			// A device in a pod's network namespace is not in our sysfs, but its PCI function is.
			path = topology.PCIFunction(h, pciAddress(points, device)).PCIePath()
		}
		for switches, link := range path {
			findings = append(findings, checkLink(device, link, switches)...)
		}
	}
	return findings
}

func pciAddress(points []snapshot.Point, device string) string {
	for p := range snapshot.Named(points, semconv.DeviceInfo) {
		if p.Attribute(semconv.DeviceNameKey) == device {
			return p.Attribute(semconv.PCIAddressKey)
		}
	}
	return ""
}

// checkLink compares a link's speed and width with what its two ends allow. switches is the number of PCIe switches
// between the link and the device.
func checkLink(device string, link topology.PCIeLink, switches int) []family.Finding {
	subject := "the PCIe link"
	if switches > 0 {
		subject += " above " + cmp.Or(link.Address, "a switch")
	}
	limit := link.Limit()
	speed := linkMeasure{
		current:  float64(link.Current.Speed) / 1e9,
		limit:    float64(limit.Speed) / 1e9,
		lowerMax: float64(link.LowerMax.Speed) / 1e9,
		unit:     "GT/s",
	}
	width := linkMeasure{
		current:  float64(link.Current.Width),
		limit:    float64(limit.Width),
		lowerMax: float64(link.LowerMax.Width),
		unit:     "lanes",
	}

	var findings []family.Finding
	for _, measure := range []linkMeasure{speed, width} {
		if measure.current == 0 {
			continue
		}
		has := fmt.Sprintf("%s has %g %s", subject, measure.current, measure.unit)
		switch {
		case measure.current < measure.limit:
			findings = append(findings, portFinding(family.Problem, device,
				fmt.Sprintf("%s, where both of its ends allow %g", has, measure.limit),
				"reseat the card or its riser, and look for a limit in the BIOS; compare LnkCap and LnkSta in "+lspciCommand(link)))
		case measure.limit == 0 && measure.current < measure.lowerMax:
			findings = append(findings, portFinding(family.Note, device,
				fmt.Sprintf("%s of a possible %g, and its other end cannot be seen, so that may be all that the slot allows", has, measure.lowerMax),
				"in a virtual machine, look at the link from its host"))
		}
	}
	return findings
}

// linkMeasure is the speed or the width of a PCIe link. Each value is 0 if it is not known.
type linkMeasure struct {
	current float64
	// limit is what both ends allow, and lowerMax is the maximum of the end that is nearer to the device.
	limit    float64
	lowerMax float64
	unit     string
}

func lspciCommand(link topology.PCIeLink) string {
	if link.Address == "" {
		return "lspci -vv"
	}
	return "lspci -vv -s " + link.Address
}
