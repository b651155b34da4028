package transceiver

// This file follows CMIS, revision 5.2. Bytes 8 to 11 of the lower page are latched, and 134 to 153 of page 0x11.
// Only the first bank is read, which has the first eight lanes.

// These are in the lower page.
const (
	cmisFlatBit = 7 // of the status: there is no page but 0

	cmisState      = 3 // in bits 1 to 3
	cmisStateReady = 3

	// An application is one way to use the module. Its descriptor begins with the host's interface, and has the
	// number of optical lanes in the lower half of its third byte.
	cmisApplications     = 86
	cmisApplicationSize  = 4
	cmisApplicationCount = 8
	cmisLaneCountOffset  = 2
	cmisEndOfList        = 0xff
)

// These are in page 0.
const (
	cmisVendor       = 129
	cmisModel        = 148
	cmisSerial       = 166
	cmisMissingLanes = 210
	cmisTechnology   = 212
)

// These are in the page that says what the module offers.
const (
	cmisOffersPage = 1

	cmisModuleMonitors = 159
	cmisTemperatureBit = 0
	cmisVoltageBit     = 1

	cmisLaneMonitors     = 160
	cmisBiasBit          = 0
	cmisTransmitPowerBit = 1
	cmisReceivePowerBit  = 2
	// The two bits from cmisBiasScaleBit on are the power of 2 by which the bias and its limits are multiplied.
	cmisBiasScaleBit      = 3
	cmisReservedBiasScale = 3

	// cmisFirstLanes has a byte for each application, with a bit for each optical lane at which it may begin.
	cmisFirstLanes = 176
)

const (
	cmisLimitsPage = 2
	cmisLanesPage  = 0x11
)

// The readings of the first two are in the lower page, and those of the others in cmisLanesPage.
var (
	cmisTemperature   = monitor{reading: 14, limits: 128, scale: degrees}
	cmisVoltage       = monitor{reading: 16, limits: 136, scale: volts}
	cmisTransmitPower = monitor{reading: 154, limits: 176, scale: watts}
	cmisBias          = monitor{reading: 170, limits: 184, scale: amperes}
	cmisReceivePower  = monitor{reading: 186, limits: 192, scale: watts}
)

func readCMIS(memory Memory, head block) (Module, error) {
	about, err := memory.page(0, cmisVendor, cmisTechnology)
	if err != nil {
		return Module{}, err
	}
	module := Module{Vendor: about.textAt(cmisVendor), Model: about.textAt(cmisModel), Serial: about.textAt(cmisSerial)}
	if isPassiveCopper(about.byteAt(cmisTechnology)) || head.hasBit(statusOffset, cmisFlatBit) {
		return module, nil
	}
	offers, err := memory.page(cmisOffersPage, cmisModuleMonitors, cmisFirstLanes+cmisApplicationCount-1)
	if err != nil {
		module.noteFailure("list of sensors", err)
		return module, nil
	}
	limits, err := memory.page(cmisLimitsPage, cmisTemperature.limits, cmisReceivePower.limits+limitsSize-1)
	module.noteFailure("limits", err)
	module.noteFailure("readings", readCMISModuleSensors(&module, memory, offers, limits))
	module.noteFailure("lanes", readCMISLaneSensors(&module, memory, about, offers, limits))
	return module, nil
}

func readCMISModuleSensors(module *Module, memory Memory, offers, limits block) error {
	readings, err := memory.page(0, cmisTemperature.reading, cmisVoltage.reading+wordSize-1)
	if err != nil {
		return err
	}
	if offers.hasBit(cmisModuleMonitors, cmisTemperatureBit) {
		module.Temperature = cmisTemperature.decode(readings, limits, firstLane)
	}
	if offers.hasBit(cmisModuleMonitors, cmisVoltageBit) {
		module.Voltage = cmisVoltage.decodeUnlessZero(readings, limits)
	}
	return nil
}

func readCMISLaneSensors(module *Module, memory Memory, about, offers, limits block) error {
	hasBias := offers.hasBit(cmisLaneMonitors, cmisBiasBit)
	hasTransmitPower := offers.hasBit(cmisLaneMonitors, cmisTransmitPowerBit)
	hasReceivePower := offers.hasBit(cmisLaneMonitors, cmisReceivePowerBit)
	if !hasBias && !hasTransmitPower && !hasReceivePower {
		return nil
	}
	// In every other state the optics may be without power.
	state, err := memory.page(0, cmisState, cmisState)
	if err != nil || state.byteAt(cmisState)>>1&0b111 != cmisStateReady {
		return err
	}
	lanes, err := readCMISLanes(memory, offers)
	if err != nil {
		return err
	}
	readings, err := memory.page(cmisLanesPage, cmisTransmitPower.reading, cmisReceivePower.reading+maxLanes*wordSize-1)
	if err != nil {
		return err
	}
	lanes &^= laneSet(about.byteAt(cmisMissingLanes))
	lanes = nonZeroLanes(readings, lanes, cmisTransmitPower, cmisBias, cmisReceivePower)

	if hasTransmitPower {
		module.TransmitPower = cmisTransmitPower.decode(readings, limits, lanes)
	}
	if hasReceivePower {
		module.ReceivePower = cmisReceivePower.decode(readings, limits, lanes)
	}
	if exponent := offers.byteAt(cmisLaneMonitors) >> cmisBiasScaleBit & 0b11; hasBias && exponent != cmisReservedBiasScale {
		factor := float64(int(1) << exponent)
		bias := cmisBias
		bias.scale = func(word uint16) float64 { return amperes(word) * factor }
		module.Bias = bias.decode(readings, limits, lanes)
	}
	return nil
}

// readCMISLanes returns the optical lanes that any of the module's applications can use, or all if it names none.
func readCMISLanes(memory Memory, offers block) (laneSet, error) {
	applications, err := memory.page(0, cmisApplications, cmisApplications+cmisApplicationCount*cmisApplicationSize-1)
	if err != nil {
		return 0, err
	}
	var lanes laneSet
	for i := range cmisApplicationCount {
		descriptor := cmisApplications + i*cmisApplicationSize
		if applications.byteAt(descriptor) == cmisEndOfList {
			break
		}
		firstLanes := laneSet(offers.byteAt(cmisFirstLanes + i))
		for further := range applications.byteAt(descriptor+cmisLaneCountOffset) & 0x0f {
			lanes |= firstLanes << further
		}
	}
	if lanes == 0 {
		return ^laneSet(0), nil
	}
	return lanes, nil
}
