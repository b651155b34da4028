package series

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

// device is a model of some counters that feed one series. Unlike the table, it knows what has truly happened.
type device struct {
	*source
	rule            Rule
	clearedTogether bool
	identity        Identity
	raw             []uint64
	truth           uint64
}

// maxGrowth keeps two intervals together within the 2^31 that the rule Wraps allows.
const maxGrowth = 1<<30 - 2

func (d *device) grow(i int, by uint64) {
	if d.rule == Wraps && uint32(d.raw[i]+by) == math.MaxUint32 {
		by++ // A counter that rests at all ones is taken for a failed device's.
	}
	d.truth += by
	d.raw[i] += by
	if d.rule == Wraps || d.rule == WrapsOften {
		d.raw[i] %= 1 << 32
	}
}

func (d *device) traffic(t *rapid.T) {
	for i := range d.raw {
		d.grow(i, rapid.Uint64Range(0, maxGrowth).Draw(t, "growth"))
	}
}

// collect reads the counters through distort, which may change a value or say that it cannot be read.
// Whatever it does, the total must not be above the truth.
func (d *device) collect(t *rapid.T, distort func(i int, value uint64) (uint64, bool)) {
	d.read(func() {
		d.batch.Begin(Section{Name: "counters"}, d.clearedTogether)
		for i, value := range d.raw {
			readable := true
			if distort != nil {
				value, readable = distort(i, value)
			}
			if readable {
				d.count(Reading{Value: value, Rule: d.rule, Part: Part{Number: i}, Identity: d.identity})
			} else {
				d.batch.MarkIncomplete(false)
			}
		}
	})
	if d.total() > d.truth {
		t.Fatalf("the total is %d, which invents %d", d.total(), d.total()-d.truth)
	}
}

// settle reads until nothing can be in doubt, and then nothing may be missing either.
func (d *device) settle(t *rapid.T) {
	d.collect(t, nil)
	d.collect(t, nil)
	if d.total() != d.truth {
		t.Fatalf("the total is %d, which has lost %d", d.total(), d.truth-d.total())
	}
}

func (d *device) oneWrongReading(t *rapid.T) {
	if d.rule == Clearable || d.rule == WrapsOften {
		t.Skip("the rule believes every reading")
	}
	victim := rapid.IntRange(0, len(d.raw)-1).Draw(t, "victim")
	d.traffic(t)
	wrong := []uint64{0, d.raw[victim] - rapid.Uint64Range(0, d.raw[victim]/2).Draw(t, "dip")}
	if d.rule == Wraps {
		wrong = append(wrong, math.MaxUint32)
	}
	d.collect(t, func(i int, value uint64) (uint64, bool) {
		if i == victim {
			value = rapid.SampledFrom(wrong).Draw(t, "wrong")
		}
		return value, true
	})
	d.traffic(t)
	d.settle(t)
}

func (d *device) oneUnreadable(t *rapid.T) {
	d.settle(t)
	victim := rapid.IntRange(0, len(d.raw)-1).Draw(t, "victim")
	d.traffic(t)
	d.collect(t, func(i int, value uint64) (uint64, bool) { return value, i != victim })
	d.traffic(t)
	d.settle(t)
}

// reset clears the counters. That shows only where one has not yet got back to half of its value, and where it is
// not a wrap. If they are cleared together, it is enough that the first shows it.
func (d *device) reset(t *rapid.T) {
	d.settle(t)
	before := append([]uint64(nil), d.raw...)
	for i, value := range before {
		mustShow := i == 0 || !d.clearedTogether
		if d.rule == WrapsOften || d.rule == Sum || mustShow && (value < 4 || d.rule == Wraps && value >= halfRange) {
			t.Skip("it could not be told")
		}
	}
	clear(d.raw)
	for range 2 {
		for i, value := range before {
			most := uint64(maxGrowth)
			if i == 0 || !d.clearedTogether {
				most = (value - 1) / 4
			}
			d.grow(i, rapid.Uint64Range(0, most).Draw(t, "growth"))
		}
		d.collect(t, nil)
	}
}

func (d *device) replace(t *rapid.T) {
	d.settle(t)
	d.identity.Object++
	clear(d.raw)
	d.traffic(t)
	d.collect(t, nil)
}

// registerAnew lets some counters carry on, and starts the others again.
func (d *device) registerAnew(t *rapid.T) {
	d.settle(t)
	d.identity.Registration++
	for i, value := range d.raw {
		if value > 0 && rapid.Bool().Draw(t, "restarts") {
			d.raw[i] = 0
			d.grow(i, rapid.Uint64Range(0, value-1).Draw(t, "growth"))
		} else if value < halfRange {
			d.grow(i, rapid.Uint64Range(0, maxGrowth).Draw(t, "growth"))
		}
	}
	d.collect(t, nil)
}

func (d *device) changeScope(t *rapid.T) {
	d.settle(t)
	d.identity.Scope++
	for i := range d.raw {
		d.raw[i] = rapid.Uint64Range(0, math.MaxUint32-1).Draw(t, "value")
	}
	d.collect(t, nil)
}

var allRules = []Rule{Wide, Clearable, Wraps, WrapsOften, Sum}

// Within the limits that docs/counters.md states, the total is never above the true count, and catches up with it.
func TestTotalIsTheTrueCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := &device{
			source:          newSource(false),
			rule:            rapid.SampledFrom(allRules).Draw(t, "rule"),
			clearedTogether: rapid.Bool().Draw(t, "cleared together"),
			raw:             make([]uint64, rapid.IntRange(1, 4).Draw(t, "counters")),
		}
		for i := range d.raw {
			d.grow(i, rapid.Uint64Range(0, math.MaxUint32-1).Draw(t, "start"))
		}
		d.collect(t, nil)
		t.Repeat(map[string]func(*rapid.T){
			"traffic": func(t *rapid.T) {
				d.traffic(t)
				d.collect(t, nil)
			},
			"one wrong reading": d.oneWrongReading,
			"one is unreadable": d.oneUnreadable,
			"reset":             d.reset,
			"replaced":          d.replace,
			"registered anew":   d.registerAnew,
			"another scope":     d.changeScope,
		})
		d.settle(t)
	})
}

// Whatever the kernel says, a total is not negative, and falls only together with a new start.
func TestTotalFallsOnlyInANewRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSource(rapid.Bool().Draw(t, "from zero"))
		var last Point
		for range 20 {
			s.read(func() {
				s.batch.Begin(Section{}, rapid.Bool().Draw(t, "cleared together"))
				for part := range rapid.IntRange(0, 3).Draw(t, "counters") {
					s.count(Reading{
						Value:    rapid.Uint64().Draw(t, "value"),
						Scale:    rapid.SampledFrom([]uint64{0, 4, Seconds}).Draw(t, "scale"),
						Rule:     rapid.SampledFrom(allRules).Draw(t, "rule"),
						Part:     Part{Number: part},
						Identity: Identity{Object: rapid.Uint64Range(0, 1).Draw(t, "object")},
						Origin:   rapid.SampledFrom([]Origin{KernelTotal, Zero, Unknown}).Draw(t, "origin"),
					})
				}
			})
			for _, p := range s.points() {
				isNewRun := p.Series > last.Series && p.Start.After(last.Start)
				isSameRun := p.Series == last.Series && p.Start.Equal(last.Start)
				if p.Int() < 0 || !isNewRun && (!isSameRun || p.Int() < last.Int()) {
					t.Fatalf("%+v follows %+v", p, last)
				}
				last = p
			}
		}
	})
}
