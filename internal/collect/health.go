package collect

import (
	"errors"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/semconv"
)

var errTimeout = errors.New("no answer in time")

func isTimeout(err error) bool { return errors.Is(err, errTimeout) }
func isPanic(err error) bool   { return errors.Is(err, errPanic) }

// errorTypes are the values of error.type. The last takes whatever the others do not.
var errorTypes = [...]struct {
	name  string
	cause error
}{{"timeout", errTimeout}, {"panic", errPanic}, {"forbidden", fault.ErrForbidden}, {"malformed", fault.ErrMalformed}, {"unreadable", nil}}

func errorType(err error) int {
	for i, t := range errorTypes[:len(errorTypes)-1] {
		if errors.Is(err, t.cause) {
			return i
		}
	}
	return len(errorTypes) - 1
}

type healthKey struct {
	family semconv.Family
	device string
}

// health accounts for the sources of one family and device.
type health struct {
	healthKey
	nodes  int
	labels *Labels
	start  time.Time
	series uint64
	spent  time.Duration
	errors [len(errorTypes)]struct {
		count  uint64
		labels *Labels
	}
	verdict
}

// verdict is what the last collection found.
type verdict struct {
	present, down bool
	hung          bool
	everRead      bool
	age           time.Duration
	dropped       uint64
	absence       error
	problems      []error
}

func (e *Engine) healthOf(source *Source) *health {
	key := healthKey{source.Family, source.Device}
	h := e.healthByKey[key]
	if h == nil {
		e.ledger.lastSeries++
		h = &health{healthKey: key, start: time.Now(), series: e.ledger.lastSeries}
		h.labels = new(Labels).Text(semconv.ReaderNameKey, string(key.family)).Text(semconv.DeviceNameKey, key.device)
		h.labels.build()
		e.healthByKey[key], e.healths = h, append(e.healths, h)
	}
	h.nodes++
	return h
}

func (h *health) count(err error) {
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.BackedOff {
		return
	}
	kind := errorType(err)
	tally := &h.errors[kind]
	if tally.count++; tally.labels == nil {
		tally.labels = h.labels.Text(semconv.ErrorTypeKey, errorTypes[kind].name)
		tally.labels.build()
	}
}

// readerMetrics are those that the engine gives of itself.
type readerMetrics struct{ up, errors, time, age, dropped *Metric }

func newReaderMetrics() readerMetrics {
	return readerMetrics{
		Named(semconv.ReaderUp), Named(semconv.ReaderErrors), Named(semconv.ReaderTime), Named(semconv.ReaderAge), Named(semconv.ReaderDroppedSeries),
	}
}

// visitHealth goes past a limit on series below the default, or it could not tell what that limit cuts.
func (e *Engine) visitHealth(visit func(*Point)) {
	var counts [5]int
	for _, h := range e.healths {
		if !h.present {
			continue
		}
		emit := func(m *Metric, labels *Labels, value uint64) {
			count := &counts[m.Index-e.own.up.Index]
			if *count++; e.env.wanted[m.Index] && (e.env.MaxSeries == 0 || *count <= max(e.env.MaxSeries, DefaultMaxSeries)) {
				e.scratch = Point{Metric: m, Labels: labels, Start: h.start, Series: h.series, value: value}
				visit(&e.scratch)
			}
		}
		emit(e.own.up, h.labels, Flag(!h.down))
		emit(e.own.time, h.labels, uint64(h.spent))
		if h.everRead {
			emit(e.own.age, h.labels, uint64(h.age))
		}
		if h.dropped > 0 {
			emit(e.own.dropped, h.labels, h.dropped)
		}
		for _, tally := range h.errors {
			if tally.count > 0 {
				emit(e.own.errors, tally.labels, tally.count)
			}
		}
	}
}

// Status is how the last collection went for one family and device.
type Status struct {
	Family   semconv.Family
	Device   string
	Absence  error // why there is nothing to read, if there is not
	Up       bool
	Stuck    bool // a read that it needs has not returned
	Hung     bool // and that keeps all of the device from being read
	CutOff   bool // a source has no fresh values, because a read is stuck or the deadline came first
	Problems []error
}

// Statuses returns them in the order in which their sources appeared.
func (e *Engine) Statuses() []Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	var statuses []Status
	for _, h := range e.healths {
		status := Status{Family: h.family, Device: h.device, Up: h.present && !h.down, Problems: slices.Clone(h.problems)}
		status.Stuck, status.Hung = slices.ContainsFunc(h.problems, isTimeout), h.hung
		status.CutOff = status.Stuck
		if !h.present {
			status.Absence = h.absence
		}
		statuses = append(statuses, status)
	}
	return statuses
}
