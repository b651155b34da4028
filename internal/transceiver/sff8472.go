package transceiver

import "math"

// This file follows SFF-8472, revision 12.4. A module may latch bytes 112 to 117 of its second address.

// These are at the first address.
const (
	sfpCable           = 8
	sfpPassiveCableBit = 2

	sfpVendor = 20
	sfpModel  = 40
	sfpSerial = 68

	sfpMonitoring = 92
	// A module with sfpAddressChangeBit shows its second address only after a write.
	sfpAddressChangeBit = 2
	sfpExternalBit      = 4
	sfpHasSensorsBit    = 6

	// sfpCompliance is 0 in a module that does not follow SFF-8472, and so has no second address.
	sfpCompliance = 94
)

// These are at the second address.
const (
	// The receive power is a polynomial of the fourth degree. Its coefficients are floats of 32 bits, the highest first.
	sfpReceivePolynomial = 56
	sfpCoefficients      = 5
	sfpCoefficientSize   = 4

	// The other sensors each have a slope, in steps of 1/256, and then a signed offset.
	sfpBiasLine          = 76
	sfpTransmitPowerLine = 80
	sfpTemperatureLine   = 84
	sfpVoltageLine       = 88
	sfpLastConstant      = 91

	sfpStatus      = 110
	sfpNotReadyBit = 0
)

// sfpMonitors has the five sensors of a module, whose scales depend on how it is calibrated.
type sfpMonitors struct {
	temperature, voltage, bias, transmitPower, receivePower monitor
}

var internallyCalibrated = sfpMonitors{
	temperature:   monitor{reading: 96, limits: 0, scale: degrees},
	voltage:       monitor{reading: 98, limits: 8, scale: volts},
	bias:          monitor{reading: 100, limits: 16, scale: amperes},
	transmitPower: monitor{reading: 102, limits: 24, scale: watts},
	receivePower:  monitor{reading: 104, limits: 32, scale: watts},
}

func readSFF8472(memory Memory) (Module, error) {
	about, err := memory.page(0, sfpCable, sfpCompliance)
	if err != nil {
		return Module{}, err
	}
	module := Module{Vendor: about.textAt(sfpVendor), Model: about.textAt(sfpModel), Serial: about.textAt(sfpSerial)}
	hasSensors := about.hasBit(sfpMonitoring, sfpHasSensorsBit) && about.byteAt(sfpCompliance) != 0
	if hasSensors && !about.hasBit(sfpMonitoring, sfpAddressChangeBit) && !about.hasBit(sfpCable, sfpPassiveCableBit) {
		module.noteFailure("readings", readSFPSensors(&module, memory, about.hasBit(sfpMonitoring, sfpExternalBit)))
	}
	return module, nil
}

func readSFPSensors(module *Module, memory Memory, isExternal bool) error {
	monitors := internallyCalibrated
	readings, err := memory.diagnostics(monitors.temperature.reading, sfpStatus)
	if err != nil || readings.hasBit(sfpStatus, sfpNotReadyBit) {
		return err
	}
	if isExternal {
		constants, err := memory.diagnostics(sfpReceivePolynomial, sfpLastConstant)
		if err != nil {
			return err
		}
		monitors = externallyCalibrated(constants)
	}
	limits, err := memory.diagnostics(monitors.temperature.limits, monitors.receivePower.limits+limitsSize-1)
	module.noteFailure("limits", err)

	module.Temperature = monitors.temperature.decode(readings, limits, firstLane)
	module.Voltage = monitors.voltage.decodeUnlessZero(readings, limits)
	lanes := nonZeroLanes(readings, firstLane, monitors.bias, monitors.transmitPower, monitors.receivePower)
	module.Bias = monitors.bias.decode(readings, limits, lanes)
	module.TransmitPower = monitors.transmitPower.decode(readings, limits, lanes)
	module.ReceivePower = monitors.receivePower.decode(readings, limits, lanes)
	return nil
}

// externallyCalibrated returns the monitors of a module whose readings and limits are the raw counts of its converters,
// and which leaves it to the host to apply its constants (section 9.3).
func externallyCalibrated(constants block) sfpMonitors {
	unsigned := func(offset int, stepsPerUnit float64) scale {
		return func(word uint16) float64 {
			return unsignedSteps(applyLine(constants, offset, float64(word))) / stepsPerUnit
		}
	}
	monitors := internallyCalibrated
	monitors.voltage.scale = unsigned(sfpVoltageLine, stepsPerVolt)
	monitors.bias.scale = unsigned(sfpBiasLine, stepsPerAmpere)
	monitors.transmitPower.scale = unsigned(sfpTransmitPowerLine, stepsPerWatt)
	monitors.temperature.scale = func(word uint16) float64 {
		return applyLine(constants, sfpTemperatureLine, float64(int16(word))) / stepsPerDegree
	}
	monitors.receivePower.scale = func(word uint16) float64 {
		return unsignedSteps(applyPolynomial(constants, float64(word))) / stepsPerWatt
	}
	return monitors
}

// applyLine returns NaN if the slope was never written.
func applyLine(constants block, offset int, count float64) float64 {
	slope := constants.wordAt(offset)
	if isBlank(slope) {
		return math.NaN()
	}
	return count*float64(slope)/256 + float64(int16(constants.wordAt(offset+wordSize)))
}

// applyPolynomial returns NaN if the coefficients were never written. All ones are a NaN themselves.
func applyPolynomial(constants block, count float64) float64 {
	var sum float64
	isWritten := false
	for i := range sfpCoefficients {
		coefficient := math.Float32frombits(constants.uint32At(sfpReceivePolynomial + i*sfpCoefficientSize))
		isWritten = isWritten || coefficient != 0
		sum = sum*count + float64(coefficient)
	}
	if !isWritten {
		return math.NaN()
	}
	return sum
}

// unsignedSteps returns NaN for a result that is far from fitting a word. In the dark, an offset can take it a little below 0.
func unsignedSteps(steps float64) float64 {
	if math.Abs(steps) > math.MaxUint16 {
		return math.NaN()
	}
	return max(steps, 0)
}
