package testkit

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/recording"
)

// These are files for [Kernel.PlaceFunction].
const (
	NVIDIAGPU = "vendor 0x10de\nclass 0x030200"
	AMDGPU    = "vendor 0x1002\nclass 0x120000"
)

func (k *Kernel) ancestries() *recording.Answers[[]string] {
	return Answers[[]string](k, "pci_ancestry")
}

// PlaceFunction adds a PCI function at a place below /sys/devices, such as "pci0000:00/0000:00:01.0/0000:01:00.0".
// It is an adapter of Mellanox unless the files, which are lines for [Kernel.Put], say otherwise.
//
// A Kernel follows no links, so the files are put both below the link and at its target, where a [Kernel.Tree] has them.
func (k *Kernel) PlaceFunction(place string, numaNode int, files ...string) {
	address := path.Base(place)
	k.Put("sys/bus/pci/devices", address+" -> ../../../devices/"+place)
	for _, dir := range []string{"sys/bus/pci/devices/" + address, "sys/devices/" + place} {
		k.Put(dir, "vendor 0x15b3", "class 0x020700", "numa_node "+strconv.Itoa(numaNode))
		k.Put(dir, files...)
	}
	_, afterPrefix, _ := strings.Cut(place, "pci")
	fromHostBridge := "pci" + afterPrefix
	k.ancestries().Set(address, Value(strings.Split(fromHostBridge, "/")))
}

// SetGPUUUID makes NVIDIA's driver know the GPU at an address.
func (k *Kernel) SetGPUUUID(address, uuid string) {
	k.Write("proc/driver/nvidia/gpus/"+address+"/information",
		"Model: \t\t secret model\nIRQ:   \t\t 18\nGPU UUID: \t "+uuid+"\nBus Location: \t "+address+"\nDevice Minor: \t 0\n")
}

// PlaceNearGPU puts a device on a new PCIe switch together with a new GPU, at the distance PIX. It returns the
// GPU's address. The device gets the given address unless it has a file uevent, which must then agree.
func (k *Kernel) PlaceNearGPU(device, address string) (gpu string) {
	domain := k.newDomain(device, address)
	upstream := fmt.Sprintf("pci%[1]s:00/%[1]s:00:01.0/%[1]s:01:00.0/", domain)
	gpu = domain + ":04:00.0"
	k.PlaceFunction(upstream+domain+":02:00.0/"+address, 0)
	k.PlaceFunction(upstream+domain+":02:01.0/"+gpu, 0, NVIDIAGPU)
	return gpu
}

// PlaceFarFromGPUs puts a device on a host bridge of its own, at the distance NODE from the GPUs of [Kernel.PlaceNearGPU].
func (k *Kernel) PlaceFarFromGPUs(device, address string) {
	domain := k.newDomain(device, address)
	k.PlaceFunction(fmt.Sprintf("pci%[1]s:00/%[1]s:00:01.0/%[2]s", domain, address), 0)
}

// newDomain gives a device its address, and returns a PCI domain for the bridges above it that nothing else has.
func (k *Kernel) newDomain(device, address string) string {
	uevent := DeviceDir(device) + "/device/uevent"
	if _, err := k.Identify(uevent); err != nil {
		k.Write(uevent, "PCI_SLOT_NAME="+address+"\n")
	}
	const firstDomain = 0xa000
	return fmt.Sprintf("%04x", firstDomain+len(*k.ancestries()))
}
