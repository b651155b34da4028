package series

import (
	"slices"
	"time"
)

const (
	// holdFor is how long a series that is not read repeats its last value.
	holdFor = 5 * time.Minute
	// holdForRetry takes its place while a file backs off. The file may long have recovered, and only the next
	// attempt can tell. As a rule that comes with the next collection, and at the latest after four minutes.
	holdForRetry = 10 * time.Minute
)

// dropMissing drops the parts that a read has left out, but for the counters that it could not read.
func (t *Table) dropMissing(batch *Batch, failed bool) {
	// backedOff has an entry for each incomplete section.
	backedOff := map[Section]bool{}
	anyBackedOff := false
	for _, section := range batch.sections {
		if section.incomplete {
			backedOff[section.Section] = backedOff[section.Section] || section.backedOff
			anyBackedOff = anyBackedOff || section.backedOff
		}
	}
	holdAll := failed || batch.ListingFailed()

	t.dropParts(func(p *part) bool {
		if p.lastRead == t.reads {
			return false
		}
		sectionBackedOff, incomplete := backedOff[p.section]
		p.series.awaitsRetry = sectionBackedOff || holdAll && anyBackedOff
		return p.series.Metric.IsLevel() || !holdAll && !incomplete
	})
}

// Expire is called at the end of each collection. It ends the series that are too old to be repeated, and all levels
// if the source is not answering. What the last read gave is exported at least once, however late that read was.
func (t *Table) Expire(now time.Time, answering bool) {
	expired := func(s *series) bool {
		if !t.collectedSinceRead && s.Read == t.reads {
			return false
		}
		limit := holdFor
		if s.awaitsRetry {
			limit = holdForRetry
		}
		return now.Sub(s.reportedAt) > limit || !answering && s.Metric.IsLevel()
	}
	if slices.ContainsFunc(t.ordered, expired) {
		t.dropParts(func(p *part) bool {
			gone := expired(p.series)
			t.hasExpired = t.hasExpired || gone && !p.series.Metric.IsLevel()
			return gone
		})
	}
	t.collectedSinceRead = true
}

// Oldest returns when the least recently read series was read, or the zero time if there is none.
func (t *Table) Oldest() time.Time {
	var oldest time.Time
	for _, s := range t.ordered {
		if oldest.IsZero() || s.readAt.Before(oldest) {
			oldest = s.readAt
		}
	}
	return oldest
}

// Clear ends every series.
func (t *Table) Clear() {
	t.dropParts(func(*part) bool { return true })
}

// dropParts drops the parts that are gone. A series ends with its last part.
func (t *Table) dropParts(gone func(*part) bool) {
	for key, p := range t.parts {
		if !gone(p) {
			continue
		}
		s := p.series
		p.series = nil
		delete(t.parts, key)
		t.hasDropped = true

		s.parts--
		if s.parts > 0 {
			continue
		}
		delete(t.byKey, key.seriesKey)
		if s.admitted {
			t.registry.admitted[s.Metric]--
		}
	}
	t.ordered = slices.DeleteFunc(t.ordered, func(s *series) bool { return s.parts == 0 })
}

// sweepLabels frees the labels that no part has any more. The source changes them while it reads, so only Apply may do this.
func (t *Table) sweepLabels(root *Labels) {
	for key, p := range t.parts {
		key.labels.mark()
		p.section.Labels.mark()
	}
	root.sweep()
	t.hasDropped = false
}
