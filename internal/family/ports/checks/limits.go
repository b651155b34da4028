package checks

import (
	"math"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file compares readings with the limits that the device or the module itself gives. It has none of its own.

var temperatureMetrics = []string{
	semconv.DeviceTemperature, semconv.DeviceTemperatureLimit, semconv.ModuleTemperature, semconv.ModuleTemperatureLimit,
}

const coolingRemedy = "check the fans, the air flow and the temperature at the inlet"

func checkTemperatures(s *check.Snapshot, r check.Reporter) {
	for _, reading := range s.Points(semconv.DeviceTemperature) {
		for _, limit := range s.Points(semconv.DeviceTemperatureLimit) {
			if reading.Float >= limit.Float && reading.Attributes.Equals(&limit.Attributes) {
				r.Report(check.Failed, check.PlaceOf(&reading), coolingRemedy,
					"its sensor %s is at %.1f °C, where the limit is %.1f °C", reading.Attribute(semconv.SensorNameKey), reading.Float, limit.Float)
			}
		}
	}
	for _, reading := range s.Points(semconv.ModuleTemperature) {
		status, limit, isBeyond := worstLimit(&reading, s.Points(semconv.ModuleTemperatureLimit))
		if isBeyond {
			r.Report(status, check.PlaceOf(&reading), coolingRemedy+"; if the other modules are fine, replace this one",
				"the module of %s is at %.1f °C, where its limit is %.1f °C", reading.Attribute(semconv.InterfaceKey), reading.Float, limit)
		}
	}
}

// darkLane is the power, in watts, up to which a lane has no light at all: -30 dBm. A link that is up does not use such
// a lane. Modules have them where a cable is split, or a port uses fewer lanes than the module has.
const darkLane = 1e-6

// checkOpticalPower judges only links that are up. A module without a fibre is dark, and that may be intended.
func checkOpticalPower(s *check.Snapshot, r check.Reporter) {
	s.EachOfPort(semconv.ModulePower, func(port *check.Port, reading *snapshot.Point) {
		netdev := reading.Attribute(semconv.InterfaceKey)
		if !port.IsActive() || reading.Float <= darkLane {
			return
		}
		status, limit, isBeyond := worstLimit(reading, s.Points(semconv.ModulePowerLimit))
		if !isBeyond || isMemberDown(s, port, netdev) {
			return
		}
		verb, remedy := "sends", "replace the module"
		if reading.Attribute(semconv.DirectionKey) == semconv.Receive {
			verb, remedy = "receives", "clean and reseat both ends of the fibre; then try another fibre, and another module at the switch"
		}
		r.Report(status, port.Place, remedy, "%s %s %.1f dBm on lane %s, where its module's limit is %.1f dBm",
			netdev, verb, dBm(reading.Float), reading.Attribute(semconv.LaneKey), dBm(limit))
	})
}

func dBm(watts float64) float64 { return 10 * math.Log10(watts*1000) }

// worstLimit returns the most serious of a module's limits that a reading has passed. An alarm fails, and a warning warns.
func worstLimit(reading *snapshot.Point, limits []snapshot.Point) (status check.Status, limit float64, isBeyond bool) {
	for _, candidate := range limits {
		if !haveSame(reading, &candidate, semconv.DeviceNameKey, semconv.InterfaceKey, semconv.DirectionKey) {
			continue
		}
		isAbove := reading.Float > candidate.Float
		isBelow := reading.Float < candidate.Float
		limitType := candidate.Attribute(semconv.LimitTypeKey)
		switch {
		case limitType == semconv.LimitHighCritical && isAbove, limitType == semconv.LimitLowCritical && isBelow:
			return check.Failed, candidate.Float, true
		case limitType == semconv.LimitHighDegraded && isAbove, limitType == semconv.LimitLowDegraded && isBelow:
			status, limit, isBeyond = check.Warning, candidate.Float, true
		}
	}
	return status, limit, isBeyond
}

func haveSame(a, b *snapshot.Point, keys ...attribute.Key) bool {
	for _, key := range keys {
		if a.Attribute(key) != b.Attribute(key) {
			return false
		}
	}
	return true
}
