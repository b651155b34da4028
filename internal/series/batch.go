package series

import (
	"math"
	"time"
)

// Batch holds the values of one read, until a Table applies them. It is reused from read to read.
type Batch struct {
	labels   Labels
	samples  []sample
	sections []sectionState
}

// Section names a run of values that fail together, as those of one file do.
type Section struct {
	Labels *Labels
	Name   string
}

type sectionState struct {
	Section
	// clearedTogether says that a reset of one of its counters is a reset of all.
	clearedTogether bool
	// incomplete says that some of it could not be read, and backedOff that some of that was not tried this time.
	incomplete bool
	backedOff  bool
	// readAt is set if its values were not read again. It is the time of the read that they are from.
	readAt time.Time

	// Table.Apply sets these, from what the counters of a section that is cleared together show.
	mayBeCleared bool
	wasCleared   bool
}

// Place says where a counter's reading goes.
type Place struct {
	Metric *Metric
	Labels *Labels
	// CPU tells apart the shares of the CPUs, which are followed one by one even if they are added up.
	CPU int
	// Bucket is the histogram's bucket, or SumBucket. Bounds are those of all its buckets.
	Bucket int
	Bounds []float64
	// HideAtZero keeps the series from being exported until it has counted something.
	HideAtZero bool
}

// SumBucket stands for the sum of a histogram's samples.
const SumBucket = -1

// sample is one value of a Batch.
type sample struct {
	key        partKey
	section    int
	bounds     []float64
	hideAtZero bool

	// A counter has a reading, and a level the other two.
	reading  Reading
	whole    int64
	fraction float64
}

// Reset empties the batch. What comes before the first call of Begin belongs to the read as a whole.
func (b *Batch) Reset() {
	b.samples = b.samples[:0]
	b.sections = append(b.sections[:0], sectionState{})
}

// Len returns the number of values.
func (b *Batch) Len() int { return len(b.samples) }

// Labels returns the empty set of attributes, from which all others of this batch are made.
func (b *Batch) Labels() *Labels { return &b.labels }

// Begin starts a section.
func (b *Batch) Begin(section Section, clearedTogether bool) {
	b.sections = append(b.sections, sectionState{Section: section, clearedTogether: clearedTogether})
}

// MarkRepeated says that the current section's values are those of an earlier read, which was made at the given time.
// They keep their series alive, but do not count as new readings.
func (b *Batch) MarkRepeated(readAt time.Time) { b.current().readAt = readAt }

func (s *sectionState) isRepeated() bool { return !s.readAt.IsZero() }

func (b *Batch) current() *sectionState { return &b.sections[len(b.sections)-1] }

// IsClearedTogether reports whether the current section is. If one of its counters then falls, all were cleared.
func (b *Batch) IsClearedTogether() bool { return b.current().clearedTogether }

// MarkIncomplete says that something in the current section could not be read. Its counters that are missing from the
// batch are then held, where otherwise they would end. backedOff says that the read was not even tried this time.
func (b *Batch) MarkIncomplete(backedOff bool) {
	section := b.current()
	section.incomplete = true
	section.backedOff = section.backedOff || backedOff
}

// ListingFailed reports whether something failed before the first section, so that anything may be missing.
func (b *Batch) ListingFailed() bool { return b.sections[0].incomplete }

// Count adds the reading of a counter, or of a histogram's bucket.
func (b *Batch) Count(place Place, reading Reading) {
	b.samples = append(b.samples, sample{
		key:        partKey{seriesKey{place.Metric, place.Labels}, reading.Part, place.CPU, place.Bucket},
		section:    len(b.sections) - 1,
		bounds:     place.Bounds,
		hideAtZero: place.HideAtZero,
		reading:    reading,
	})
}

// Level adds a whole number for a gauge or an up-down counter. Of several for one series, a gauge keeps the last
// and an up-down counter their sum.
func (b *Batch) Level(m *Metric, labels *Labels, value int64) {
	b.addLevel(m, labels, value, float64(value))
}

// FractionalLevel is Level for any finite number. A metric of integers takes the nearest.
func (b *Batch) FractionalLevel(m *Metric, labels *Labels, value float64) {
	b.addLevel(m, labels, int64(math.Round(value)), value)
}

func (b *Batch) addLevel(m *Metric, labels *Labels, whole int64, fraction float64) {
	b.samples = append(b.samples, sample{
		key:      partKey{seriesKey: seriesKey{m, labels}},
		section:  len(b.sections) - 1,
		whole:    whole,
		fraction: fraction,
	})
}
