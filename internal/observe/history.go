package observe

import (
	"math"
	"sync"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
)

// history is what one reader remembers of our counters. Like the reader, it keeps a total for as long as every
// collection has it, and no longer. We add each series' growth to that total and show the reader the sum. So a series
// that ends and begins again between two of the reader's collections neither falls nor jumps.
type history struct {
	// number counts the provider's readers from 0.
	number int

	// mu is held while a callback runs for the reader.
	mu sync.Mutex
	// counters is indexed like the catalogue.
	counters []counterHistory
}

// advance begins a new collection for the given counters.
func (h *history) advance(counters []*collect.Metric) {
	for _, m := range counters {
		h.counters[m.Index].advance()
	}
}

// counterHistory is the history of one instrument. Its methods take and return totals in the engine's whole numbers.
type counterHistory struct {
	// tracked is false until advance is called, which never happens if views drop the instrument.
	tracked           bool
	previous, current map[seriesKey]seriesHistory
}

type seriesKey struct {
	attributes attribute.Distinct
	// duplicate is above 0 if one collection has the same attributes again. The SDK adds such values up.
	duplicate int
}

type seriesHistory struct {
	// total is what the reader was shown.
	total int64
	// reading is what the engine had at that time. It is not used for flows.
	reading reading
}

// reading is a total of the engine, with what is needed to compare it with an earlier one.
type reading struct {
	value int64
	// origin and run together identify a stretch of time in which the value never falls.
	origin *origin
	run    uint64
	start  startValue
}

// origin stands for one engine. It does not point to it, because a history may outlive the engine.
type origin struct{ root string }

// startValue says what a run's first value includes.
type startValue uint8

const (
	// startsAtZero is a run that holds only events that no earlier run had.
	startsAtZero startValue = iota
	// startsAtKernelTotal is a run that began with all that the kernel had counted.
	startsAtKernelTotal
	// startsUnknown is a run whose events another one may have had as well.
	startsUnknown
)

func readingOf(p *collect.Point, from *origin) reading {
	r := reading{value: p.Int(), origin: from, run: p.Series}
	if p.IncludesPast {
		r.start = startsAtKernelTotal
	}
	return r
}

// gainedSince returns the events that are known to have happened since an earlier reading of the same series.
func (r reading) gainedSince(earlier reading) int64 {
	sameRun := r.origin == earlier.origin && r.run == earlier.run
	sameCounter := r.start == startsAtKernelTotal && earlier.start == startsAtKernelTotal && r.origin.root == earlier.origin.root
	switch {
	case sameRun || sameCounter:
		return max(r.value-earlier.value, 0)
	case r.start == startsAtZero:
		return r.value
	default:
		// The two values have nothing to do with each other. It is better to lose events than to invent them.
		return 0
	}
}

// advance begins a new collection of the reader.
func (h *counterHistory) advance() {
	h.tracked = true
	if len(h.current) == 0 {
		// This frees the memory of an instrument that has no series any more.
		h.previous = nil
		h.current = nil
		return
	}
	h.previous, h.current = h.current, h.previous
	clear(h.current)
}

// follow returns the total to show for a reading of the engine. If show is false, the series must be left out this time.
func (h *counterHistory) follow(attributes attribute.Set, r reading) (total int64, show bool) {
	key := seriesKey{attributes: attributes.Equivalent()}
	for h.has(key) {
		key.duplicate++
	}
	before, known := h.previous[key]
	if !known {
		return h.record(key, 0, r.value, r)
	}
	return h.record(key, before.total, r.gainedSince(before.reading), r)
}

// add is like follow, for a series whose growth the caller knows. If the series is new to the reader, it grows from base.
func (h *counterHistory) add(attributes attribute.Set, base, gained int64) (total int64, show bool) {
	key := seriesKey{attributes: attributes.Equivalent()}
	if before, known := h.previous[key]; known {
		base = before.total
	}
	return h.record(key, base, gained, reading{})
}

// has reports whether the current collection has the series already.
func (h *counterHistory) has(key seriesKey) bool {
	_, found := h.current[key]
	return found
}

func (h *counterHistory) record(key seriesKey, base, gained int64, r reading) (total int64, show bool) {
	// OpenTelemetry's totals have 63 bits. We leave a total that outgrows them out once, so that the reader forgets it,
	// and start again with what it has gained. The next collection then brings that as well.
	show = gained <= math.MaxInt64-base
	total = gained
	if show {
		total += base
	}
	if h.tracked {
		if h.current == nil {
			h.current = map[seriesKey]seriesHistory{}
		}
		h.current[key] = seriesHistory{total: total, reading: r}
	}
	return total, show
}
