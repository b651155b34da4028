package transceiver

// This file follows SFF-8636, revision 2.10a. Bytes 3 to 21 of the lower page are latched.

// These are in the lower page.
const (
	qsfpNotReadyBit = 0 // of the status
	qsfpFlatBit     = 2 // of the status: there is no page but 0

	qsfpFirstReading = 22
	qsfpLastReading  = 57
	// qsfpMissingLanes has a bit for each of the four lanes that the near end of a cable lacks.
	qsfpMissingLanes = 113
)

// These are in page 0.
const (
	qsfpTechnology = 147 // in the upper four bits
	qsfpVendor     = 148
	qsfpModel      = 168
	qsfpCompliance = 192
	qsfpSerial     = 196

	qsfpMonitors         = 220
	qsfpTransmitPowerBit = 2
	qsfpVoltageBit       = 4
	qsfpTemperatureBit   = 5
	// qsfpRevision28 is the first revision in which a module says whether it measures its temperature and voltage.
	qsfpRevision28 = 8
)

const (
	qsfpLimitsPage         = 3
	qsfpLanes      laneSet = 0b1111
)

var (
	qsfpTemperature   = monitor{reading: 22, limits: 128, scale: degrees}
	qsfpVoltage       = monitor{reading: 26, limits: 144, scale: volts}
	qsfpReceivePower  = monitor{reading: 34, limits: 176, scale: watts}
	qsfpBias          = monitor{reading: 42, limits: 184, scale: amperes}
	qsfpTransmitPower = monitor{reading: 50, limits: 192, scale: watts}
)

// These codes of a transmitter's technology are the same in SFF-8636 and CMIS. Those below them are lasers.
const (
	unequalizedCopper = 0x0a
	equalizedCopper   = 0x0b
)

func isPassiveCopper(technology byte) bool {
	return technology == unequalizedCopper || technology == equalizedCopper
}

func readSFF8636(memory Memory, head block) (Module, error) {
	about, err := memory.page(0, qsfpTechnology, qsfpMonitors)
	if err != nil {
		return Module{}, err
	}
	module := Module{Vendor: about.textAt(qsfpVendor), Model: about.textAt(qsfpModel), Serial: about.textAt(qsfpSerial)}
	technology := about.byteAt(qsfpTechnology) >> 4
	if isPassiveCopper(technology) || head.hasBit(statusOffset, qsfpFlatBit) || head.hasBit(statusOffset, qsfpNotReadyBit) {
		return module, nil
	}
	readings, err := memory.page(0, qsfpFirstReading, qsfpLastReading)
	if err != nil {
		module.noteFailure("readings", err)
		return module, nil
	}
	limits, err := memory.page(qsfpLimitsPage, qsfpTemperature.limits, qsfpTransmitPower.limits+limitsSize-1)
	module.noteFailure("limits", err)

	isOld := head.byteAt(revisionOffset) < qsfpRevision28
	if about.hasBit(qsfpMonitors, qsfpTemperatureBit) {
		module.Temperature = qsfpTemperature.decode(readings, limits, firstLane)
	} else if isOld {
		module.Temperature = qsfpTemperature.decodeUnlessZero(readings, limits)
	}
	if about.hasBit(qsfpMonitors, qsfpVoltageBit) || isOld {
		module.Voltage = qsfpVoltage.decodeUnlessZero(readings, limits)
	}
	if technology >= unequalizedCopper {
		return module, nil
	}

	lanes, err := readQSFPLanes(memory, about)
	module.noteFailure("lanes", err)
	lanes = nonZeroLanes(readings, lanes, qsfpReceivePower, qsfpBias, qsfpTransmitPower)
	module.ReceivePower = unlessUnused(qsfpReceivePower.decode(readings, limits, lanes))
	module.Bias = unlessUnused(qsfpBias.decode(readings, limits, lanes))
	if about.hasBit(qsfpMonitors, qsfpTransmitPowerBit) {
		module.TransmitPower = qsfpTransmitPower.decode(readings, limits, lanes)
	}
	return module, nil
}

// readQSFPLanes returns the optical lanes that the module says it has.
func readQSFPLanes(memory Memory, about block) (laneSet, error) {
	switch about.byteAt(qsfpCompliance) {
	case 0x25, 0x26, 0x27: // 100GBASE-DR, FR1 and LR1 put four electrical lanes on one wavelength (SFF-8024, table 4-4).
		return firstLane, nil
	}
	missing, err := memory.page(0, qsfpMissingLanes, qsfpMissingLanes)
	if err != nil {
		return 0, err
	}
	return qsfpLanes &^ laneSet(missing.byteAt(qsfpMissingLanes)), nil
}

// unlessUnused is for the sensors of which SFF-8636 does not say whether a module has them. One that has neither a
// limit nor any reading but 0 is taken not to be there.
func unlessUnused(sensor Sensor) Sensor {
	if sensor.Alarm != nil || sensor.Warning != nil {
		return sensor
	}
	for _, reading := range sensor.Readings {
		if reading.Value != 0 {
			return sensor
		}
	}
	return Sensor{}
}
