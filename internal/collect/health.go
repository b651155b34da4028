package collect

import (
	"errors"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

var (
	errStuck  = errors.New("no answer in time")
	errCutOff = errors.New("cut off by the deadline")
	errPanic  = errors.New("panic")
)

// errorTypes are the values of error.type. The last takes whatever the others do not.
var errorTypes = [...]struct {
	name  string
	cause error
}{
	{"timeout", errStuck},
	{"deadline", errCutOff},
	{"panic", errPanic},
	{"forbidden", fault.ErrForbidden},
	{"malformed", fault.ErrMalformed},
	{"unreadable", nil},
}

// errorType returns an index into errorTypes.
func errorType(err error) int {
	last := len(errorTypes) - 1
	for i, t := range errorTypes[:last] {
		if errors.Is(err, t.cause) {
			return i
		}
	}
	return last
}

// readerKey names a reader: the sources of one family and device.
type readerKey struct {
	family semconv.Family
	device string
}

// health is the account of one reader, from which its series of rdma.reader.* are made.
type health struct {
	readerKey
	sources int
	spent   time.Duration
	errors  [len(errorTypes)]uint64
	assessment
}

// assessment is what the last collection found of one reader.
type assessment struct {
	// present says that there is something to read. If not, absence says why.
	present bool
	absence error

	down     bool
	stuck    bool
	withheld bool
	// dispensableStuck says that a read is stuck which costs the reader no value.
	dispensableStuck bool
	// hung says that a stuck read keeps all of the device from being read.
	hung bool
	// unanswered says that the device itself has left a read without an answer, or has given only a late error.
	unanswered bool
	// cutOff names the first source that the deadline cut off, if there is one.
	cutOff string

	everRead bool
	// age is that of its oldest value, or 0 if all are fresh.
	age      time.Duration
	dropped  uint64
	problems []error
}

func (h *health) countError(err error) { h.errors[errorType(err)]++ }

// healthTable has the accounts of all readers, and their series.
type healthTable struct {
	ordered []*health
	byKey   map[readerKey]*health

	batch series.Batch
	table *series.Table

	up, errors, time, age, dropped *Metric
}

func (t *healthTable) init(registry *series.Registry) {
	t.byKey = map[readerKey]*health{}
	t.table = series.NewTable(registry, true)
	t.up = Named(semconv.ReaderUp)
	t.errors = Named(semconv.ReaderErrors)
	t.time = Named(semconv.ReaderTime)
	t.age = Named(semconv.ReaderAge)
	t.dropped = Named(semconv.ReaderDroppedSeries)
}

// attach returns the account that a new source belongs to, and counts the source in.
func (t *healthTable) attach(source *Source) *health {
	key := readerKey{source.Family, source.Device}
	h := t.byKey[key]
	if h == nil {
		h = &health{readerKey: key}
		t.byKey[key] = h
		t.ordered = append(t.ordered, h)
	}
	h.sources++
	return h
}

// beginAssessment forgets the last collection's findings, and the readers that have no source left.
func (t *healthTable) beginAssessment() {
	for _, h := range t.ordered {
		h.assessment = assessment{problems: h.problems[:0]}
		if h.sources == 0 {
			delete(t.byKey, h.readerKey)
		}
	}
	t.ordered = slices.DeleteFunc(t.ordered, func(h *health) bool { return h.sources == 0 })
}

// report brings the series of rdma.reader.* up to date.
func (t *healthTable) report(env *Env, now time.Time) {
	t.batch.Reset()
	for _, h := range t.ordered {
		if h.present {
			t.reportReader(h)
		} else {
			// Its series end. Should it come back, new ones must not begin with what the old ones have told.
			h.spent = 0
			clear(h.errors[:])
		}
	}
	t.table.Apply(&t.batch, series.Read{Time: now, Origin: series.Zero})

	t.table.Admit(env.limitForOwnSeries(), env.Exports, func(*Metric) {})
}

// limitForOwnSeries is the limit for the series that tell of trouble. One below the default does not apply to those,
// since nothing would be left to tell that they were cut.
func (c *Config) limitForOwnSeries() int {
	if c.MaxSeries == 0 {
		return 0
	}
	return max(c.MaxSeries, DefaultMaxSeries)
}

func (t *healthTable) reportReader(h *health) {
	b := &t.batch
	labels := b.Labels().Text(semconv.ReaderNameKey, string(h.family)).Text(semconv.DeviceNameKey, h.device)
	if h.down {
		b.Level(t.up, labels, 0)
	} else {
		b.Level(t.up, labels, 1)
	}
	b.Count(series.Place{Metric: t.time, Labels: labels}, series.Reading{Value: uint64(h.spent), Scale: series.Nanoseconds})
	if h.everRead {
		b.FractionalLevel(t.age, labels, h.age.Seconds())
	}
	if h.dropped > 0 {
		b.Level(t.dropped, labels, int64(h.dropped))
	}
	for i, count := range h.errors {
		if count > 0 {
			ofType := labels.Text(semconv.ErrorTypeKey, errorTypes[i].name)
			b.Count(series.Place{Metric: t.errors, Labels: ofType}, series.Reading{Value: count})
		}
	}
}

func (t *healthTable) clear() {
	t.ordered = nil
	t.table.Clear()
}
