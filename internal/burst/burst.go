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

	// last is the last reading that was believed, if there is one. inDoubt says that the one after it was not.
	last    Reading
	inDoubt bool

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
	if m.last.Answered.IsZero() {
		m.last = reading
		return
	}
	// This is the longest time that can lie between the two values. So a reading that comes late, or takes long, can
	// only make a rate too low.
	seconds := reading.Answered.Sub(m.last.Asked).Seconds()
	if seconds <= 0 {
		return
	}
	// Bytes may be counted a little after they have passed, but not more than a second's worth.
	isPossible := reading.Bytes >= m.last.Bytes && float64(reading.Bytes-m.last.Bytes) <= link.limit()*(seconds+1)
	if !isPossible {
		m.doubt(reading)
		return
	}
	rate := min(float64(reading.Bytes-m.last.Bytes)/seconds, link.limit())
	m.last = reading
	m.inDoubt = false
	m.notePeak(rate, reading.Answered)
	if link.Speed > 0 {
		m.noteUtilization(rate / float64(link.Speed))
	}
}

// doubt takes a reading that cannot follow from the last. One alone is taken to be wrong, and the second for a reset.
// Zero is never taken for one, because the step from a wrong zero back to the true value would be a burst.
func (m *Meter) doubt(reading Reading) {
	if m.inDoubt && reading.Bytes != 0 {
		m.last = reading
		m.inDoubt = false
		return
	}
	m.inDoubt = true
}

// Pause forgets the last reading, so that no sample spans a time in which the counter was not followed.
func (m *Meter) Pause() {
	m.last = Reading{}
	m.inDoubt = false
}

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

// HasUtilization reports whether the histogram has any sample.
func (m *Meter) HasUtilization() bool { return m.Counts != [len(m.Counts)]uint64{} }
