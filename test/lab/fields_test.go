//go:build lab

package lab

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// kernelSeries is "6.1" or "6.12".
var kernelSeries = sync.OnceValue(func() string {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		panic(err)
	}
	numbers := strings.Split(unix.ByteSliceToString(name.Release[:]), ".")
	return numbers[0] + "." + numbers[1]
})

var optionalCounterNames = []string{"cc_rx_ce_pkts", "cc_rx_cnp_pkts", "cc_tx_cnp_pkts"}

// These are settings of the PFCC register, which says what kinds of pause are switched on.
const (
	globalPauseOnly = "pfcc.pptx=1 pfcc.pprx=1 pfcc.pfctx=0 pfcc.pfcrx=0"
	pfcOnly         = "pfcc.pptx=0 pfcc.pprx=0 pfcc.pfctx=0xff pfcc.pfcrx=0xff"
	allPauses       = "pfcc.pptx=1 pfcc.pprx=1 pfcc.pfctx=0xff pfcc.pfcrx=0xff"
)

// registers sets the counters of a port, and keeps its own total of the events that each has counted. Those totals are
// what the exported values must be.
type registers struct {
	port     *guest.Function
	optional map[string]string // The field of each optional counter, by the counter's name.
	values   map[string]uint64 // The present value of each field.
	totals   map[string]uint64 // All events that each field has counted, through wraps and clears.
}

// newRegisters also makes the driver count each kind of module event a different number of times.
func newRegisters(port *guest.Function, layer guest.LinkLayer) *registers {
	r := &registers{port: port, values: map[string]uint64{}, totals: map[string]uint64{}}
	if layer == guest.RoCE {
		r.optional = port.EnableOptionalCounters(optionalCounterNames...)
	}
	for i, event := range moduleEvents {
		for range i + 1 {
			port.Set("%s", event.knobs)
			r.values[event.knobs]++
			r.totals[event.knobs]++
		}
	}
	return r
}

// fill gives every counter a value of its own, and returns those values. A lower seed gives lower values.
func (r *registers) fill(seed uint64) map[string]uint64 {
	values := r.port.Fill(seed)
	for i, name := range slices.Sorted(maps.Keys(r.optional)) {
		field := r.optional[name]
		values[field] = seed<<40 + uint64(i)
		r.port.Set("%s=%d", field, values[field])
	}
	values[integrityErrors] = values["ib.link_overrun_errors"] >> 4
	values[overrunErrors] = values["ib.link_overrun_errors"] & 0xf
	return values
}

// grow notes that fields have risen to these values.
func (r *registers) grow(values map[string]uint64) {
	for field, value := range values {
		r.totals[field] += value - r.values[field]
		r.values[field] = value
	}
}

// saturates reports whether a field stops at its maximum, as InfiniBand's error counters do. The others wrap.
func saturates(field string) bool { return strings.HasPrefix(field, "ib.") }

// riseToTheTop sets each field that saturates to its maximum. It brings the other 32-bit fields close to their wrap, and
// returns their names.
func (r *registers) riseToTheTop() (aboutToWrap []string) {
	values := map[string]uint64{}
	var settings strings.Builder
	for _, field := range r.port.Fields() {
		switch {
		case !field.IsCounter():
			continue
		case saturates(field.Name):
			values[field.Name] = 1<<field.Bits - 1
		case field.Bits == 32:
			aboutToWrap = append(aboutToWrap, field.Name)
			values[field.Name] = 1<<32 - 1000 - uint64(len(aboutToWrap))
		default:
			continue
		}
		fmt.Fprintf(&settings, "%s=%d ", field.Name, values[field.Name])
	}
	r.port.Set("%s", &settings)
	// These two counters have four bits each.
	values[integrityErrors] = 15
	values[overrunErrors] = 15
	r.grow(values)
	return aboutToWrap
}

// fall notes that fields have fallen to these values: some by a wrap, and the others because they were cleared.
func (r *registers) fall(values map[string]uint64, wrapped []string) {
	for field, value := range values {
		if slices.Contains(wrapped, field) {
			r.totals[field] += 1<<32 - r.values[field]
		}
		r.totals[field] += value
		r.values[field] = value
	}
}

// reading is what a series must show.
type reading struct {
	value float64
	unit  string
	kind  semconv.Kind
}

// readings adds up the origins of each series.
func (r *registers) readings(t *testing.T, origins []origin) map[string]reading {
	readings := map[string]reading{}
	for _, o := range origins {
		count, filled := r.totals[o.field]
		if !filled {
			t.Fatalf("%s has no value", o.field)
		}
		kind := semconv.Counter
		if o.isLevel() {
			count = r.values[o.field]
			kind = semconv.Gauge
		}
		readings[o.series] = reading{readings[o.series].value + float64(count)*o.scale(), o.unit, kind}
	}
	return readings
}

// seriesOf returns the name of a point's series, in the form of origin.series.
func seriesOf(p *snapshot.Point) string {
	series := strings.TrimPrefix(p.Name, "rdma.")
	for _, kv := range p.Attributes.ToSlice() {
		if kv.Key != semconv.DeviceNameKey && kv.Key != semconv.PortNumberKey && kv.Key != semconv.InterfaceKey {
			series += " " + kv.Value.String()
		}
	}
	return series
}

// differences returns a line for each way in which the points differ from what is wanted. A counter of the device that is
// not wanted is a difference too, so that no metric goes unchecked.
func differences(points testkit.Points, want map[string]reading) []string {
	var found []string
	missing := maps.Clone(want)
	for _, p := range points {
		series := seriesOf(&p)
		wanted, isWanted := missing[series]
		delete(missing, series)
		got := reading{p.Float, p.Unit, p.Kind}
		// Integers of these sizes are exact in a float64. Values in seconds may be rounded in their last digits.
		if isWanted && math.Abs(got.value-wanted.value) <= wanted.value*1e-15 {
			got.value = wanted.value
		}
		switch {
		case isWanted && got != wanted:
			found = append(found, fmt.Sprintf("%s is %v, want %v", series, got, wanted))
		case !isWanted && p.Kind == semconv.Counter && !strings.HasPrefix(series, "reader."):
			found = append(found, series+" comes from no known field")
		}
	}
	for series := range missing {
		found = append(found, series+" is missing")
	}
	slices.Sort(found)
	return found
}

// wantReadings checks the points of an export, and returns them.
func wantReadings(t *testing.T, points testkit.Points, when string, want map[string]reading) testkit.Points {
	t.Helper()
	if found := differences(points, want); len(found) > 0 {
		t.Fatalf("%s:\n%s", when, strings.Join(found, "\n"))
	}
	return points
}

func TestEveryMetricComesFromItsField(t *testing.T) {
	for _, c := range []struct {
		name       string
		layer      guest.LinkLayer
		pauses     string
		statistics []origin
		link       string
	}{
		{"InfiniBand", guest.InfiniBand, "", nil, "port.speed -> 25000000000\nport.info InfiniBand link_width=4 -> 1"},
		{"RoCE with global pause", guest.RoCE, globalPauseOnly, slices.Concat(statisticsOrigins(), globalPauseOrigins()), "port.speed -> 12500000000"},
		{"RoCE with PFC", guest.RoCE, pfcOnly, slices.Concat(statisticsOrigins(), pfcOrigins()), "port.info Ethernet -> 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			port := guest.AddPort(t, c.layer)
			port.Set("knob.pci_speed=3 knob.pci_width=8 %s", c.pauses)
			r := newRegisters(port, c.layer)
			origins := slices.Concat(standardOrigins(), hardwareOrigins(r.optional), c.statistics)

			r.grow(r.fill(2))
			// These are not read at every collection, or are the kernel's own counts. Each has a test of its own.
			elsewhere := "rdma.port.fec.blocks,rdma.port.carrier.losses,rdma.device.reporter.*,rdma.device.pcie.errors"
			if c.layer == guest.InfiniBand {
				elsewhere += ",rdma.port.phy.*"
			}
			a := startAgent(t, lines("otelrdma run --families=port,mlx5,ethtool --without-metrics='%s' --devices=%s", elsewhere, port.Device()))
			wantReadings(t, a.fresh(), "at the start", r.readings(t, origins)).Want(t, c.link, `
				port.up -> 1
				port.state -> 4
				port.physical_state -> 5
				port.counter.saturated -> none
				device.pcie.link.speed -> 8000000000
				device.pcie.link.max_speed -> 16000000000
				device.pcie.link.width -> 8
				device.pcie.link.max_width -> 16`)

			aboutToWrap := r.riseToTheTop()
			points := wantReadings(t, a.confirmed(), "at the top of the narrow fields", r.readings(t, origins))
			for _, o := range standardOrigins() {
				if saturates(o.field) {
					points.Want(t, lines("port.counter.saturated %s -> 1", o.name))
				} else {
					points.Want(t, lines("port.counter.saturated %s -> none", o.name))
				}
			}

			r.fall(r.fill(1), aboutToWrap)
			wantReadings(t, a.confirmed(), "after the 32-bit fields wrapped and the others were cleared", r.readings(t, origins)).
				Want(t, "port.counter.saturated -> none", "reader.errors -> none")
		})
	}
}

func TestStatisticsStandInForHiddenCounters(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	r := newRegisters(port, guest.RoCE)
	r.grow(r.fill(1))
	// The agent gets a view of the port's directory without counters/, as a container's own sysfs would give it.
	a := startAgent(t, lines(`unshare -m sh -ec 'mkdir -p /tmp/port; cd %s; cp state phys_state rate link_layer /tmp/port; mount --bind /tmp/port $PWD; cd /
		exec otelrdma run --metrics=rdma.port.io,rdma.port.packets --devices=%s'`, port.PortPath(""), port.Device()))
	wantReadings(t, a.fresh(), "without counters/", r.readings(t, standInOrigins()))
}

func TestPhysicalLayerOfInfiniBandComesFromItsFields(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	r := newRegisters(port, guest.InfiniBand)
	r.grow(r.fill(1))
	// The driver lists Ethernet's counters for an IPoIB netdev too, and those must be left out.
	origins := slices.DeleteFunc(statisticsOrigins(), func(o origin) bool {
		return !strings.HasPrefix(o.field, "phy") && !strings.HasPrefix(o.name, "module_")
	})
	points, _ := show(t, "otelrdma show --families=ethtool --devices="+port.Device())
	if found := differences(points, r.readings(t, origins)); len(found) > 0 {
		t.Error(strings.Join(found, "\n"))
	}
}
