package ports

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// sensorsPerRead bounds what temperatures cost, as each is a firmware command. A device with more sensors has them
// read in turn. mlx5 has two as a rule: the chip's and the module's (drivers/net/ethernet/mellanox/mlx5/core/hwmon.c).
const sensorsPerRead = 3

// hotWithin is how close to its limit, in °C, a temperature is too high to wait for the next slow round.
const hotWithin = 5

// sensorsReader reads a device's temperatures. Documentation/hwmon/sysfs-interface.rst describes the files.
type sensorsReader struct {
	// port is the one of the device's ports whose counters have answered before each read.
	*port
	dir string

	sensors   []sensor
	listTimer refreshTimer
	listErr   error
	// next is the index of the sensor whose turn it is.
	next int
	// slowValue says when they were last read.
	slowValue
}

type sensor struct {
	name  string
	input *host.File
	// The temperatures are in °C. A limit of 0 is none.
	limit       float64
	temperature float64
	err         error
}

// newSensors returns nil if the device has none.
func (p *port) newSensors() *collect.Source {
	d := p.device
	r := &sensorsReader{port: p, dir: topology.DeviceClass + "/" + d.rdma.Name() + "/device/hwmon"}
	if !d.kernelHost().Exists(r.dir) {
		return nil
	}
	source := d.newSource("temperatures", schedule.Settings{Lane: &d.lanes.sensors, Gate: &d.lanes.gate}, r.read)
	source.Secondary = true
	source.Close = r.close
	if !d.Exports(d.metrics.temperature) {
		// Only the checks look at them, and those must not add firmware commands to a preset that was chosen to be cheap.
		return d.readSeldom(source)
	}
	return source
}

func (r *sensorsReader) read(out *collect.Output) error {
	// mlx5 logs each command that fails. The refusal has been reported with the port's counters.
	if r.driver == mlx5 && r.firmwareRefuses.Load() {
		out.Defer()
		return nil
	}
	if r.canRepeat() {
		out.BeginRepeated("", r.readAt)
	} else {
		r.readSensors()
	}

	out.Fail(r.listErr)
	for _, s := range r.sensors {
		out.Fail(s.err)
		// mlx5 gives 0 for a module that has been pulled.
		if s.err != nil || r.driver == mlx5 && s.temperature == 0 {
			continue
		}
		labels := r.device.labels(out).Text(semconv.SensorNameKey, s.name)
		out.FractionalLevel(r.metrics.temperature, labels, s.temperature)
		if s.limit > 0 {
			out.FractionalLevel(r.metrics.temperatureLimit, labels, s.limit)
		}
	}
	return nil
}

func (r *sensorsReader) canRepeat() bool {
	needsWatching := func(s sensor) bool { return s.err != nil || s.limit > 0 && s.temperature >= s.limit-hotWithin }
	// If they are not exported, the source is read seldom anyway.
	if len(r.sensors) == 0 || !r.Exports(r.metrics.temperature) || !r.firmwareAnswers.Load() {
		return false
	}
	return !r.slow.isDue(&r.slowValue) && !slices.ContainsFunc(r.sensors, needsWatching)
}

func (r *sensorsReader) readSensors() {
	turns := min(sensorsPerRead, len(r.sensors))
	if r.slow.isOn() {
		turns = len(r.sensors) // Otherwise a sensor's turn could be several rounds away.
	}
	if len(r.sensors) == 0 || r.isCostlyRefreshDue(&r.listTimer) {
		r.listTimer.restart()
		r.listErr = r.list()
		turns = len(r.sensors)
	}
	for range turns {
		r.next %= len(r.sensors)
		s := &r.sensors[r.next]
		s.temperature, s.err = readTemperature(s.input)
		r.next++
	}
	r.slow.noteRead(&r.slowValue, false)
}

// list finds the sensors, with their names and limits.
func (r *sensorsReader) list() error {
	r.close()
	var errs fault.List
	chips, err := r.kernelHost().List(r.dir)
	errs.Add(err)
	for _, chip := range chips {
		files, err := r.kernelHost().List(r.dir + "/" + chip.Name)
		errs.Add(err)
		for _, file := range files {
			if channel, isInput := strings.CutSuffix(file.Name, "_input"); isInput && strings.HasPrefix(channel, "temp") {
				errs.Add(r.add(chip.Name, channel))
			}
		}
	}
	return errs.Err()
}

func (r *sensorsReader) add(chip, channel string) error {
	h := r.kernelHost()
	prefix := r.dir + "/" + chip + "/" + channel
	label, _ := h.Text(prefix + "_label") // Many drivers have none.
	s := sensor{name: cmp.Or(label, channel), input: h.File(prefix + "_input")}
	for slices.ContainsFunc(r.sensors, func(other sensor) bool { return other.name == s.name }) {
		s.name += " " + channel
	}
	var err error
	if r.Wants(r.metrics.temperatureLimit) {
		s.limit, err = readLimit(h, prefix+"_crit")
		if fault.IsAbsent(err) {
			s.limit, err = readLimit(h, prefix+"_max")
		}
	}
	r.sensors = append(r.sensors, s)
	return err
}

func readLimit(h *host.Host, path string) (float64, error) {
	file := h.File(path)
	defer file.Close()
	return readTemperature(file)
}

// readTemperature returns °C. It refuses what no sensor can have measured, which would otherwise fail the host for heat:
// mlx5 takes its register for unsigned, so that a temperature below zero reads as some 8,000 °C.
func readTemperature(file *host.File) (celsius float64, err error) {
	const coldest, hottest = -100_000, 250_000
	err = file.Parse("thousandths of a degree, up to 250 °C", func(content []byte) bool {
		thousandths, err := strconv.Atoi(string(content))
		if err != nil || thousandths < coldest || thousandths > hottest {
			return false
		}
		celsius = float64(thousandths) / 1000
		return true
	})
	return celsius, err
}

func (r *sensorsReader) close() {
	for _, s := range r.sensors {
		s.input.Close()
	}
	r.sensors = nil
}
