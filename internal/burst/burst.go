// Package burst turns frequent readings of a counter of bytes into its peak rate and a histogram of its utilization.
// It does the arithmetic only: it reads no clock, takes no lock and allocates nothing.
package burst

import (
	"slices"
	"time"
)

// Bounds are the upper limits of the histogram's buckets, as shares of the link's speed.
var Bounds = [...]float64{0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 1}

const (
	// peakSeconds is how far back the peak reaches. It may be up to one second more.
	peakSeconds = 60
	// fastestLink is in bytes a second. It bounds a rate where the link's own speed does not.
	fastestLink = 400e9
	// billion is the unit of [Meter.Sum].
	billion = 1e9
)

// Reading is one value of the counter. The device has taken it at some moment between the two times.
type Reading struct {
	Bytes           uint64
	Asked, Answered time.Time
}

func (r Reading) exists() bool { return !r.Answered.IsZero() }

// Link describes what the bytes go over.
type Link struct {
	// Speed is in bytes a second, or 0 if it is not known.
	Speed uint64
	// Nominal says that the speed is no real limit, as for a device that is only software.
	Nominal bool
}

func (l Link) limit() float64 {
	if l.Speed == 0 || l.Nominal {
		return fastestLink
	}
	return float64(l.Speed)
}

// Meter follows one counter. The zero value is ready to use.
type Meter struct {
	// Counts has the number of samples in each bucket, and Sum their sum in billionths. A link whose speed is not known adds nothing to them.
	Counts [len(Bounds) + 1]uint64
	Sum    uint64

	// last is the last reading that was believed, if there is one.
	last Reading
	// tooFast is the reading after that, while it waits for the next to show that it was right.
	tooFast Reading
	// doubtedSince is set while the readings cannot follow from last.
	doubtedSince time.Time

	// peaks has the highest rate of each of the last seconds, which are counted from epoch.
	peaks [peakSeconds + 1]peak
	epoch time.Time
}

type peak struct {
	second int64
	rate   float64
	isSet  bool
}

// Add takes the next reading. A sample is the rate between it and the one before.
func (m *Meter) Add(reading Reading, link Link) {
	if m.tooFast.exists() && reading.Bytes >= m.tooFast.Bytes {
		m.believe(m.tooFast, link)
	}
	m.tooFast = Reading{}
	if !m.last.exists() {
		m.last = reading
		return
	}

	seconds := m.secondsUntil(reading)
	bytes := float64(reading.Bytes - m.last.Bytes)
	switch {
	case seconds <= 0:
		// The clock is too coarse to tell the two apart.
	case reading.Bytes < m.last.Bytes, bytes > link.limit()*(seconds+1):
		m.doubt(reading)
	case bytes > link.limit()*seconds:
		// Bytes may be counted a little after they have passed. A wrong reading looks the same, but the next takes it back.
		m.tooFast = reading
	default:
		m.believe(reading, link)
	}
}

// secondsUntil returns the longest time that can lie between the last value and that of a reading. So a reading that comes
// late, or takes long, can only make a rate too low.
func (m *Meter) secondsUntil(reading Reading) float64 {
	return reading.Answered.Sub(m.last.Asked).Seconds()
}

func (m *Meter) believe(reading Reading, link Link) {
	rate := min(float64(reading.Bytes-m.last.Bytes)/m.secondsUntil(reading), link.limit())
	m.startAt(reading)
	m.notePeak(rate, reading.Answered)
	if link.Speed > 0 {
		m.noteUtilization(rate / float64(link.Speed))
	}
}

// doubt takes a reading that cannot follow from the last. One alone is taken to be wrong, and the second for a reset.
// Zero has to last for a second, because some adapters give it for a moment, and the step back would be a burst.
func (m *Meter) doubt(reading Reading) {
	switch {
	case m.doubtedSince.IsZero():
		m.doubtedSince = reading.Answered
	case reading.Bytes != 0, reading.Asked.Sub(m.doubtedSince) >= time.Second:
		m.startAt(reading)
	}
}

func (m *Meter) startAt(reading Reading) {
	m.last = reading
	m.tooFast = Reading{}
	m.doubtedSince = time.Time{}
}

// Pause forgets the last reading, so that no sample spans a time in which the counter was not followed.
func (m *Meter) Pause() { m.startAt(Reading{}) }

func (m *Meter) noteUtilization(share float64) {
	bucket, _ := slices.BinarySearch(Bounds[:], share)
	m.Counts[bucket]++
	m.Sum += uint64(share * billion)
}

func (m *Meter) notePeak(rate float64, now time.Time) {
	if m.epoch.IsZero() {
		m.epoch = now
	}
	second := m.secondOf(now)
	p := &m.peaks[second%int64(len(m.peaks))]
	if p.second != second || rate >= p.rate {
		*p = peak{second: second, rate: rate, isSet: true}
	}
}

func (m *Meter) secondOf(now time.Time) int64 { return max(int64(now.Sub(m.epoch)/time.Second), 0) }

// Peak returns the highest rate of the last minute, in bytes a second. It returns false if that minute has no sample.
// It changes nothing, so all who ask get the same answer.
func (m *Meter) Peak(now time.Time) (rate float64, found bool) {
	for _, p := range m.peaks {
		if p.isSet && m.secondOf(now)-p.second <= peakSeconds {
			rate = max(rate, p.rate)
			found = true
		}
	}
	return rate, found
}
