package burst

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	period = 10 * time.Millisecond
	// At this speed a period has 1,000 bytes.
	speed = 100_000
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// feed gives the meter a reading in each period, and returns the time of the last.
func feed(m *Meter, link Link, readings ...uint64) (now time.Time) {
	for i, bytes := range readings {
		now = start.Add(time.Duration(i) * period)
		m.Add(Reading{Bytes: bytes, Asked: now, Answered: now}, link)
	}
	return now
}

func TestWrongReadingsAndResetsInventNoPeak(t *testing.T) {
	const old = 50_000 // less than a second's worth, so that no limit hides a mistake
	for name, c := range map[string]struct {
		readings []uint64
		want     float64
	}{
		"steady":                     {[]uint64{old, old + 100, old + 200}, 10_000},
		"one wrong zero":             {[]uint64{old, 0, old + 200}, 10_000},
		"many wrong zeros":           {[]uint64{old, 0, 0, 0, old + 400}, 10_000},
		"a dip":                      {[]uint64{old, old - 900, old + 200}, 10_000},
		"a reset":                    {[]uint64{old, 500, 600, 700}, 10_000},
		"one absurd reading":         {[]uint64{old, 1 << 60, old + 200}, 10_000},
		"another counter's value":    {[]uint64{old, 1 << 40, 1<<40 + 100, 1<<40 + 200}, 10_000},
		"bytes that were kept back":  {[]uint64{old, old, old + 3000, old + 3000}, speed},
		"one reading too high":       {[]uint64{old, old + 3000, old + 200}, 10_000},
		"cleared, and idle at first": {slices.Concat([]uint64{old}, make([]uint64, 102), []uint64{100}), 10_000},
	} {
		var m Meter
		if got, _ := m.Peak(feed(&m, Link{Speed: speed}, c.readings...)); got != c.want {
			t.Errorf("%s: the peak is %v, want %v", name, got, c.want)
		}
	}
}

func TestNoTimingMakesARateTooHigh(t *testing.T) {
	const rate = speed / 2
	random := rand.New(rand.NewPCG(1, 2))
	delay := func() time.Duration { return time.Duration(random.ExpFloat64()*5) * time.Millisecond }
	var m Meter
	now := start
	for range 2000 {
		asked := now.Add(delay())
		taken := asked.Add(delay())
		now = taken.Add(delay())
		m.Add(Reading{Bytes: uint64(taken.Sub(start).Milliseconds()) * rate / 1000, Asked: asked, Answered: now}, Link{Speed: speed})
	}
	if got, _ := m.Peak(now); got > rate*(1+1e-9) || got < 0.9*rate {
		t.Errorf("the peak is %v, want just up to %v", got, rate)
	}
}

func TestAPeakLastsForAMinute(t *testing.T) {
	var m Meter
	if _, found := m.Peak(start); found {
		t.Error("a meter without samples has a peak")
	}
	link := Link{Speed: speed}
	burstAt := feed(&m, link, 0, 1000)
	for second := 1; second <= 200; second++ {
		now := burstAt.Add(time.Duration(second) * time.Second)
		m.Add(Reading{Bytes: 1000, Asked: now, Answered: now}, link)
		want := 0.0
		if second <= 60 {
			want = speed
		}
		if got, found := m.Peak(now); got != want || !found {
			t.Errorf("after %d s the peak is %v (%v), want %v", second, got, found, want)
		}
	}
	if _, found := m.Peak(burstAt.Add(262 * time.Second)); found {
		t.Error("a minute without samples has a peak")
	}
}

func TestUtilization(t *testing.T) {
	for name, c := range map[string]struct {
		link   Link
		counts [len(Bounds) + 1]uint64
		sum    uint64
		peak   float64
	}{
		"a real link":      {Link{Speed: speed}, [...]uint64{1, 0, 0, 1, 0, 0, 2, 0}, 2.5e9, speed},
		"a nominal speed":  {Link{Speed: speed, Nominal: true}, [...]uint64{1, 0, 0, 1, 0, 0, 1, 1}, 3.5e9, 2 * speed},
		"an unknown speed": {link: Link{}, peak: 2 * speed},
	} {
		var m Meter
		peak, _ := m.Peak(feed(&m, c.link, 0, 500, 1500, 3500, 3500))
		if m.Counts != c.counts || m.Sum != c.sum || peak != c.peak {
			t.Errorf("%s: counts %v, sum %d and peak %v, want %+v", name, m.Counts, m.Sum, peak, c)
		}
	}
}
