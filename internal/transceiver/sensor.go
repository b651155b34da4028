package transceiver

import "math"

// A scale turns a 16-bit word of a module into a quantity. It returns NaN if it cannot.
type scale func(word uint16) float64

// These are the steps of a word in one degree, volt, watt and ampere. All three standards agree on them.
const (
	stepsPerDegree = 256
	stepsPerVolt   = 10_000
	stepsPerWatt   = 10_000_000
	stepsPerAmpere = 500_000
)

func degrees(word uint16) float64 { return float64(int16(word)) / stepsPerDegree }
func volts(word uint16) float64   { return float64(word) / stepsPerVolt }
func watts(word uint16) float64   { return float64(word) / stepsPerWatt }
func amperes(word uint16) float64 { return float64(word) / stepsPerAmpere }

const (
	wordSize = 2
	// allOnes is what memory holds that was never written, and what a bus reads when nothing drives it.
	allOnes = 0xffff
	// limitsSize is that of a sensor's four limits: high alarm, low alarm, high warning and low warning.
	limitsSize = 4 * wordSize
)

// laneSet has a bit for each lane. The lowest is lane 0.
type laneSet uint8

const firstLane laneSet = 1

func (s laneSet) has(lane int) bool { return s&(1<<lane) != 0 }

const maxLanes = 8

// monitor says where a standard keeps a sensor.
type monitor struct {
	// reading is the offset of the first lane's word, which those of the others follow.
	reading int
	// limits is the offset of the four limits.
	limits int
	scale  scale
}

func (m monitor) word(readings block, lane int) uint16 {
	return readings.wordAt(m.reading + lane*wordSize)
}

// nonZeroLanes returns those of the lanes on which any of the monitors shows something.
//
// Many modules have fewer lanes than their memory has room for, or measure nothing on them, and do not say so. A lane
// that exists and works at all has a current in its laser, or light in one direction.
func nonZeroLanes(readings block, lanes laneSet, monitors ...monitor) (found laneSet) {
	for _, m := range monitors {
		for lane := range maxLanes {
			if lanes.has(lane) && !isBlank(m.word(readings, lane)) {
				found |= 1 << lane
			}
		}
	}
	return found
}

func isBlank(word uint16) bool { return word == 0 || word == allOnes }

// decode returns the sensor with its readings on some lanes. limits may be empty.
func (m monitor) decode(readings, limits block, lanes laneSet) Sensor {
	var sensor Sensor
	for lane := range maxLanes {
		if !lanes.has(lane) {
			continue
		}
		word := m.word(readings, lane)
		if value := m.scale(word); word != allOnes && !math.IsNaN(value) {
			sensor.Readings = append(sensor.Readings, Reading{Lane: lane, Value: value})
		}
	}
	if len(sensor.Readings) > 0 && !limits.isEmpty() {
		sensor.Alarm, sensor.Warning = m.decodeLimits(limits)
	}
	return sensor
}

// decodeUnlessZero is for a sensor of the whole module whose 0 can only mean that it is not there, such as the supply
// voltage of a module that answers.
func (m monitor) decodeUnlessZero(readings, limits block) Sensor {
	return m.decode(readings, limits, nonZeroLanes(readings, firstLane, m))
}

// decodeLimits leaves out a pair that is blank. If the limits contradict each other, there is no telling which of
// them is wrong, so it leaves out all.
func (m monitor) decodeLimits(limits block) (alarm, warning *Limits) {
	pair := func(offset int) *Limits {
		high := limits.wordAt(offset)
		low := limits.wordAt(offset + wordSize)
		if isBlank(high) && isBlank(low) {
			return nil
		}
		return &Limits{Low: m.scale(low), High: m.scale(high)}
	}
	alarm = pair(m.limits)
	warning = pair(m.limits + 2*wordSize)
	for _, given := range []*Limits{alarm, warning} {
		if given != nil && !given.areInOrder() {
			return nil, nil
		}
	}
	if alarm != nil && warning != nil && (warning.Low < alarm.Low || warning.High > alarm.High) {
		return nil, nil
	}
	return alarm, warning
}

// areInOrder is also false if either is NaN.
func (l *Limits) areInOrder() bool { return l.Low < l.High && l.High > 0 }
