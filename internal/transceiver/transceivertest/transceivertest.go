// Package transceivertest makes the memory of modules for tests. It shares no code with package transceiver, so that a
// mistake there is not made here too, and the lab checks what it makes against ethtool.
package transceivertest

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Standard is the layout of a module's memory.
type Standard string

// These are the standards that a Module can follow.
const (
	SFF8472 Standard = "SFF-8472"
	SFF8636 Standard = "SFF-8636"
	CMIS    Standard = "CMIS"
)

// Standards lists them all.
var Standards = []Standard{SFF8472, SFF8636, CMIS}

// Module describes an optical module. The units are degrees Celsius, volts, watts and amperes.
type Module struct {
	Standard              Standard
	Vendor, Model, Serial string

	Temperature, Voltage, ReceivePower, TransmitPower, Bias Sensor
}

// Sensor has a value for each lane, or one for the whole module, and its limits.
type Sensor struct {
	Values                                       []float64
	LowAlarm, LowWarning, HighWarning, HighAlarm float64
}

// Healthy returns a module whose values all differ and lie within their limits. It has 1, 4 or 8 lanes, by its standard.
func Healthy(standard Standard) Module {
	lanes := map[Standard]int{SFF8472: 1, SFF8636: 4, CMIS: 8}[standard]
	return Module{
		Standard:    standard,
		Vendor:      "Example Optics",
		Model:       "EX-100",
		Serial:      "SN0123456789ABCD",
		Temperature: Sensor{Values: []float64{41.5}, LowAlarm: -10, LowWarning: -5, HighWarning: 70, HighAlarm: 80},
		Voltage:     Sensor{Values: []float64{3.28}, LowAlarm: 2.97, LowWarning: 3.1, HighWarning: 3.5, HighAlarm: 3.63},
		ReceivePower: Sensor{
			Values:   []float64{0.0008, 0.00081, 0.00082, 0.00083, 0.00084, 0.00085, 0.00086, 0.00087}[:lanes],
			LowAlarm: 0.00005, LowWarning: 0.0001, HighWarning: 0.002, HighAlarm: 0.003,
		},
		TransmitPower: Sensor{
			Values:   []float64{0.001, 0.00101, 0.00102, 0.00103, 0.00104, 0.00105, 0.00106, 0.00107}[:lanes],
			LowAlarm: 0.00015, LowWarning: 0.0002, HighWarning: 0.0025, HighAlarm: 0.0035,
		},
		Bias: Sensor{
			Values:   []float64{0.007, 0.0071, 0.0072, 0.0073, 0.0074, 0.0075, 0.0076, 0.0077}[:lanes],
			LowAlarm: 0.002, LowWarning: 0.003, HighWarning: 0.012, HighAlarm: 0.014,
		},
	}
}

// Diagnostics stands in for a page, and means the second address of SFF-8472.
const Diagnostics = -1

const (
	halfPage         = 128
	diagnosticsStart = (0x11 + 2) * halfPage
)

// Memory is a module's lower page, its upper pages 0 to 0x11, and the 256 bytes of its second address.
// The lab's firmware model keeps it in the same order.
type Memory [diagnosticsStart + 2*halfPage]byte

// From returns the memory from an offset on. As in a module, the page matters only for offsets from 128 on.
func (m *Memory) From(page, offset int) []byte {
	switch {
	case page == Diagnostics:
		return m[diagnosticsStart+offset:]
	case offset < halfPage:
		return m[offset:]
	}
	return m[page*halfPage+offset:]
}

// Read returns bytes as a driver does, by their address on the bus.
func (m *Memory) Read(address, page uint8, offset, length int) []byte {
	if address == 0x51 {
		return m.From(Diagnostics, offset)[:length]
	}
	return m.From(int(page), offset)[:length]
}

// Set writes bytes.
func (m *Memory) Set(page, offset int, values ...byte) { copy(m.From(page, offset), values) }

// SetWords writes numbers of 16 bits, which may be negative.
func (m *Memory) SetWords(page, offset int, words ...int) {
	for i, word := range words {
		binary.BigEndian.PutUint16(m.From(page, offset+2*i), uint16(word))
	}
}

// These are the values of one step of a word.
const (
	degree = 1.0 / 256
	volt   = 100e-6
	watt   = 0.1e-6
	ampere = 2e-6
)

// place is a page and an offset.
type place [2]int

func (m *Memory) setSensor(sensor Sensor, step float64, values, limits place) {
	set := func(at place, quantities ...float64) {
		for i, quantity := range quantities {
			m.SetWords(at[0], at[1]+2*i, int(math.Round(quantity/step)))
		}
	}
	set(values, sensor.Values...)
	set(limits, sensor.HighAlarm, sensor.LowAlarm, sensor.HighWarning, sensor.LowWarning)
}

func (m *Memory) setTexts(module Module, vendor, model, serial int) {
	for offset, text := range map[int]string{vendor: module.Vendor, model: module.Model, serial: module.Serial} {
		m.Set(0, offset, fmt.Appendf(nil, "%-16s", text)[:16]...)
	}
}

// Memory lays the module out by its standard.
func (module Module) Memory() *Memory {
	m := new(Memory)
	switch module.Standard {
	case SFF8472:
		m.Set(0, 0, 0x03, 0x04)
		m.Set(0, 92, 0x68, 0x80, 0x08) // It has sensors, calibrates them itself, has limits, and follows revision 12.
		m.setTexts(module, 20, 40, 68)
		m.setSensor(module.Temperature, degree, place{Diagnostics, 96}, place{Diagnostics, 0})
		m.setSensor(module.Voltage, volt, place{Diagnostics, 98}, place{Diagnostics, 8})
		m.setSensor(module.Bias, ampere, place{Diagnostics, 100}, place{Diagnostics, 16})
		m.setSensor(module.TransmitPower, watt, place{Diagnostics, 102}, place{Diagnostics, 24})
		m.setSensor(module.ReceivePower, watt, place{Diagnostics, 104}, place{Diagnostics, 32})
	case SFF8636:
		m.Set(0, 0, 0x11, 0x08)
		m.Set(0, 128, 0x11)
		m.Set(0, 220, 0x3c) // It has every sensor.
		m.setTexts(module, 148, 168, 196)
		m.setSensor(module.Temperature, degree, place{0, 22}, place{3, 128})
		m.setSensor(module.Voltage, volt, place{0, 26}, place{3, 144})
		m.setSensor(module.ReceivePower, watt, place{0, 34}, place{3, 176})
		m.setSensor(module.Bias, ampere, place{0, 42}, place{3, 184})
		m.setSensor(module.TransmitPower, watt, place{0, 50}, place{3, 192})
	case CMIS:
		m.Set(0, 0, 0x18, 0x52, 0x00, 0x07)              // It is a QSFP-DD, and ready.
		m.Set(0, 85, 0x01, 0x11, 0x10, 0x88, 0x01, 0xff) // Its one application is 400GBASE-SR8,
		m.Set(1, 176, 0x01)                              // which begins at the first lane.
		m.Set(0, 128, 0x18)
		m.Set(1, 159, 0x03, 0x07) // It has every sensor.
		m.setTexts(module, 129, 148, 166)
		m.setSensor(module.Temperature, degree, place{0, 14}, place{2, 128})
		m.setSensor(module.Voltage, volt, place{0, 16}, place{2, 136})
		m.setSensor(module.TransmitPower, watt, place{0x11, 154}, place{2, 176})
		m.setSensor(module.Bias, ampere, place{0x11, 170}, place{2, 184})
		m.setSensor(module.ReceivePower, watt, place{0x11, 186}, place{2, 192})
	default:
		panic("unknown standard " + module.Standard)
	}
	return m
}
