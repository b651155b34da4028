package series

import (
	"math"
	"math/bits"
	"time"

	"github.com/otelrdma/otelrdma/semconv"
)

type seriesKey struct {
	metric *Metric
	labels *Labels
}

// series is the state behind a Point.
type series struct {
	Point
	// readAt is when its value was read, and reportedAt when its source last gave it. They differ if that was a repeat.
	readAt     time.Time
	reportedAt time.Time
	// firstRead is, like Point.Read, a count of the table's reads.
	firstRead uint64
	// gained is what the last read has added to the total.
	gained uint64
	parts  int

	hideAtZero bool
	// awaitsRetry says that the last read left the series out, because a file was backing off.
	awaitsRetry bool
	// admitted says that the series has one of its metric's places. It keeps that until it ends.
	admitted bool
}

type partKey struct {
	seriesKey
	part   Part
	cpu    int
	bucket int
}

// part is one raw value that feeds a series.
type part struct {
	key      partKey
	counter  counter
	identity Identity
	section  Section
	lastRead uint64
	// series is nil once the part has been dropped.
	series *series
}

// startAt forgets all earlier readings.
func (p *part) startAt(reading *Reading) {
	p.counter = counter{last: reading.Value}
	p.identity = reading.Identity
}

// hasStartedAgain reports whether the reading's identity shows that the counter has begun at zero since the last one.
func (p *part) hasStartedAgain(reading *Reading) bool {
	if reading.Identity.Object != p.identity.Object {
		return true
	}
	return reading.Identity.Registration != p.identity.Registration && reading.Value < p.counter.last
}

// setLevel takes a sample of a gauge or an up-down counter. first says that it is this read's first for the series.
func (s *series) setLevel(sample *sample, first bool) {
	if first || s.Metric.Kind == semconv.Gauge {
		s.whole = sample.whole
		s.fraction = sample.fraction
		return
	}
	s.fraction += sample.fraction
	sum := s.whole + sample.whole
	switch {
	case sample.whole > 0 && sum < s.whole:
		sum = math.MaxInt64
	case sample.whole < 0 && sum > s.whole:
		sum = math.MinInt64
	}
	s.whole = sum
}

// add adds events to the total, or to a histogram's bucket. It reports false if the result does not fit into the
// 63 bits that OpenTelemetry has for it. The series then holds only what this read has added, and must begin a new run.
func (s *series) add(events, scale uint64, bucket int) (fits bool) {
	overflow, amount := bits.Mul64(events, max(scale, 1))
	tooLarge := overflow != 0 || amount > math.MaxInt64
	if tooLarge && s.Read == s.firstRead {
		amount &= math.MaxInt64 // The kernel's total had passed the limit before we came. Only its growth matters.
	} else if tooLarge {
		amount = 0 // Nothing counts that much between two readings.
	}

	if s.Counts != nil && bucket != SumBucket {
		fits = !tooLarge && s.Count()+amount <= math.MaxInt64
		if !fits {
			s.zero()
		}
		s.Counts[bucket] += amount
		return fits
	}
	s.gained = (s.gained + amount) & math.MaxInt64
	if !tooLarge && uint64(s.whole)+amount <= math.MaxInt64 {
		s.whole += int64(amount)
		return true
	}
	clear(s.Counts)
	s.whole = int64(s.gained)
	return false
}

func (s *series) zero() {
	s.whole = 0
	s.gained = 0
	clear(s.Counts)
}

func (s *series) isZero() bool { return s.whole == 0 && s.Count() == 0 }
