package topology

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/text"
)

// GPU is a graphics processor or an accelerator on the PCI bus.
type GPU struct {
	Address string
	// ID changes when the function is removed and found again, after which it may be another card.
	ID       uint64
	IsNVIDIA bool
	Position Position
}

// Vendors and classes, as in include/linux/pci_ids.h. The classes lack their last byte, the programming interface.
const (
	vendorNVIDIA = 0x10de
	vendorAMD    = 0x1002

	classVGA          = 0x0300
	class3D           = 0x0302
	classOtherDisplay = 0x0380
	classAccelerator  = 0x1200
)

// nvidiaGPUs has a directory for each GPU that NVIDIA's driver is bound to (nv-procfs.c in that driver).
const nvidiaGPUs = "proc/driver/nvidia/gpus"

func init() {
	host.DeclareFiles(
		host.FileRule{Path: pciDevices + "/*/{vendor,class}", Content: redact.Keep},
		host.FileRule{Path: nvidiaGPUs, Entries: redact.PCIAddress},
		host.FileRule{Path: nvidiaGPUs + "/*/information", Excerpt: uuidLines, Content: redactUUID},
	)
}

// FindGPUs returns the GPUs of NVIDIA and AMD in the order of their addresses. It reads only what the kernel has in
// memory, and so wakes none. If there is an error, a GPU may be missing or have an unknown position.
func FindGPUs(h *host.Host) ([]GPU, error) {
	entries, err := h.List(pciDevices)
	if err != nil {
		return nil, err
	}
	var gpus []GPU
	var failures fault.List
	for _, entry := range entries {
		if !pciAddress().MatchString(entry.Name) {
			continue
		}
		vendor, isGPU, err := PCIFunction(h, entry.Name).classify()
		if isGPU {
			gpu := GPU{Address: entry.Name, ID: entry.ID, IsNVIDIA: vendor == vendorNVIDIA}
			gpu.Position, err = Locate(h, gpu.Address)
			gpus = append(gpus, gpu)
		}
		if err != nil && !fault.IsAbsent(err) {
			failures.Add(err)
		}
	}
	return gpus, failures.Err()
}

// classify tells a GPU from its vendor's other functions, such as an NVSwitch, a bridge or the GPU's audio.
func (f Function) classify() (vendor uint64, isGPU bool, err error) {
	vendor, err = f.hexadecimal("vendor")
	if err != nil || vendor != vendorNVIDIA && vendor != vendorAMD {
		return vendor, false, err
	}
	class, err := f.hexadecimal("class")
	if err != nil {
		return vendor, false, err
	}
	switch class >> 8 {
	case classVGA:
		// Older servers have one of ATI's chips for their console, which has AMD's vendor ID but another driver.
		isGPU = vendor == vendorNVIDIA || f.Driver() == "amdgpu"
	case class3D, classOtherDisplay, classAccelerator:
		isGPU = true
	}
	return vendor, isGPU && !f.IsVirtualFunction(), nil
}

// hexadecimal reads a file such as vendor, which has "0x10de".
func (f Function) hexadecimal(name string) (uint64, error) {
	path := f.dir + "/" + name
	content, err := f.host.Text(path)
	if err != nil {
		return 0, err
	}
	value, ok := text.Hex(content, 32)
	if !ok {
		return 0, fault.Malformed("/"+path, "a hexadecimal number", content)
	}
	return value, nil
}

// NearestGPUs returns the GPUs at the least distance from a position, or none if that is not known.
func NearestGPUs(from Position, gpus []GPU) (nearest []GPU, least Distance) {
	anyIsUnknown := false
	for _, gpu := range gpus {
		distance := from.DistanceTo(gpu.Position)
		switch {
		case distance == UnknownDistance:
			anyIsUnknown = true
		case distance == least:
			nearest = append(nearest, gpu)
		case distance < least || least == UnknownDistance:
			least = distance
			nearest = append(nearest[:0], gpu)
		}
	}
	// A GPU at an unknown distance is not known to share a switch, but it may well be nearer than any other that does not.
	if anyIsUnknown && !least.IsNear() {
		return nil, UnknownDistance
	}
	return nearest, least
}

// UUID asks NVIDIA's driver for the GPU's UUID. That wakes the GPU, and can hang.
//
// The error is one of absence if the driver is not loaded, or does not know the UUID. It then leaves the line out, or
// fills it with question marks.
func (g GPU) UUID(h *host.Host) (string, error) {
	path := nvidiaGPUs + "/" + g.Address + "/information"
	content, err := h.Read(path, nil)
	if err != nil {
		return "", err
	}
	uuid := parseUUID(content)
	if uuid == "" {
		return "", fault.Absent("/"+path, "the driver gives no UUID", "")
	}
	return uuid, nil
}

const uuidLabel = "GPU UUID:"

var gpuUUID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^GPU-[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
})

// parseUUID returns "" if the content of a file information has no well-formed UUID.
func parseUUID(content []byte) string {
	for _, line := range uuidLines(content) {
		uuid := text.TrimString(strings.TrimPrefix(line, uuidLabel))
		if gpuUUID().MatchString(uuid) {
			return uuid
		}
	}
	return ""
}

func uuidLines(content []byte) []string {
	return slices.DeleteFunc(slices.Collect(text.Lines(content)), func(line string) bool {
		return !strings.HasPrefix(line, uuidLabel)
	})
}

func redactUUID(names *redact.Names, content string) string {
	return names.StandIn(uuidLabel+" GPU-00000000-0000-0000-0000-%012x\n", parseUUID([]byte(content)))
}
