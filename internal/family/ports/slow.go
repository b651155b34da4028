package ports

import (
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
)

// This file has the clock of WithSlowInterval. What is costly and rarely moves is read in the slow rounds, and repeated
// in the collections between them. Four sources do so: standard_files.go, status.go, member.go and sensors.go.

// slowRounds counts the slow rounds. All sources go by the one count, so that the same collection reads them all.
type slowRounds struct {
	// interval is 0 if every collection reads everything.
	interval time.Duration
	count    atomic.Uint64
	// beganAt belongs to the source at the top of the tree, which calls advance.
	beganAt time.Time
}

// slowIntervalOf returns 0 for a recording, whose next moment may have been taken much later.
func slowIntervalOf(env *collect.Env) time.Duration {
	if host.Of(env.Host).IsRecording() {
		return 0
	}
	return env.SlowInterval
}

func (r *slowRounds) isOn() bool { return r.interval > 0 }

// advance is called at the start of each collection. It begins a round if the interval has passed.
func (r *slowRounds) advance() {
	// The interval is usually a multiple of the exporter's. A collection that comes a moment early must not put the round off until the next.
	tolerance := min(r.interval/100, time.Second)
	if time.Since(r.beganAt) >= r.interval-tolerance {
		r.beganAt = time.Now()
		r.count.Add(1)
	}
}

// slowValue remembers when something that the slow rounds read was last read. With the zero value, it is due.
type slowValue struct {
	// isCurrent is set from a read until the value is expired. round is the one of that read.
	isCurrent bool
	round     uint64
	readAt    time.Time
	// movedAt is when a read last found that it had changed.
	movedAt time.Time
}

// isDue reports whether the value is to be read now. One that has moved is read at every collection, until it has been
// quiet for a whole interval.
func (r *slowRounds) isDue(v *slowValue) bool {
	if !r.isOn() || !v.isCurrent || v.round != r.count.Load() {
		return true
	}
	return v.readAt.Sub(v.movedAt) < r.interval
}

// noteRead notes that the value has just been read, and whether it had moved.
func (r *slowRounds) noteRead(v *slowValue, moved bool) {
	v.isCurrent = true
	v.round = r.count.Load()
	v.readAt = time.Now()
	if moved {
		v.movedAt = v.readAt
	}
}

// expire makes the value due, because it may have changed or could not be read.
func (v *slowValue) expire() { v.isCurrent = false }
