package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// PortMetrics are the metrics without which the inventory cannot tell what a port is, or how it is doing.
var PortMetrics = []string{semconv.DeviceInfo, semconv.PortInfo, semconv.PortState}

// Inventory has a host's devices and ports, in the order of their names.
type Inventory struct {
	Devices []Device
	Ports   []Port
	// Complete says that the state of every port is known. Otherwise nothing follows from a port that is missing.
	Complete bool
	// Unread is the number of devices whose ports are missing because they could not be read.
	Unread int

	deviceByName map[string]*Device
	portByPlace  map[Place]*Port
}

// Device is an RDMA device. What is not known is empty.
type Device struct {
	Name, Driver, Model, Board, Firmware, PCIAddress string
	Virtual                                          bool
	// NearGPU says that it shares a PCIe switch with a GPU.
	NearGPU bool
	// NearGPUUnknown says that NearGPU is not known yet, because the deadline has cut off the search for GPUs.
	NearGPUUnknown bool

	hasPorts bool
}

// Port is a port of a device. What is not known is empty.
type Port struct {
	Place
	Adapter           *Device
	LinkLayer, Netdev string
	// Physical is false for the port of a virtual function, and for a representor.
	Physical bool
	// State is one of package rdma's, or rdma.StateUnknown.
	State int
	// Speed is in bits a second.
	Speed uint64
}

// IsActive reports whether the port can carry traffic.
func (p *Port) IsActive() bool {
	return p.State == rdma.StateActive || p.State == rdma.StateActiveDefer
}

// IsStarting reports whether the port has a link, but has not been made active.
func (p *Port) IsStarting() bool { return p.State == rdma.StateInit || p.State == rdma.StateArmed }

// IsDown reports whether the port is known to have no link.
func (p *Port) IsDown() bool { return p.State == rdma.StateDown || p.State == rdma.StateNop }

// Meets reports whether the port counts towards the expected ones.
func (p *Port) Meets(expected collect.Expected) bool {
	return p.Physical && p.IsActive() && p.Speed >= expected.Speed
}

// Card returns what the functions of one adapter have in common: their PCI address without the function's number.
func (d *Device) Card() string {
	card, _, _ := strings.Cut(d.PCIAddress, ".")
	return cmp.Or(card, d.Name)
}

// Function returns the number of the device's PCI function, or "0" if that is not known.
func (d *Device) Function() string {
	_, function, _ := strings.Cut(d.PCIAddress, ".")
	return cmp.Or(function, "0")
}

// Device returns the device of that name, or nil.
func (in *Inventory) Device(name string) *Device { return in.deviceByName[name] }

// Port returns the port at that place, or nil.
func (in *Inventory) Port(at Place) *Port { return in.portByPlace[at] }

// CountMeeting returns the number of ports that count towards the expected ones.
func (in *Inventory) CountMeeting(expected collect.Expected) (count int) {
	for i := range in.Ports {
		if in.Ports[i].Meets(expected) {
			count++
		}
	}
	return count
}

// IsVirtual reports whether a place is known to be a virtual function or a representor. Most checks pass over those,
// as they come and go with their users, and their links are another port's.
func (in *Inventory) IsVirtual(at Place) bool {
	if port := in.Port(at); port != nil {
		return !port.Physical
	}
	device := in.Device(at.Device)
	return device != nil && device.Virtual
}

func (s *Snapshot) takeInventory() {
	if s.deviceByName == nil {
		s.deviceByName = map[string]*Device{}
		s.portByPlace = map[Place]*Port{}
	}
	s.listDevices()
	s.listPorts()
	s.findGaps()
}

// findGaps works out what the inventory may lack.
func (s *Snapshot) findGaps() {
	s.Complete = !slices.ContainsFunc(s.Ports, func(p Port) bool { return p.Physical && p.State == rdma.StateUnknown })
	s.Unread = 0
	for _, status := range s.Statuses {
		if status.Family != semconv.FamilyPort {
			continue
		}
		if s.hidesPorts(status) {
			s.Complete = false
			if device := s.Device(status.Device); device == nil || !device.hasPorts {
				s.Unread++
			}
		}
		// The reader without a device has the list of devices, and the search for GPUs.
		if status.Device == "" {
			s.hasSearchedGPUs = s.hasSearchedGPUs || !status.CutOff
		}
	}
	for i := range s.Devices {
		s.Devices[i].NearGPUUnknown = !s.hasSearchedGPUs
	}
}

func (s *Snapshot) listDevices() {
	s.Devices = s.Devices[:0]
	for _, p := range s.Points(semconv.DeviceInfo) {
		virtual, _ := p.Attributes.Value(semconv.VirtualKey)
		s.Devices = append(s.Devices, Device{
			Name:       p.Attribute(semconv.DeviceNameKey),
			Driver:     p.Attribute(semconv.DriverKey),
			Model:      p.Attribute(semconv.ModelKey),
			Board:      p.Attribute(semconv.BoardKey),
			Firmware:   p.Attribute(semconv.FirmwareKey),
			PCIAddress: p.Attribute(semconv.PCIAddressKey),
			Virtual:    virtual.AsBool(),
		})
	}
	slices.SortFunc(s.Devices, func(a, b Device) int { return compareNames(a.Name, b.Name) })
	clear(s.deviceByName)
	for i := range s.Devices {
		s.deviceByName[s.Devices[i].Name] = &s.Devices[i]
	}

	for _, p := range s.Points(semconv.DeviceGPUInfo) {
		distance := p.Attribute(semconv.GPUDistanceKey)
		if device := s.Device(p.Attribute(semconv.DeviceNameKey)); device != nil {
			device.NearGPU = distance == semconv.GPUDistancePIX || distance == semconv.GPUDistancePXB
		}
	}
}

// compareNames puts shorter names first, so that mlx5_2 comes before mlx5_10.
func compareNames(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

func (s *Snapshot) listPorts() {
	s.Ports = s.Ports[:0]
	for _, p := range s.Points(semconv.PortInfo) {
		at := PlaceOf(&p)
		device := s.Device(at.Device)
		if device == nil {
			continue
		}
		device.hasPorts = true
		s.Ports = append(s.Ports, Port{
			Place:     at,
			Adapter:   device,
			LinkLayer: p.Attribute(semconv.LinkLayerKey),
			Netdev:    p.Attribute(semconv.InterfaceKey),
			Physical:  !device.Virtual && !p.Attributes.HasValue(semconv.RepresentorKey),
			State:     rdma.StateUnknown,
		})
	}
	slices.SortFunc(s.Ports, func(a, b Port) int { return cmp.Or(compareNames(a.Device, b.Device), a.Port-b.Port) })
	clear(s.portByPlace)
	for i := range s.Ports {
		s.portByPlace[s.Ports[i].Place] = &s.Ports[i]
	}

	s.EachOfPort(semconv.PortState, func(port *Port, p *snapshot.Point) {
		if p.Int <= rdma.StateActiveDefer {
			port.State = int(p.Int)
		}
	})
	// The metric is in bytes a second.
	s.EachOfPort(semconv.PortSpeed, func(port *Port, p *snapshot.Point) { port.Speed = uint64(p.Int) * 8 })
}

// EachOfPort visits the points of a metric that belong to a port of the inventory.
func (s *Snapshot) EachOfPort(name string, visit func(*Port, *snapshot.Point)) {
	points := s.Points(name)
	for i := range points {
		if port := s.Port(PlaceOf(&points[i])); port != nil {
			visit(port, &points[i])
		}
	}
}

// hidesPorts reports whether a reader's trouble may have kept physical ports out of the inventory.
func (s *Snapshot) hidesPorts(status collect.Status) bool {
	if status.Device == "" {
		// This reader has the list of devices, and other sources too. If any device is known, the list has been read,
		// and the trouble is another source's. That hides ports only if it is the list of another network namespace,
		// which is read only for owners, and whose failure takes the reader down.
		mayLackNamespaces := s.Env.Owners && (!status.Up || status.CutOff)
		return hasTrouble(status) && (len(s.Devices) == 0 || mayLackNamespaces)
	}
	device := s.Device(status.Device)
	if device == nil {
		return hasTrouble(status)
	}
	return !device.Virtual && (!status.Up || !device.hasPorts && hasTrouble(status))
}

func hasTrouble(status collect.Status) bool { return status.CutOff || status.HasFailure() }
