package observe

import (
	"reflect"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// A counter can end and begin again between two collections of one SDK reader, if another collects in between.
// The first would see it fall, and under delta export a negative value. So it is shown the gap that it missed.

// history is which counters one reader was given the last time.
type history struct {
	reader        uintptr
	last, current []counterID
	newest        uint64 // of the series in last
	next          uint64
	lookup        map[counterKey]bool // of last; made only when a series is new
}

type counterID struct {
	metric *collect.Metric
	labels *collect.Labels
}

type counterKey struct {
	metric *collect.Metric
	labels attribute.Distinct
}

func (id counterID) key() counterKey {
	set := id.labels.Set()
	return counterKey{id.metric, set.Equivalent()}
}

// admits reports whether the reader is to get the point. One that is held back loses nothing: it is a total.
func (h *history) admits(p *collect.Point) bool {
	if p.Metric.Kind != semconv.Counter {
		return true
	}
	id := counterID{p.Metric, p.Labels}
	h.next = max(h.next, p.Series)
	if p.Series > h.newest && h.had(id) {
		return false
	}
	h.current = append(h.current, id)
	return true
}

func (h *history) had(id counterID) bool {
	if h.lookup == nil {
		h.lookup = make(map[counterKey]bool, len(h.last))
		for _, known := range h.last {
			h.lookup[known.key()] = true
		}
	}
	return h.lookup[id.key()]
}

// histories has those of the readers that are not collecting now, the longest idle first.
type histories struct {
	mu   sync.Mutex
	idle []*history
}

func (all *histories) take(reader uintptr) *history {
	all.mu.Lock()
	defer all.mu.Unlock()
	for i, h := range all.idle {
		if h.reader == reader {
			all.idle = slices.Delete(all.idle, i, i+1)
			return h
		}
	}
	return &history{reader: reader}
}

func (all *histories) giveBack(h *history) {
	const mostReaders = 16
	clear(h.last)
	h.last, h.current, h.newest, h.lookup = h.current, h.last[:0], h.next, nil
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.idle = append(all.idle, h); len(all.idle) > mostReaders {
		all.idle = slices.Delete(all.idle, 0, 1)
	}
}

// readerOf tells the SDK's readers apart, for which the API has no call: an Observer, under any wrappers,
// points to its reader's pipeline. With an SDK where that is not so, all that is lost is the gap.
func readerOf(observer reflect.Value, depth int) uintptr {
	const mostWrappers = 4
	if observer = reflect.Indirect(observer); observer.Kind() != reflect.Struct || depth > mostWrappers {
		return 0
	}
	for i := range observer.NumField() {
		switch field := observer.Field(i); {
		case field.Kind() == reflect.Pointer:
			return field.Pointer()
		case field.Kind() == reflect.Interface && !field.IsNil():
			return readerOf(field.Elem(), depth+1)
		}
	}
	return 0
}
