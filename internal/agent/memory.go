package agent

import (
	"runtime/debug"
	"time"
)

// trimmer gives memory back once an export or a scrape is over. Each is a burst of garbage, which would
// otherwise stay resident for the whole interval.
type trimmer struct{ timer *time.Timer }

// trimDelay lets the batches of one export share a trim.
const trimDelay = 20 * time.Millisecond

func newTrimmer() trimmer { return trimmer{time.AfterFunc(trimDelay, debug.FreeOSMemory)} }

func (t trimmer) soon() { t.timer.Reset(trimDelay) }
