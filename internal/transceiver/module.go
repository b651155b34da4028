// Package transceiver decodes the memory of a pluggable module or cable, by SFF-8472 (SFP), SFF-8636 (QSFP) and CMIS.
//
// Some of that memory holds flags that are cleared when they are read, and that the adapter's firmware relies on.
// This package therefore asks for exact ranges, none of which includes such a byte.
package transceiver

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Module is what a module says about itself. Recordings have it as JSON.
type Module struct {
	// The three texts are whatever the module's maker wrote, with all that is not printable spelled out.
	Vendor string `json:"vendor,omitempty"`
	Model  string `json:"model,omitempty"`
	Serial string `json:"serial,omitempty"`

	// The units are degrees Celsius, volts, watts and amperes.
	Temperature   Sensor `json:"temperature,omitzero"`
	Voltage       Sensor `json:"voltage,omitzero"`
	ReceivePower  Sensor `json:"receive_power,omitzero"`
	TransmitPower Sensor `json:"transmit_power,omitzero"`
	Bias          Sensor `json:"bias,omitzero"`

	// Failure says why sensors or limits are missing, if the module gave its name and then could not be read.
	Failure string `json:"failure,omitempty"`
}

// Sensor is one quantity that a module measures. It is the zero value if the module has no valid reading of it.
type Sensor struct {
	Readings []Reading `json:"readings,omitempty"`
	// Alarm and Warning are nil if the module has none that make sense.
	Alarm   *Limits `json:"alarm,omitempty"`
	Warning *Limits `json:"warning,omitempty"`
}

// Reading is a sensor's value on one lane. Lanes count from 0, which is also the lane of temperature and voltage.
type Reading struct {
	Lane  int     `json:"lane,omitempty"`
	Value float64 `json:"value"`
}

// Limits are the values between which a reading should lie.
type Limits struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

var (
	// ErrNoModule is the error for a port whose firmware answers with zeros in place of a module.
	ErrNoModule = fmt.Errorf("%w: the port has no module", fault.ErrAbsent)
	// ErrUnknownStandard is the error for a module whose first byte names a layout that is not decoded.
	ErrUnknownStandard = fmt.Errorf("%w module: it follows none of SFF-8472, SFF-8636 and CMIS", fault.ErrMalformed)
	// ErrNoAnswer is the error for an answer that is not as long as the range. Where later kernels give EIO, as for
	// an empty cage, mlx5 in Linux 6.1 gives the bytes that it has read so far.
	ErrNoAnswer = errors.New("the module does not answer")
)

// These are offsets in every standard. The byte after them is already latched in SFF-8636.
const (
	identifierOffset = 0
	revisionOffset   = 1
	statusOffset     = 2
)

// Read asks a module for all that it has. The error is nil once the module has given its name; see [Module.Failure].
func Read(memory Memory) (Module, error) {
	head, err := memory.page(0, identifierOffset, statusOffset)
	if err != nil {
		return Module{}, err
	}
	// The identifiers are those of SFF-8024, table 4-1.
	switch identifier := head.byteAt(identifierOffset); identifier {
	case 0x00:
		return Module{}, ErrNoModule
	case 0x02, 0x03: // Soldered to the board, and SFP.
		return readSFF8472(memory)
	case 0x0c, 0x0d, 0x11: // QSFP, QSFP+ and QSFP28.
		return readSFF8636(memory, head)
	case 0x18, 0x19, 0x1b, 0x1e, 0x1f, 0x20: // QSFP-DD, OSFP, DSFP, and QSFP, SFP-DD and SFP with CMIS.
		return readCMIS(memory, head)
	default:
		return Module{}, fmt.Errorf("identifier %#02x: %w", identifier, ErrUnknownStandard)
	}
}

// noteFailure keeps the first failure to read the sensors or their limits. EINVAL is none: a driver that offers only
// the start of the memory answers so for the rest (fallback_set_params in net/ethtool/eeprom.c).
func (m *Module) noteFailure(part string, err error) {
	if err != nil && m.Failure == "" && !errors.Is(err, syscall.EINVAL) {
		m.Failure = part + ": " + err.Error()
	}
}
