package collect

import (
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/semconv"
)

// holdFor is how long a counter that cannot be read repeats its last value.
const holdFor = 5 * time.Minute

type seriesKey struct {
	metric *Metric
	labels *Labels
}

type partKey struct {
	seriesKey
	part   Part
	bucket int
}

type series struct {
	Point
	readAt     time.Time
	firstRead  uint64 // like Read, the table's count of reads
	parts      int
	hideAtZero bool
	admitted   bool // it has one of its metric's places, which it keeps to its end
	ended      bool
}

func (s *series) isLevel() bool {
	return s.Metric.Kind == semconv.Gauge || s.Metric.Kind == semconv.UpDown
}

type part struct {
	counter
	key      partKey
	series   *series
	section  Section
	lastRead uint64
}

// table holds the series of one source. The engine's lock guards it.
type table struct {
	ledger  *ledger
	ordered []*series
	byKey   map[seriesKey]*series
	parts   map[partKey]*part
	// previous has the part of each sample of the last read. Reads repeat themselves, so it spares the lookup.
	previous []*part
	reads    uint64
	changed  bool
	lapsed   bool // counters have ended since the last read, so what looks new may not be
}

// ledger is what all tables share.
type ledger struct {
	admitted   []int // by metric
	lastSeries uint64
}

// policy is how one read is to be taken.
type policy struct {
	now                  time.Time
	identity, generation uint64
	fromZero             bool
	rebase               bool // nothing has happened since the last read, whatever the values say
	failed               bool // as a whole
}

// apply takes one read into the table.
func (t *table) apply(out *Output, p policy) {
	t.reads++
	if len(t.previous) != len(out.samples) {
		t.previous = make([]*part, len(out.samples))
	}
	for i := range out.samples {
		s := &out.samples[i]
		s.Epoch += p.identity * 0x9e3779b97f4a7c15 // spread, so that changes of the two do not cancel out
		s.generation = p.generation
		known := t.previous[i]
		if known == nil || known.key != s.key || known.series == nil {
			known = t.parts[s.key]
			t.previous[i] = known
		}
		if known != nil && !p.rebase && known.provesClearing(&s.Reading) {
			out.sections[s.section].cleared = true
		}
	}
	seen := 0
	for i := range out.samples {
		s := &out.samples[i]
		if t.previous[i] == nil {
			t.previous[i] = t.partFor(s, p.now)
		}
		known := t.previous[i]
		if known.lastRead != t.reads {
			seen++
		} else if !known.series.isLevel() {
			continue // the source has named one counter twice
		}
		t.take(known, s, &out.sections[s.section], p)
	}
	t.lapsed = t.lapsed && p.failed
	if seen < len(t.parts) {
		t.dropMissing(out, p.failed)
	}
	const tidyEvery = 64 // for labels that never became a series
	if t.changed || t.reads%tidyEvery == 0 {
		t.tidy(&out.root)
	}
}

func (t *table) partFor(s *sample, now time.Time) *part {
	if known := t.parts[s.key]; known != nil {
		return known
	}
	if t.parts == nil {
		t.parts, t.byKey = map[partKey]*part{}, map[seriesKey]*series{}
	}
	owner := t.byKey[s.key.seriesKey]
	if owner == nil {
		t.ledger.lastSeries++
		owner = &series{Point: Point{Metric: s.key.metric, Labels: s.key.labels, Start: now, Series: t.ledger.lastSeries}, firstRead: t.reads}
		if s.bounds != nil {
			owner.Bounds, owner.Counts = s.bounds, make([]uint64, len(s.bounds)+1)
		}
		s.key.labels.build()
		t.byKey[s.key.seriesKey], t.ordered = owner, append(t.ordered, owner)
	}
	owner.parts++
	t.parts[s.key] = &part{key: s.key, series: owner}
	return t.parts[s.key]
}

func (t *table) take(known *part, s *sample, section *sectionState, p policy) {
	owner := known.series
	if owner.Read == 0 {
		owner.IncludesPast = !p.fromZero && !owner.isLevel()
	}
	var added uint64
	switch {
	case owner.isLevel():
		if owner.Read != t.reads || owner.Metric.Kind == semconv.Gauge {
			owner.value = 0
		}
		added = s.Value
	case known.lastRead != 0 && !p.rebase:
		added = known.advance(&s.Reading, section.cleared)
	default:
		if known.lastRead == 0 && !s.Rebase && (s.Born && !p.rebase && !t.lapsed || owner.firstRead == t.reads && !p.fromZero) {
			added = s.Value
		}
		known.counter = counter{last: s.Value, epoch: s.Epoch, generation: s.generation}
	}
	if added *= max(s.Scale, 1); owner.Counts != nil && s.key.bucket != sumBucket {
		owner.Counts[s.key.bucket] += added
	} else {
		owner.value += added
	}
	known.lastRead, known.section = t.reads, section.Section
	owner.Read, owner.readAt, owner.hideAtZero = t.reads, p.now, s.hideAtZero
}

// dropMissing forgets the parts that a read left out, but for counters that it could not read.
func (t *table) dropMissing(out *Output, failed bool) {
	var incomplete map[Section]bool
	for _, section := range out.sections {
		if section.incomplete {
			if incomplete == nil {
				incomplete = map[Section]bool{}
			}
			incomplete[section.Section] = true
		}
	}
	// A failure before the first section is one of the listing: anything may be missing.
	failed = failed || out.sections[0].incomplete
	t.dropParts(func(p *part) bool {
		return p.lastRead != t.reads && (p.series.isLevel() || !failed && !incomplete[p.section])
	})
}

func (t *table) dropParts(gone func(*part) bool) {
	for key, p := range t.parts {
		if !gone(p) {
			continue
		}
		delete(t.parts, key)
		owner := p.series
		p.series, t.changed = nil, true
		if owner.parts--; owner.parts == 0 {
			owner.ended = true
			delete(t.byKey, key.seriesKey)
			if owner.admitted {
				t.ledger.admitted[owner.Metric.Index]--
			}
		}
	}
	t.ordered = slices.DeleteFunc(t.ordered, func(s *series) bool { return s.ended })
}

// tidy frees the labels that nothing has any more. Only the reading goroutine may walk them.
func (t *table) tidy(root *Labels) {
	for key, p := range t.parts {
		key.labels.mark()
		p.section.Labels.mark()
	}
	root.sweep()
	t.changed = false
}

// expire ends what is too old to be repeated, and levels too if their source hangs, but not what no collection has served yet.
// It returns when the oldest of the remaining series was read.
func (t *table) expire(now time.Time, hangs, unserved bool) (oldest time.Time) {
	tooOld := func(s *series) bool {
		return (!unserved || s.Read != t.reads) && (now.Sub(s.readAt) > holdFor || hangs && s.isLevel())
	}
	if slices.ContainsFunc(t.ordered, tooOld) {
		t.lapsed = t.lapsed || slices.ContainsFunc(t.ordered, func(s *series) bool { return !s.isLevel() && tooOld(s) })
		t.dropParts(func(p *part) bool { return tooOld(p.series) })
	}
	for _, s := range t.ordered {
		if oldest.IsZero() || s.readAt.Before(oldest) {
			oldest = s.readAt
		}
	}
	return oldest
}

// admit gives new series a place while their metric has room, and calls cut for the others.
func (t *table) admit(env *Env, cut func(*Metric)) {
	for _, s := range t.ordered {
		switch {
		case s.admitted || s.hideAtZero && s.value+s.Count() == 0 || !env.wanted[s.Metric.Index]:
		case env.MaxSeries == 0 || t.ledger.admitted[s.Metric.Index] < env.MaxSeries:
			s.admitted = true
			t.ledger.admitted[s.Metric.Index]++
		default:
			cut(s.Metric)
			if env.CountFromZero && !s.isLevel() { // or it would bring all that it has saved up when it gets a place
				s.value = 0
				clear(s.Counts)
			}
		}
	}
}
