package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// pcieLinks judges each link from a device up to the root. The metrics have only the slowest, and not where it is.
func pcieLinks(env *collect.Env, points []snapshot.Point) (findings []Finding) {
	host := host.Of(env.Host)
	judged := map[string]bool{}
	for _, p := range points {
		device := p.Attribute(semconv.DeviceNameKey)
		isLink := p.Name == semconv.PCIeSpeed || p.Name == semconv.PCIeWidth || p.Name == semconv.PCIePathSpeed || p.Name == semconv.PCIePathWidth
		if !isLink || judged[device] {
			continue
		}
		judged[device] = true
		path := topology.DeviceFunction(host, device).PCIePath()
		if len(path) == 0 { // the device is in a pod's network namespace
			path = topology.PCIFunction(host, pciAddress(points, device)).PCIePath()
		}
		for switches, link := range path {
			findings = append(findings, judgeLink(device, link, switches)...)
		}
	}
	return findings
}

func pciAddress(points []snapshot.Point, device string) string {
	for p := range named(points, semconv.DeviceInfo) {
		if p.Attribute(semconv.DeviceNameKey) == device {
			return p.Attribute(semconv.PCIAddressKey)
		}
	}
	return ""
}

// judgeLink takes the number of switches between the link and the device.
func judgeLink(device string, link topology.PCIeLink, switches int) (findings []Finding) {
	subject := "the PCIe link"
	if switches > 0 {
		subject += " above " + cmp.Or(link.Address, "a switch")
	}
	limit := link.Limit()
	for _, measure := range []struct {
		current, limit, lowerMax uint64
		unit                     string
		divisor                  float64
	}{
		{link.Current.Speed, limit.Speed, link.LowerMax.Speed, "GT/s", 1e9},
		{link.Current.Width, limit.Width, link.LowerMax.Width, "lanes", 1},
	} {
		has := fmt.Sprintf("%s has %g %s", subject, float64(measure.current)/measure.divisor, measure.unit)
		switch {
		case measure.current == 0: // not known
		case measure.current < measure.limit:
			findings = append(findings, Finding{
				Problem, "port", device, fmt.Sprintf("%s, where both of its ends allow %g", has, float64(measure.limit)/measure.divisor),
				"reseat the card or its riser, and look for a limit in the BIOS; compare LnkCap and LnkSta in " + lspci(link),
			})
		case measure.limit == 0 && measure.current < measure.lowerMax:
			findings = append(findings, Finding{
				Note, "port", device,
				fmt.Sprintf("%s of a possible %g, and its other end cannot be seen, so that may be all that the slot allows", has, float64(measure.lowerMax)/measure.divisor),
				"in a virtual machine, look at the link from its host",
			})
		}
	}
	return findings
}

func lspci(link topology.PCIeLink) string {
	return strings.TrimSuffix("lspci -vv -s "+link.Address, " -s ")
}
