package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/text"
)

// PCIeRate is a speed and a width. What is not known is 0.
type PCIeRate struct {
	Speed uint64 // transfers a second on each lane
	Width uint64 // lanes
}

// String returns a rate such as "16 GT/s x8".
func (r PCIeRate) String() string { return fmt.Sprintf("%g GT/s x%d", float64(r.Speed)/1e9, r.Width) }

// Bandwidth is in bits a second, before the overhead of encoding. It is 0 if the rate is not known in full.
func (r PCIeRate) Bandwidth() uint64 { return r.Speed * r.Width }

// PCIeLink is the link between two PCI Express devices.
type PCIeLink struct {
	// Address is that of the lower end. It is empty if it could not be read.
	Address string
	Current PCIeRate
	// LowerMax and UpperMax are the most that the ends can do. A virtual machine often hides the upper end.
	LowerMax, UpperMax PCIeRate
}

// Limit is what a healthy link reaches: the lower maximum of its two ends. It is unknown if either is.
func (l PCIeLink) Limit() PCIeRate {
	return PCIeRate{Speed: min(l.LowerMax.Speed, l.UpperMax.Speed), Width: min(l.LowerMax.Width, l.UpperMax.Width)}
}

// IsDegraded reports whether the link is known to have less speed or fewer lanes than both of its ends allow.
func (l PCIeLink) IsDegraded() bool {
	limit := l.Limit()
	isKnown := l.Current.Bandwidth() > 0 && limit.Bandwidth() > 0
	return isKnown && (l.Current.Speed < limit.Speed || l.Current.Width < limit.Width)
}

// PCIePath is the links from a function up to the root, with the function's own first.
type PCIePath []PCIeLink

// Bottleneck returns the rate of the link with the least bandwidth, and the rate that the slowest link would have if all
// were healthy. The first is unknown if any link's rate is, and the second also if the slowest link has a hidden end.
func (p PCIePath) Bottleneck() (current, limit PCIeRate) {
	if len(p) == 0 {
		return PCIeRate{}, PCIeRate{}
	}
	slowest := slices.MinFunc(p, func(a, b PCIeLink) int { return cmp.Compare(a.Current.Bandwidth(), b.Current.Bandwidth()) })
	if slowest.Current.Bandwidth() == 0 {
		return PCIeRate{}, PCIeRate{}
	}
	if slowest.Limit().Bandwidth() == 0 {
		return slowest.Current, PCIeRate{}
	}
	limit = slowest.Limit()
	for _, link := range p {
		linkLimit := link.Limit()
		if linkLimit.Bandwidth() == 0 {
			linkLimit = link.Current // Its present rate is all that the link is known to be capable of.
		}
		if linkLimit.Bandwidth() < limit.Bandwidth() {
			limit = linkLimit
		}
	}
	return slowest.Current, limit
}

// maxPCIeLinks is far above any real path, and ends the walk through a copied tree whose links go in a circle.
const maxPCIeLinks = 16

// PCIePath walks up the tree of devices in sysfs. It is empty for a function without a link.
//
// A link joins a device to its parent, which is a root port or a switch's downstream port. The parent of a
// downstream port is the same switch's upstream port, with no link between them, and the next link starts there.
func (f Function) PCIePath() PCIePath {
	var path PCIePath
	for lower := f; len(path) < maxPCIeLinks; lower = lower.at("../..") {
		link := PCIeLink{Current: lower.pcieRate("current"), LowerMax: lower.pcieRate("max")}
		if link == (PCIeLink{}) {
			break
		}
		link.Address = lower.PCIAddress()
		link.UpperMax = lower.at("..").pcieRate("max")
		path = append(path, link)
	}
	return path
}

// RootPort returns the root port above a function, if that handles PCIe errors. No other port has this file.
func (f Function) RootPort() (port Function, found bool) {
	port = f
	for range 2 * maxPCIeLinks {
		port = port.at("..")
		if f.host.Exists(port.dir + "/aer_rootport_total_err_fatal") {
			return port, true
		}
		if !f.host.Exists(port.dir + "/current_link_width") {
			break
		}
	}
	return Function{}, false
}

// pcieRate reads the "current" or the "max" pair of files (drivers/pci/pci-sysfs.c).
func (f Function) pcieRate(which string) PCIeRate {
	const (
		maxGigatransfers = 1e4
		maxLanes         = 32 // An unknown width reads as 63 or 255.
	)
	return PCIeRate{
		Speed: uint64(f.leadingNumber(which+"_link_speed", maxGigatransfers) * 1e9),
		Width: uint64(f.leadingNumber(which+"_link_width", maxLanes)),
	}
}

// leadingNumber returns the number that a file begins with, or 0 if there is none up to the limit.
func (f Function) leadingNumber(name string, limit float64) float64 {
	content, _ := f.host.Text(f.dir + "/" + name)
	value, ok := text.Float(text.FirstWord(content))
	if ok && value > 0 && value <= limit {
		return value
	}
	return 0
}
