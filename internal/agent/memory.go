package agent

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// trimmer gives memory back after an export or a scrape, once they have left enough garbage to be worth a collection.
// Go would let it grow to several times that, and keep it resident.
type trimmer struct{ timer *time.Timer }

const (
	// trimDelay lets the batches of one export share a trim.
	trimDelay     = 20 * time.Millisecond
	worthTrimming = 768 << 10
)

func newTrimmer() trimmer {
	var atLastTrim atomic.Uint64
	return trimmer{time.AfterFunc(trimDelay, func() {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		if allocated := sample[0].Value.Uint64(); allocated-atLastTrim.Load() >= worthTrimming {
			atLastTrim.Store(allocated)
			debug.FreeOSMemory()
		}
	})}
}

func (t trimmer) soon() { t.timer.Reset(trimDelay) }
