package series

import (
	"slices"
	"testing"
)

func TestRules(t *testing.T) {
	const top = 1 << 32
	for name, c := range map[string]struct {
		rule             Rule
		readings, totals []uint64
	}{
		"a reading of 0":                      {Wide, []uint64{5000, 0, 5030}, []uint64{5000, 5000, 5030}},
		"a dip":                               {Wide, []uint64{5000, 4999, 5030}, []uint64{5000, 5000, 5030}},
		"two dips apart":                      {Wide, []uint64{100, 10, 101, 20, 103}, []uint64{100, 100, 101, 101, 103}},
		"a reset":                             {Wide, []uint64{5000, 5, 9}, []uint64{5000, 5000, 5009}},
		"a reset of a young counter":          {Wide, []uint64{90, 100, 60, 70}, []uint64{90, 100, 100, 170}},
		"a reset after a steep rise":          {Wide, []uint64{0, 5000, 5, 9}, []uint64{0, 5000, 5000, 5009}},
		"a reset, and then nothing":           {Wide, []uint64{1, 0, 0, 1}, []uint64{1, 1, 1, 2}},
		"a dip that lasts":                    {Wide, []uint64{5000, 4999, 4999, 5030}, []uint64{5000, 5000, 5000, 5031}},
		"a double is not counted again":       {Wide, []uint64{5000, 10000, 5030, 5040}, []uint64{5000, 10000, 10000, 10010}},
		"a cleared error counter":             {Clearable, []uint64{2, 0, 2}, []uint64{2, 2, 4}},
		"saturation is no wrap":               {Clearable, []uint64{top - 1, top - 1, 2}, []uint64{top - 1, top - 1, top + 1}},
		"a reading of 0 is no wrap":           {Wraps, []uint64{4e9, 0, 4e9 + 30}, []uint64{4e9, 4e9, 4e9 + 30}},
		"not even close to the limit":         {Wraps, []uint64{top - 9, 0, top - 7}, []uint64{top - 9, top - 9, top - 7}},
		"all ones":                            {Wraps, []uint64{200, top - 1, 230}, []uint64{200, 200, 230}},
		"all ones for a while":                {Wraps, []uint64{3e9, top - 1, top - 1, 3e9 + 5}, []uint64{3e9, 3e9, 3e9, 3e9 + 5}},
		"a short wrap":                        {Wraps, []uint64{top - 2, 3, 8}, []uint64{top - 2, top + 3, top + 8}},
		"a long wrap":                         {Wraps, []uint64{4e9, 1e6, 2e6}, []uint64{4e9, 4e9, top + 2e6}},
		"a wrap under a set's share":          {Wraps, []uint64{top + 100, 110, 110}, []uint64{top + 100, top + 100, top + 110}},
		"a jump that lasts":                   {Wraps, []uint64{200, 3e9, 3e9 + 5}, []uint64{200, 200, 3e9 + 5}},
		"a reset of 32 bits":                  {Wraps, []uint64{100, 10, 12}, []uint64{100, 100, 112}},
		"most of the way round":               {WrapsOften, []uint64{10, 4}, []uint64{10, top + 4}},
		"the larger of two addends goes away": {Sum, []uint64{1500, 500, 505}, []uint64{1500, 1500, 1505}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSource(false)
			var totals []uint64
			for _, value := range c.readings {
				s.read(func() { s.count(Reading{Value: value, Rule: c.rule}) })
				totals = append(totals, s.total())
			}
			if !slices.Equal(totals, c.totals) {
				t.Errorf("readings %v gave the totals %v, want %v", c.readings, totals, c.totals)
			}
		})
	}
}
