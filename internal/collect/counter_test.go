package collect

import (
	"testing"

	"pgregory.net/rapid"
)

func TestRules(t *testing.T) {
	const top = 1 << 32
	for name, c := range map[string]struct {
		rule     Rule
		readings []uint64
		added    []uint64
	}{
		"a fall is a reset":                     {Cleared, []uint64{50, 0, 3}, []uint64{0, 3}},
		"saturation is no wrap":                 {Cleared, []uint64{top - 1, top - 1, 2}, []uint64{0, 2}},
		"one of several is cleared":             {Summed, []uint64{1000, 900, 905}, []uint64{0, 5}},
		"a wrap":                                {Wraps, []uint64{top - 5, 5}, []uint64{10}},
		"a wrap under a set's share":            {Wraps, []uint64{top + 100, 110}, []uint64{10}},
		"a dip is passed over":                  {Wraps, []uint64{100, 90, 105}, []uint64{0, 5}},
		"a fall that lasts is the new base":     {Wraps, []uint64{100, 10, 12, 20}, []uint64{0, 0, 8}},
		"two dips apart are not a lasting fall": {Wraps, []uint64{100, 90, 101, 95, 103}, []uint64{0, 1, 0, 2}},
		"a long way round":                      {WrapsOrCleared, []uint64{top - 1, top - 2}, []uint64{top - 1}},
		"a fall from the lower half":            {WrapsOrCleared, []uint64{half - 1, 4}, []uint64{4}},
		"a fast counter proves nothing":         {WrapsFastOrCleared, []uint64{10, 4}, []uint64{top - 6}},
	} {
		state := counter{last: c.readings[0]}
		for i, value := range c.readings[1:] {
			reading := &Reading{Value: value, Rule: c.rule}
			if added := state.advance(reading, state.provesClearing(reading)); added != c.added[i] {
				t.Errorf("%s: reading %d added %d, want %d", name, i+1, added, c.added[i])
			}
		}
	}
}

// model is a file of counters that knows what has truly happened.
type model struct {
	rule   Rule
	raw    []uint64
	epoch  uint64
	truth  uint64
	table  table
	out    Output
	metric *Metric
}

func newModel(rule Rule, raw []uint64) *model {
	m := &model{rule: rule, raw: raw, metric: Catalogue()[0], table: table{ledger: &ledger{admitted: []int{0}}}}
	m.out.env = &Env{wanted: []bool{true}}
	for _, value := range raw {
		m.truth += value
	}
	return m
}

func (m *model) grow(i int, by uint64) {
	if m.truth, m.raw[i] = m.truth+by, m.raw[i]+by; m.rule != Cleared {
		m.raw[i] %= 1 << 32
	}
}

// read leaves out the value at unreadable, and returns the series.
func (m *model) read(unreadable int) uint64 {
	m.out.reset()
	for i, value := range m.raw {
		if i == unreadable {
			m.out.Fail(errPanic)
			continue
		}
		m.out.Count(m.metric, m.out.Labels(), Reading{Value: value, Rule: m.rule, Part: Part{Number: i}, Epoch: m.epoch})
	}
	m.table.apply(&m.out, policy{})
	return m.table.ordered[0].value
}

// Within each rule's documented limits, the series is the true count.
func TestSeriesIsTheTrueCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := rapid.SampledFrom([]Rule{Cleared, Wraps, WrapsOrCleared}).Draw(t, "rule")
		m := newModel(rule, rapid.SliceOfN(rapid.Uint64Range(0, 1<<32-1), 2, 4).Draw(t, "start"))
		check := func() {
			if got := m.read(-1); got != m.truth {
				t.Fatalf("the series is %d, the truth %d", got, m.truth)
			}
		}
		check()
		growAll := func(t *rapid.T, most uint64) {
			for i := range m.raw {
				m.grow(i, rapid.Uint64Range(0, most).Draw(t, "growth"))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"traffic": func(t *rapid.T) { growAll(t, half-1) },
			"a value is unreadable for a while": func(t *rapid.T) {
				growAll(t, half/2-1)
				if got := m.read(rapid.IntRange(0, len(m.raw)-1).Draw(t, "which")); got > m.truth {
					t.Fatalf("the series is %d, above the truth %d", got, m.truth)
				}
				growAll(t, half/2-1)
			},
			"re-created": func(t *rapid.T) {
				m.epoch++
				clear(m.raw)
				growAll(t, 1<<32-1)
			},
			"cleared": func(t *rapid.T) {
				// It shows only where a value has not yet caught up.
				witness := m.raw[0]
				if rule == Wraps || witness == 0 || rule == WrapsOrCleared && witness >= half {
					t.Skip("cannot be told")
				}
				for i, before := range m.raw {
					most := uint64(1<<32 - 1)
					if i == 0 || rule == Cleared {
						most = max(before, 1) - 1
					}
					m.raw[i] = 0
					m.grow(i, rapid.Uint64Range(0, most).Draw(t, "since"))
				}
			},
			"": func(*rapid.T) { check() },
		})
	})
}

// Whatever the kernel says, the series does not fall.
func TestSeriesNeverFalls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(rapid.SampledFrom([]Rule{Cleared, Wraps, WrapsOrCleared, WrapsFastOrCleared, ClearedTogether}).Draw(t, "rule"), []uint64{0, 0})
		last := m.read(-1)
		for range 20 {
			m.raw = rapid.SliceOfN(rapid.Uint64Range(0, 1<<40), 2, 2).Draw(t, "raw")
			m.epoch = rapid.Uint64Range(0, 1).Draw(t, "epoch")
			now := m.read(rapid.IntRange(-1, 1).Draw(t, "unreadable"))
			if now < last {
				t.Fatalf("fell from %d to %d", last, now)
			}
			last = now
		}
	})
}
