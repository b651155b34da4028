package collect

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// maxValues bounds what one source can make the engine remember.
const maxValues = 500_000

var (
	errTooManyValues = &fault.Error{
		Kind:    fault.ErrMalformed,
		Subject: "series",
		Cause:   fmt.Errorf("more than the limit of %d values from one source", maxValues),
	}
	errAllOnes   = errors.New("the kernel gives all ones, as it does for a device that has failed")
	errNotALevel = errors.New("the kernel gives a value that is out of range")
)

// Output takes down what one read reports. Nothing of it counts until the read has returned.
//
// Its methods panic when a source misuses them. They do so during the read, where a panic costs only that source.
type Output struct {
	env      *Env
	batch    series.Batch
	children []*Source
	failures fault.List
	notes    []error

	deferred      bool
	repeatsParent bool
	keepsSampling bool
	overflowed    bool
}

func (o *Output) reset() {
	o.batch.Reset()
	clear(o.children)
	o.children = o.children[:0]
	o.failures = nil
	o.notes = o.notes[:0]
	o.deferred = false
	o.repeatsParent = false
	o.keepsSampling = false
	o.overflowed = false
}

// Labels returns the empty set of attributes.
func (o *Output) Labels() *Labels { return o.batch.Labels() }

// Child says that a source exists. Children of the last read that are not named again are gone.
func (o *Output) Child(source *Source) {
	if source.Schedule.Rank < schedule.First || source.Schedule.Rank > schedule.Last {
		panic("no such rank")
	}
	if source.Sample != nil && source.Schedule.Gate == nil {
		panic("a source that is sampled needs a gate")
	}
	o.children = append(o.children, source)
}

// Defer says that nothing was read, on purpose. The last values stand.
func (o *Output) Defer() { o.deferred = true }

// RepeatParent has the source's parent read again, because this read has made more available to it.
func (o *Output) RepeatParent() { o.repeatsParent = true }

// KeepSampling has the source's Sample function called until its next read.
func (o *Output) KeepSampling() { o.keepsSampling = true }

// Begin starts a section: a run of values that fail together, as those of one file do.
func (o *Output) Begin(labels *Labels, name string) {
	o.batch.Begin(series.Section{Labels: labels, Name: name}, false)
}

// BeginClearedTogether starts a section whose counters are all cleared at once, as by a write to their file.
// If one of them was reset, so were the others, even those that have already passed their old values.
func (o *Output) BeginClearedTogether(labels *Labels, name string) {
	o.batch.Begin(series.Section{Labels: labels, Name: name}, true)
}

// BeginRepeated starts a section of values that were not read again, on purpose. They are those of the read at the given
// time, and rdma.reader.age says so. Unlike values that are held, they stand for as long as they are repeated.
func (o *Output) BeginRepeated(name string, readAt time.Time) {
	o.Begin(nil, name)
	o.batch.MarkRepeated(readAt)
}

// Fail reports what could not be read in the current section, if err is not nil. The section's counters that
// are left out are then held, where otherwise they would end. What is merely absent is not reported to the user.
func (o *Output) Fail(err error) {
	if err == nil {
		return
	}
	fault.Each(err, func(err error) {
		o.batch.MarkIncomplete(isBackedOff(err))
		if !fault.IsAbsent(err) {
			o.failures.Add(err)
		}
	})
}

// Hold says that the counters of the current section that are left out are to be held, although nothing has failed.
func (o *Output) Hold() { o.batch.MarkIncomplete(false) }

// isBackedOff reports whether an error is remembered from an earlier attempt, so that nothing was read this time.
func isBackedOff(err error) bool {
	failure, ok := errors.AsType[*fault.Error](err)
	return ok && failure.BackedOff
}

// Note tells the user, once, of something that is missing although no read has failed.
func (o *Output) Note(err error) {
	if err != nil {
		o.notes = append(o.notes, err)
	}
}

// Level reports a gauge or an up-down counter, in the metric's unit. Several reports of an up-down counter are added up.
func (o *Output) Level(m *Metric, labels *Labels, value uint64) {
	if o.env.isRead(m) && o.isPlausibleLevel(m, value) {
		o.SignedLevel(m, labels, int64(value))
	}
}

// Flag reports a level of 1 for true, and of 0 for false.
func (o *Output) Flag(m *Metric, labels *Labels, set bool) {
	if set {
		o.SignedLevel(m, labels, 1)
	} else {
		o.SignedLevel(m, labels, 0)
	}
}

// SignedLevel is Level for a value that may be negative.
func (o *Output) SignedLevel(m *Metric, labels *Labels, value int64) {
	if o.takesLevel(m, labels) {
		o.batch.Level(m, labels, value)
	}
}

// FractionalLevel is Level for any real number.
func (o *Output) FractionalLevel(m *Metric, labels *Labels, value float64) {
	if !o.takesLevel(m, labels) {
		return
	}
	if math.IsNaN(value) || math.Abs(value) >= math.MaxInt64 {
		o.failValue(m, errNotALevel)
		return
	}
	o.batch.FractionalLevel(m, labels, value)
}

// ScaledLevel is Level for a metric of floats and a raw value in another unit, such as series.Percent.
func (o *Output) ScaledLevel(m *Metric, labels *Labels, raw, scale uint64) {
	if o.env.isRead(m) && o.isPlausibleLevel(m, raw) {
		o.FractionalLevel(m, labels, float64(raw)*float64(scale)/series.Seconds)
	}
}

// isPlausibleLevel reports a failure for a value that can only be a negative number or a failed device's answer.
func (o *Output) isPlausibleLevel(m *Metric, value uint64) bool {
	switch {
	case value == math.MaxUint64:
		o.failValue(m, errAllOnes)
	case value > math.MaxInt64:
		o.failValue(m, errNotALevel)
	}
	return value <= math.MaxInt64
}

func (o *Output) takesLevel(m *Metric, labels *Labels) bool {
	if !m.IsLevel() || labels == nil {
		panic("not a level, or no labels: " + m.Name)
	}
	return o.env.isRead(m) && o.hasRoom()
}

// Count reports a counter. A metric that is a level takes the raw value as it is, so that one table can route both kinds.
func (o *Output) Count(m *Metric, labels *Labels, reading series.Reading) {
	if m.IsLevel() {
		o.Level(m, labels, reading.Value)
		return
	}
	o.count(series.Place{Metric: m, Labels: labels}, reading)
}

// CountOnCPU reports a counter's value on one CPU. The CPUs are added up, unless per-CPU values were asked for.
// A CPU then gets a series once its count is above zero. The first CPU always has one, so that the metric exists.
func (o *Output) CountOnCPU(m *Metric, labels *Labels, cpu int, isFirst bool, reading series.Reading) {
	o.count(o.onCPU(series.Place{Metric: m, Labels: labels}, cpu, isFirst), reading)
}

// CountPerCPU calls CountOnCPU for each value of a table, with the rest of the reading as given.
func (o *Output) CountPerCPU(m *Metric, labels *Labels, values map[int]uint32, reading series.Reading) {
	for i, cpu := range slices.Sorted(maps.Keys(values)) {
		reading.Value = uint64(values[cpu])
		o.CountOnCPU(m, labels, cpu, i == 0, reading)
	}
}

func (o *Output) onCPU(place series.Place, cpu int, isFirst bool) series.Place {
	place.CPU = cpu + 1 // 0 is for a value that is no CPU's.
	if o.env.PerCPU && o.env.Wants(place.Metric) {
		place.Labels = place.Labels.Int(semconv.CPUKey, cpu)
		place.HideAtZero = !isFirst
	}
	return place
}

func (o *Output) count(place series.Place, reading series.Reading) {
	m := place.Metric
	if m.IsLevel() || place.Labels == nil || (m.Kind == semconv.Histogram) != (place.Bounds != nil) {
		panic("not a counter, or no labels: " + m.Name)
	}
	// A counter that can show that its section was cleared is followed even if it is not exported.
	if !o.env.isRead(m) && !o.batch.IsClearedTogether() {
		return
	}
	if reading.Value == math.MaxUint64 {
		o.failValue(m, errAllOnes)
		return
	}
	if o.hasRoom() {
		o.batch.Count(place, reading)
	}
}

func (o *Output) failValue(m *Metric, cause error) {
	o.Fail(&fault.Error{Kind: fault.ErrMalformed, Subject: m.Name, Cause: cause})
}

func (o *Output) hasRoom() bool {
	if o.batch.Len() < maxValues {
		return true
	}
	o.batch.MarkIncomplete(false)
	if !o.overflowed {
		o.overflowed = true
		o.Fail(errTooManyValues)
	}
	return false
}
