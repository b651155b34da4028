package series

import (
	"cmp"
	"slices"
	"time"
)

// Table holds the series of one source.
type Table struct {
	registry *Registry
	fromZero bool

	ordered []*series
	byKey   map[seriesKey]*series
	parts   map[partKey]*part
	// bySample has the part of each sample of the last batch. A source mostly reports the same things in the same
	// order, so this spares the lookup.
	bySample []*part

	reads uint64
	// readAt is the time of the last read, and sinceLastRead how long before it the one before that was.
	readAt        time.Time
	sinceLastRead time.Duration
	// collectedSinceRead says that a collection has ended since the last read.
	collectedSinceRead bool
	// rebase says that the next readings only set a new base.
	rebase bool
	// hasExpired says that counters have expired since the last good read. One that looks new may then be old.
	hasExpired bool
	// hasDropped says that parts have been dropped since the labels were last swept.
	hasDropped bool
}

// NewTable returns an empty table. With fromZero its totals start at 0, and not at the kernel's values.
func NewTable(registry *Registry, fromZero bool) *Table {
	return &Table{registry: registry, fromZero: fromZero}
}

// Read describes the read that filled a batch.
type Read struct {
	Time time.Time
	// Identity and Origin hold for the readings that have none of their own.
	Identity Identity
	Origin   Origin
	// Failed says that the read failed as a whole, so that every counter that is missing is held.
	Failed bool
}

// Apply takes in one read. Series that it leaves out end, but for the counters that it could not read.
func (t *Table) Apply(batch *Batch, read Read) {
	t.reads++
	t.sinceLastRead = read.Time.Sub(t.readAt)
	t.readAt = read.Time
	t.findParts(batch, read)

	seen := 0
	for i := range batch.samples {
		sample := &batch.samples[i]
		if t.bySample[i] == nil {
			t.bySample[i] = t.partFor(sample, read)
		}
		p := t.bySample[i]
		if p.lastRead != t.reads {
			seen++
		} else if !p.series.Metric.IsLevel() {
			continue // The source has named one counter twice.
		}
		t.applySample(p, sample, &batch.sections[sample.section], read.Time)
	}
	if seen < len(t.parts) {
		t.dropMissing(batch, read.Failed)
	}
	t.collectedSinceRead = false
	if !read.Failed {
		t.hasExpired = false
		t.rebase = false
	}

	// Labels that never became a series are left behind without anything being dropped, so sweep now and then anyway.
	const sweepEvery = 64
	if t.hasDropped || t.reads%sweepEvery == 0 {
		t.sweepLabels(batch.Labels())
	}
}

// findParts looks up the part of each sample that has one, and finds the sections that were cleared.
func (t *Table) findParts(batch *Batch, read Read) {
	if len(t.bySample) != len(batch.samples) {
		t.bySample = make([]*part, len(batch.samples))
	}
	for i := range batch.samples {
		sample := &batch.samples[i]
		reading := &sample.reading
		reading.Identity = reading.Identity.or(read.Identity)
		reading.Origin = cmp.Or(reading.Origin, read.Origin)

		p := t.bySample[i]
		if p == nil || p.key != sample.key || p.series == nil {
			p = t.parts[sample.key]
			t.bySample[i] = p
		}

		section := &batch.sections[sample.section]
		if section.clearedTogether && p != nil && p.identity == reading.Identity && !p.series.Metric.IsLevel() {
			_, _, kind := p.counter.advance(reading, t.isIndependent(reading, section))
			section.mayBeCleared = section.mayBeCleared || kind == doubtedFall
			section.wasCleared = section.wasCleared || kind == fell
		}
	}
}

// partFor returns the sample's part, which it makes if there is none, and the series too.
func (t *Table) partFor(sample *sample, read Read) *part {
	if p := t.parts[sample.key]; p != nil {
		return p
	}
	if t.parts == nil {
		t.parts = map[partKey]*part{}
		t.byKey = map[seriesKey]*series{}
	}
	s := t.byKey[sample.key.seriesKey]
	if s == nil {
		s = t.newSeries(sample, read.Time)
	}
	s.parts++
	p := &part{key: sample.key, series: s}
	t.parts[sample.key] = p
	return p
}

func (t *Table) newSeries(sample *sample, now time.Time) *series {
	s := &series{firstRead: t.reads}
	s.Metric = sample.key.metric
	s.Labels = sample.key.labels
	s.Labels.build()
	s.Series = t.registry.nextSeries()
	s.Start = now
	s.Bounds = sample.bounds
	if sample.bounds != nil {
		s.Counts = make([]uint64, len(sample.bounds)+1)
	}
	t.byKey[sample.key.seriesKey] = s
	t.ordered = append(t.ordered, s)
	return s
}

func (t *Table) applySample(p *part, sample *sample, section *sectionState, now time.Time) {
	s := p.series
	first := s.Read != t.reads
	s.readAt = cmp.Or(section.readAt, now)
	s.reportedAt = now
	s.hideAtZero = sample.hideAtZero
	s.awaitsRetry = false

	switch {
	case s.Metric.IsLevel():
		s.Read = t.reads
		s.setLevel(sample, first)
	case section.isRepeated() && p.lastRead != 0:
		// The counter has had this reading. To give it again would confirm one that is in doubt.
	default:
		s.Read = t.reads
		if first {
			s.gained = 0
		}
		t.count(p, sample, section, now)
	}
	p.lastRead = t.reads
	p.section = section.Section
}

// count adds what a reading proves to its series.
func (t *Table) count(p *part, sample *sample, section *sectionState, now time.Time) {
	s := p.series
	if !slices.Equal(s.Bounds, sample.bounds) {
		// Counts of different buckets cannot be added up.
		s.Bounds = sample.bounds
		s.Counts = make([]uint64, len(sample.bounds)+1)
		s.zero()
		t.restart(s, now)
	}
	events := t.newEvents(p, &sample.reading, section)
	fits := s.add(events, sample.reading.Scale, sample.key.bucket)
	if !fits && s.firstRead != t.reads {
		t.restart(s, now)
	}
}

// restart begins a new run of a series, since a total may fall only together with a new start time.
func (t *Table) restart(s *series, now time.Time) {
	s.Series = t.registry.nextSeries()
	s.Start = now
	s.IncludesPast = false
}

// newEvents brings a part's counter up to date, and returns how many events the reading adds.
func (t *Table) newEvents(p *part, reading *Reading, section *sectionState) uint64 {
	switch {
	case p.lastRead == 0:
		p.startAt(reading)
		return t.firstEvents(p.series, reading)
	case reading.isAllOnes() && (reading.Identity != p.identity || section.wasCleared):
		return 0 // The next real reading is the first of the new counter.
	case t.rebase, reading.Identity.Scope != p.identity.Scope:
		p.startAt(reading)
		return 0
	case p.hasStartedAgain(reading), section.wasCleared:
		p.startAt(reading)
		return reading.Value
	}

	next, events, _ := p.counter.advance(reading, t.isIndependent(reading, section))
	if section.mayBeCleared && !next.inDoubt {
		// If the section was cleared, this counter was too, though it shows no fall. So it waits with the others.
		return 0
	}
	p.counter = next
	p.identity = reading.Identity
	return events
}

// isIndependent reports whether a reading of the running read can confirm the one before it.
func (t *Table) isIndependent(reading *Reading, section *sectionState) bool {
	if !t.collectedSinceRead {
		return false // One collection has read the source twice.
	}
	// Two of the SDK's readers often collect one right after the other, and an adapter's wrong 0 can last for both.
	// To go on doubting a 0 costs nothing, as it has no events to add. Sections that are cleared together are not an adapter's.
	return reading.Value != 0 || section.clearedTogether || t.sinceLastRead >= time.Second
}

// firstEvents returns how much of a counter's first reading counts.
func (t *Table) firstEvents(s *series, reading *Reading) uint64 {
	switch {
	case reading.Origin == Unknown:
		return 0
	case reading.Origin == Zero && !t.rebase && !t.hasExpired:
		return reading.Value
	case s.firstRead == t.reads && !t.fromZero:
		s.IncludesPast = true
		return reading.Value
	}
	return 0
}

// Rebase makes the next read add nothing to any total, whatever its values are.
func (t *Table) Rebase() { t.rebase = true }

// IsEmpty reports whether the table has no series.
func (t *Table) IsEmpty() bool { return len(t.ordered) == 0 }

// VisitAll visits the points of all series, also of those that are not exported.
func (t *Table) VisitAll(visit func(*Point)) {
	for _, s := range t.ordered {
		visit(&s.Point)
	}
}

// Visit visits the points of the admitted series, in the order in which those began.
func (t *Table) Visit(visit func(*Point)) {
	for _, s := range t.ordered {
		if s.admitted {
			visit(&s.Point)
		}
	}
}
