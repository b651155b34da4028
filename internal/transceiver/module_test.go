package transceiver_test

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/otelrdma/otelrdma/internal/transceiver"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
)

const (
	sfp         = transceivertest.SFF8472
	qsfp        = transceivertest.SFF8636
	cmis        = transceivertest.CMIS
	diagnostics = transceivertest.Diagnostics
)

type (
	memory = transceivertest.Memory
	module = transceiver.Module
	sensor = transceiver.Sensor
)

// reader gives out a memory, and fails the test for a range that the kernel would refuse or that has a latched byte.
func reader(t *testing.T, m *memory) transceiver.Memory {
	return func(r transceiver.Range) ([]byte, error) {
		last := r.Offset + r.Length - 1
		if r.Length < 1 || r.Offset/128 != last/128 || (r.Page > 0 && r.Offset < 128) {
			t.Errorf("the kernel would refuse %+v", r)
		}
		touches := func(from, to int) bool { return r.Offset <= to && last >= from }
		var latched bool
		switch m[0] {
		case 0x02, 0x03:
			latched = r.Address == 0x51 && touches(112, 117)
		case 0x0c, 0x0d, 0x11:
			latched = touches(3, 21)
		default:
			latched = touches(8, 11) || (r.Page == 0x11 && touches(134, 153))
		}
		if latched {
			t.Errorf("%+v has a latched byte", r)
		}
		return m.Read(r.Address, r.Page, r.Offset, r.Length), nil
	}
}

// healthy returns what a healthy module was made from, as it should be decoded.
func healthy(standard transceivertest.Standard) module {
	convert := func(given transceivertest.Sensor) sensor {
		converted := sensor{
			Alarm:   &transceiver.Limits{Low: given.LowAlarm, High: given.HighAlarm},
			Warning: &transceiver.Limits{Low: given.LowWarning, High: given.HighWarning},
		}
		for lane, value := range given.Values {
			converted.Readings = append(converted.Readings, transceiver.Reading{Lane: lane, Value: value})
		}
		return converted
	}
	m := transceivertest.Healthy(standard)
	return module{
		Vendor: m.Vendor, Model: m.Model, Serial: m.Serial,
		Temperature: convert(m.Temperature), Voltage: convert(m.Voltage),
		ReceivePower: convert(m.ReceivePower), TransmitPower: convert(m.TransmitPower), Bias: convert(m.Bias),
	}
}

func sensors(m *module) []*sensor {
	return []*sensor{&m.Temperature, &m.Voltage, &m.ReceivePower, &m.TransmitPower, &m.Bias}
}

// These change what is expected.

func unchanged(*module) {}

func onlyTheName(m *module) { *m = module{Vendor: m.Vendor, Model: m.Model, Serial: m.Serial} }

func noLimits(m *module) {
	for _, s := range sensors(m) {
		s.Alarm, s.Warning = nil, nil
	}
}

func noTemperatureLimits(m *module) { m.Temperature.Alarm, m.Temperature.Warning = nil, nil }

func onlyLanes(lanes ...int) func(*module) {
	return func(m *module) {
		for _, s := range []*sensor{&m.ReceivePower, &m.TransmitPower, &m.Bias} {
			s.Readings = slices.DeleteFunc(s.Readings, func(r transceiver.Reading) bool { return !slices.Contains(lanes, r.Lane) })
			if len(lanes) == 0 {
				*s = sensor{}
			}
		}
	}
}

func apply(s *sensor, change func(float64) float64) {
	for i := range s.Readings {
		s.Readings[i].Value = change(s.Readings[i].Value)
	}
	for _, limits := range []*transceiver.Limits{s.Alarm, s.Warning} {
		*limits = transceiver.Limits{Low: change(limits.Low), High: change(limits.High)}
	}
}

// These change a memory.

func set(page, offset int, values ...byte) func(*memory) {
	return func(m *memory) { m.Set(page, offset, values...) }
}

func setWords(page, offset int, words ...int) func(*memory) {
	return func(m *memory) { m.SetWords(page, offset, words...) }
}

func fill(page, offset, length int, value byte) func(*memory) {
	return set(page, offset, slices.Repeat([]byte{value}, length)...)
}

func all(changes ...func(*memory)) func(*memory) {
	return func(m *memory) {
		for _, change := range changes {
			change(m)
		}
	}
}

func polynomial(coefficients ...float32) func(*memory) {
	return func(m *memory) {
		for i, coefficient := range coefficients {
			bits := math.Float32bits(coefficient)
			m.SetWords(diagnostics, 56+4*i, int(bits>>16), int(bits&0xffff))
		}
	}
}

// external asks for external calibration, with constants that change nothing.
var external = all(set(0, 92, 0x58), polynomial(0, 0, 0, 1, 0), setWords(diagnostics, 76, 256, 0, 256, 0, 256, 0, 256, 0))

func wantModule(t *testing.T, read transceiver.Memory, want module) {
	t.Helper()
	got, err := transceiver.Read(read)
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-6, 0)); diff != "" || err != nil {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
}

func TestRead(t *testing.T) {
	cases := map[string]struct {
		standard transceivertest.Standard
		change   func(*memory)
		want     func(*module)
	}{
		"an SFP":                            {sfp, all(), unchanged},
		"an SFP without sensors":            {sfp, set(0, 92, 0), onlyTheName},
		"an SFP from before SFF-8472":       {sfp, set(0, 94, 0), onlyTheName},
		"an SFP that needs a write":         {sfp, set(0, 92, 0x6c), onlyTheName},
		"an SFP of passive copper":          {sfp, set(0, 8, 0x04), onlyTheName},
		"an SFP that is not ready":          {sfp, set(diagnostics, 110, 0x01), onlyTheName},
		"an SFP in the dark":                {sfp, setWords(diagnostics, 104, 0), func(m *module) { m.ReceivePower.Readings[0].Value = 0 }},
		"an SFP that measures no light":     {sfp, fill(diagnostics, 100, 6, 0), onlyLanes()},
		"an SFP whose sensors are all ones": {sfp, fill(diagnostics, 96, 10, 0xff), onlyTheName},

		"calibration that changes nothing": {sfp, external, unchanged},
		"a slope and an offset": {sfp, all(external, setWords(diagnostics, 84, 384, -512)), func(m *module) {
			apply(&m.Temperature, func(degrees float64) float64 { return 1.5*degrees - 2 })
		}},
		"a polynomial": {sfp, all(external, polynomial(1e-15, 1e-10, 1e-5, 0.5, 7)), func(m *module) {
			apply(&m.ReceivePower, func(watts float64) float64 {
				x := watts * 1e7
				return (1e-15*x*x*x*x + 1e-10*x*x*x + 1e-5*x*x + 0.5*x + 7) / 1e7
			})
		}},
		"constants that are all zero": {sfp, all(external, fill(diagnostics, 56, 36, 0)), onlyTheName},
		"constants that are all ones": {sfp, all(external, fill(diagnostics, 56, 36, 0xff)), onlyTheName},
		"an absurd polynomial":        {sfp, all(external, polynomial(1e30)), func(m *module) { m.ReceivePower = sensor{} }},

		"a QSFP":                        {qsfp, all(), unchanged},
		"a QSFP with flat memory":       {qsfp, set(0, 2, 0x04), onlyTheName},
		"a QSFP that is not ready":      {qsfp, set(0, 2, 0x01), onlyTheName},
		"a QSFP of passive copper":      {qsfp, set(0, 147, 0xa0), onlyTheName},
		"a QSFP of active copper":       {qsfp, set(0, 147, 0xd0), onlyLanes()},
		"a QSFP with two lanes":         {qsfp, set(0, 113, 0x0c), onlyLanes(0, 1)},
		"a QSFP with one wavelength":    {qsfp, set(0, 192, 0x25), onlyLanes(0)},
		"a QSFP that measures no light": {qsfp, fill(0, 34, 24, 0), onlyLanes()},
		"a QSFP with a dark lane":       {qsfp, setWords(0, 38, 0), func(m *module) { m.ReceivePower.Readings[2].Value = 0 }},
		"a QSFP without receive power":  {qsfp, all(fill(0, 34, 8, 0), fill(3, 176, 8, 0)), func(m *module) { m.ReceivePower = sensor{} }},
		"a QSFP with few sensors": {qsfp, set(0, 220, 0x08), func(m *module) {
			m.Temperature, m.Voltage, m.TransmitPower = sensor{}, sensor{}, sensor{}
		}},
		"an old QSFP":                     {qsfp, all(set(0, 1, 5), set(0, 220, 0x0c)), unchanged},
		"an old QSFP without temperature": {qsfp, all(set(0, 1, 5), set(0, 220, 0x0c), setWords(0, 22, 0)), func(m *module) { m.Temperature = sensor{} }},
		"frost":                           {qsfp, setWords(0, 22, -640), func(m *module) { m.Temperature.Readings[0].Value = -2.5 }},
		"no voltage":                      {qsfp, setWords(0, 26, 0), func(m *module) { m.Voltage = sensor{} }},

		"limits that are all zero":    {qsfp, fill(3, 128, 128, 0), noLimits},
		"limits that are all ones":    {qsfp, fill(3, 128, 128, 0xff), noLimits},
		"a low limit above the high":  {qsfp, setWords(3, 128, 0, 80*256), noTemperatureLimits},
		"limits in a falling order":   {qsfp, setWords(3, 128, 80*256, 70*256, 5*256, 0), noTemperatureLimits},
		"alarms but no warnings":      {qsfp, setWords(3, 132, 0, 0), func(m *module) { m.Temperature.Warning = nil }},
		"a low limit of zero degrees": {qsfp, setWords(3, 134, 0), func(m *module) { m.Temperature.Warning.Low = 0 }},

		"CMIS":                           {cmis, all(), unchanged},
		"CMIS in an OSFP":                {cmis, set(0, 0, 0x19), unchanged},
		"CMIS in a QSFP":                 {cmis, set(0, 0, 0x1e), unchanged},
		"CMIS with flat memory":          {cmis, set(0, 2, 0x80), onlyTheName},
		"CMIS of passive copper":         {cmis, set(0, 212, 0x0a), onlyTheName},
		"CMIS at low power":              {cmis, set(0, 3, 0x03), onlyLanes()},
		"CMIS without sensors":           {cmis, set(1, 159, 0, 0), onlyTheName},
		"CMIS with only a receive power": {cmis, set(1, 160, 0x04), func(m *module) { m.TransmitPower, m.Bias = sensor{}, sensor{} }},
		"CMIS that lacks lanes":          {cmis, set(0, 210, 0xf0), onlyLanes(0, 1, 2, 3)},
		"CMIS that uses four lanes":      {cmis, set(0, 88, 0x84), onlyLanes(0, 1, 2, 3)},
		"CMIS that uses two lanes twice": {cmis, all(set(0, 88, 0x42), set(1, 176, 0x11)), onlyLanes(0, 1, 4, 5)},
		"CMIS without applications":      {cmis, set(0, 86, 0xff), unchanged},
		"CMIS with a scaled bias": {cmis, set(1, 160, 0x17), func(m *module) {
			apply(&m.Bias, func(amperes float64) float64 { return 4 * amperes })
		}},
		"CMIS with a reserved scale": {cmis, set(1, 160, 0x1f), func(m *module) { m.Bias = sensor{} }},

		"a name that is not text": {qsfp, set(0, 148, []byte("a\x1b[2J\n\xff\x00rest")...), func(m *module) { m.Vendor = `a\x1b[2J\x0a\xff` }},
		"a serial never written":  {qsfp, fill(0, 196, 16, 0xff), func(m *module) { m.Serial = "" }},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			m := transceivertest.Healthy(c.standard).Memory()
			c.change(m)
			want := healthy(c.standard)
			c.want(&want)
			wantModule(t, reader(t, m), want)
		})
	}
}

func TestPageThatFailsCostsOnlyItself(t *testing.T) {
	cases := map[string]struct {
		standard transceivertest.Standard
		page     uint8
		err      error
		want     func(*module)
		failure  string
	}{
		"limits that the driver does not offer": {qsfp, 3, syscall.EINVAL, noLimits, ""},
		"limits":                                {qsfp, 3, syscall.EIO, noLimits, "limits: " + syscall.EIO.Error()},
		"lanes":                                 {cmis, 0x11, syscall.EIO, onlyLanes(), "lanes: " + syscall.EIO.Error()},
		"an empty answer":                       {cmis, 1, nil, onlyTheName, "list of sensors: the module does not answer"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			whole := reader(t, transceivertest.Healthy(c.standard).Memory())
			want := healthy(c.standard)
			c.want(&want)
			want.Failure = c.failure
			wantModule(t, func(r transceiver.Range) ([]byte, error) {
				if r.Page == c.page {
					return nil, c.err
				}
				return whole(r)
			}, want)
		})
	}
}

func TestUnknownModuleIsAskedNothingMore(t *testing.T) {
	for identifier, want := range map[byte]error{0x00: transceiver.ErrNoModule, 0x06: transceiver.ErrUnknownStandard, 0xff: transceiver.ErrUnknownStandard} {
		reads := 0
		_, err := transceiver.Read(func(transceiver.Range) ([]byte, error) {
			reads++
			return []byte{identifier, 0, 0}, nil
		})
		if !errors.Is(err, want) || reads != 1 {
			t.Errorf("identifier %#x: %v after %d reads, want %v after 1", identifier, err, reads, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, standard := range transceivertest.Standards {
		f.Add(transceivertest.Healthy(standard).Memory()[:])
	}
	calibrated := transceivertest.Healthy(sfp).Memory()
	external(calibrated)
	f.Add(calibrated[:])
	f.Fuzz(func(t *testing.T, content []byte) {
		var m memory
		copy(m[:], content)
		got, _ := transceiver.Read(reader(t, &m))
		// JSON has no infinity and no NaN, and changes what is not UTF-8.
		stored, err := json.Marshal(got)
		var replayed module
		if err != nil || json.Unmarshal(stored, &replayed) != nil || !cmp.Equal(got, replayed) {
			t.Errorf("%+v does not survive a recording: %v", got, err)
		}
		if texts := got.Vendor + got.Model + got.Serial; strings.ContainsFunc(texts, unicode.IsControl) {
			t.Errorf("%q has a control character", texts)
		}
		for _, s := range sensors(&got) {
			for _, limits := range []*transceiver.Limits{s.Alarm, s.Warning} {
				if limits != nil && (limits.Low >= limits.High || len(s.Readings) == 0) {
					t.Errorf("limits %+v for the readings %v", *limits, s.Readings)
				}
			}
		}
	})
}
