package checks

import (
	"fmt"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

var pcieMetrics = []string{semconv.PCIePathSpeed, semconv.PCIePathWidth, semconv.PCIePathMaxSpeed}

func pcieRemedy(address string) string {
	return fmt.Sprintf("reseat the card or its riser, and look for a limit in the BIOS; compare LnkCap and LnkSta in 'lspci -vv -s %s'", address)
}

// checkPCIeLinks goes by what both ends of a link allow, so a card in a slot of an older generation is no fault.
func checkPCIeLinks(s *check.Snapshot, r check.Reporter) {
	for _, p := range s.Points(semconv.PCIePathDegraded) {
		at := check.PlaceOf(&p)
		address := p.Attribute(semconv.PCIeLinkAddressKey)
		link := "its PCIe link"
		if device := s.Device(at.Device); device != nil && address != "" && address != device.PCIAddress {
			link = "the PCIe link of " + address + " above it"
		}
		r.Report(check.Failed, at, pcieRemedy(address),
			"%s has %s, where both ends allow %s", link, p.Attribute(semconv.PCIeLinkRateKey), p.Attribute(semconv.PCIeLinkMaxRateKey))
	}
	checkLinksToHiddenSlots(s, r)
}

// checkLinksToHiddenSlots is for a virtual machine, which cannot see what a slot allows. A card that has less than most
// of its kind may be in another sort of slot, so it fails only if its link is also slower than its port.
func checkLinksToHiddenSlots(s *check.Snapshot, r check.Reporter) {
	rates := ratesInHiddenSlots(s)
	bandwidth := func(p *check.Port) uint64 { return rates[p.Device].Bandwidth() }
	isKnown := func(p *check.Port) bool { return bandwidth(p) > 0 }
	for p := range portsWhere(s, isKnown) {
		usual := kindOf(s, p).usualPort(isKnown, func(a, b *check.Port) bool { return bandwidth(a) >= bandwidth(b) })
		if usual == nil {
			continue
		}
		status := check.Warning
		if p.IsActive() && bandwidth(p) < p.Speed {
			status = check.Failed
		}
		r.Report(status, check.Place{Device: p.Device}, pcieRemedy(p.Adapter.PCIAddress)+"; in a virtual machine, do that on its host",
			"its PCIe link has %s, where most of its kind have %s", rates[p.Device], rates[usual.Device])
	}
}

// ratesInHiddenSlots returns, by device, the rate of each path for which the kernel shows no limit.
func ratesInHiddenSlots(s *check.Snapshot) map[string]topology.PCIeRate {
	rates := map[string]topology.PCIeRate{}
	for _, p := range s.Points(semconv.PCIePathSpeed) {
		rates[p.Attribute(semconv.DeviceNameKey)] = topology.PCIeRate{Speed: uint64(p.Int)}
	}
	for _, p := range s.Points(semconv.PCIePathWidth) {
		device := p.Attribute(semconv.DeviceNameKey)
		rates[device] = topology.PCIeRate{Speed: rates[device].Speed, Width: uint64(p.Int)}
	}
	for _, p := range s.Points(semconv.PCIePathMaxSpeed) {
		delete(rates, p.Attribute(semconv.DeviceNameKey))
	}
	return rates
}
