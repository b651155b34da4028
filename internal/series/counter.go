package series

import "math"

// halfRange is half of what a counter of 32 bits can hold.
const halfRange = 1 << 31

// counter is what is remembered of one raw value.
type counter struct {
	// last is the last reading that was believed, and lastRise how far that was above the one before it.
	last     uint64
	lastRise uint64
	// doubted is the reading after that, while inDoubt says that it could not follow from last.
	doubted uint64
	inDoubt bool
}

// change is what a reading turned out to be.
type change uint8

const (
	// grew is a reading that follows from the last, or confirms a wrap or a jump.
	grew change = iota
	// doubtedFall may be a reset, and doubtedStep a wrap or a jump. The next reading decides.
	doubtedFall
	doubtedStep
	// fell is a confirmed fall that is not a wrap.
	fell
)

// advance returns the counter after a reading, how many events that reading proves, and what kind of change it was.
// A reading that is not independent of the last may repeat its mistake, and so confirms nothing.
func (c counter) advance(reading *Reading, independent bool) (next counter, events uint64, kind change) {
	value := reading.Value
	rule := reading.Rule
	believed := counter{last: value}
	switch {
	case value == c.last || reading.follows(c.last):
		// If the reading before this one was in doubt, it was wrong, and is forgotten.
		believed.lastRise = value - c.last
		return believed, value - c.last, grew
	case rule == Clearable && value < c.last:
		return believed, value, fell
	case rule == WrapsOften, isShortWrap(c.last, value, rule):
		return believed, distance32(c.last, value), grew
	case !c.inDoubt || !independent || !reading.follows(c.doubted):
		doubting := counter{last: c.last, lastRise: c.lastRise, doubted: value, inDoubt: true}
		if value > c.last || isWrap(c.last, value, rule) {
			return doubting, 0, doubtedStep
		}
		return doubting, 0, doubtedFall
	}

	// This reading agrees with the doubted one, so that one was right.
	sinceDoubted := value - c.doubted
	switch {
	case c.doubted > c.last:
		return believed, value - c.last, grew
	case isWrap(c.last, c.doubted, rule):
		return believed, distance32(c.last, c.doubted) + sinceDoubted, grew
	case rule == Sum, c.isCorrection():
		return believed, sinceDoubted, fell
	}
	return believed, value, fell
}

// isCorrection reports whether the fall to the doubted reading more likely corrects the last one than shows a reset.
// To take it for a reset would count old events again.
func (c counter) isCorrection() bool {
	fall := c.last - c.doubted
	// After a reset, the counter would have had to count nine tenths of all its past in one interval.
	isSmall := fall <= c.last/10
	// For a moment, the kernel can count a set of per-QP counters twice (drivers/infiniband/core/counters.c).
	// That at most doubles the value, and the next reading then follows from the one before.
	undoesADouble := fall <= c.lastRise && fall <= c.doubted
	return isSmall || undoesADouble
}

// follows reports whether a counter can have gone from an earlier value to this reading by counting alone.
func (r *Reading) follows(earlier uint64) bool {
	if r.Value < earlier || r.isAllOnes() {
		return false
	}
	if r.Rule == Wraps {
		return r.Value-earlier < halfRange
	}
	return r.Value-earlier <= math.MaxInt64/max(r.Scale, 1) // No total could hold more.
}

// isAllOnes reports whether the reading is what a 32-bit register of a failed device gives, however often it is asked.
func (r *Reading) isAllOnes() bool { return r.Rule == Wraps && r.Value == math.MaxUint32 }

// isShortWrap reports whether a counter has stepped just across its limit. A wrong reading hardly ever looks like
// that, unless it is 0, so there is no need to wait for the next.
func isShortWrap(from, to uint64, rule Rule) bool {
	const shortStep = 1024
	return rule == Wraps && from <= math.MaxUint32 && to < from && to != 0 && distance32(from, to) <= shortStep
}

func isWrap(from, to uint64, rule Rule) bool {
	return rule == Wraps && distance32(from, to) < halfRange
}

// distance32 returns how far a counter of 32 bits has gone. The values may be larger than that, since the kernel
// adds the counts of per-QP sets to a port's value.
func distance32(from, to uint64) uint64 { return uint64(uint32(to - from)) }
