package top

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

const (
	// risingFor is how long after its last rise an error counts as rising. Its rate is the mean over that time.
	risingFor = 10 * time.Second
	// rememberedFor is how long after its last rise an error stays on the screen. That is longer than the five minutes
	// between two readings of the counters that are read most seldom.
	rememberedFor = 10 * time.Minute
)

// subject is what errors are shown under: a port, a device, a holder's share of a device, or a family without devices.
type subject struct {
	check.Place
	holder holderID
	family semconv.Family
}

// errorLog has the errors that have risen lately. It does not go by series, so that the last errors of a device
// outlast the device.
type errorLog struct {
	bySubject map[subject]map[string]*risenError // and then by label
	now       time.Duration
}

// risenError is an error that has risen lately. Times are those of the table's clock.
type risenError struct {
	count  float64
	lastAt time.Duration
	// rises are those of the last risingFor, oldest first.
	rises []rise
}

// rise is what a counter has gained between two readings.
type rise struct {
	from, to time.Duration
	count    float64
}

func isOfPorts(d family.Descriptor) bool { return slices.Contains(d.Names, semconv.FamilyPort) }

func subjectOf(d family.Descriptor, s *rates.Series) subject {
	switch {
	case !isOfPorts(d):
		return subject{family: d.Names[0]}
	case s.Name == semconv.OwnerHardwareCounter:
		return subject{Place: check.Place{Device: s.Attribute(semconv.DeviceNameKey)}, holder: holderOf(s)}
	}
	return subject{Place: check.PlaceOf(&s.Point)}
}

func (l *errorLog) update(table *rates.Table) {
	l.now = table.Clock()
	l.forgetOld()
	for _, d := range families.All() {
		if d.Top.Errors == nil {
			continue
		}
		for _, s := range d.Top.Errors(table) {
			if s.Rise > 0 {
				l.add(subjectOf(d, s.Series), s.Label, rise{from: l.now - s.Span, to: l.now, count: s.Rise})
			}
		}
	}
}

func (l *errorLog) add(at subject, label string, r rise) {
	if l.bySubject == nil {
		l.bySubject = map[subject]map[string]*risenError{}
	}
	if l.bySubject[at] == nil {
		l.bySubject[at] = map[string]*risenError{}
	}
	e := l.bySubject[at][label]
	if e == nil {
		e = &risenError{}
		l.bySubject[at][label] = e
	}
	e.count += r.count
	e.lastAt = r.to
	e.rises = append(e.rises, r)
}

func (l *errorLog) forgetOld() {
	for at, byLabel := range l.bySubject {
		for label, e := range byLabel {
			e.rises = slices.DeleteFunc(e.rises, func(r rise) bool { return l.now-r.to >= risingFor })
			if l.now-e.lastAt > rememberedFor {
				delete(byLabel, label)
			}
		}
		if len(byLabel) == 0 {
			delete(l.bySubject, at)
		}
	}
}

// places returns the ports and devices that have errors, in the order of the table of ports.
func (l *errorLog) places() []check.Place {
	var places []check.Place
	for at := range l.bySubject {
		if at == (subject{Place: at.Place}) {
			places = append(places, at.Place)
		}
	}
	slices.SortFunc(places, comparePlaces)
	return places
}

// lines returns a line for the subject's errors that are rising, and one for those that have stopped. They begin with
// "!", so that they stand out without colour too. where follows the first word.
func (l *errorLog) lines(at subject, indent, where string) []Line {
	byLabel := l.bySubject[at]
	var rising, earlier []string
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		e := byLabel[label]
		count := rates.Known(e.count).Short()
		if len(e.rises) > 0 {
			rising = append(rising, fmt.Sprintf("%s %s (+%s)", label, e.rate(l.now).In("/s"), count))
		} else {
			earlier = append(earlier, fmt.Sprintf("%s +%s (%s)", label, count, ago(l.now-e.lastAt)))
		}
	}

	var lines []Line
	if len(rising) > 0 {
		lines = append(lines, family.Linef(Alarm, "%s! rising%s: %s", indent, where, strings.Join(rising, ", ")))
	}
	if len(earlier) > 0 {
		lines = append(lines, family.Linef(Warning, "%s! earlier%s: %s", indent, where, strings.Join(earlier, ", ")))
	}
	return lines
}

// rate counts from the reading before the oldest rise, so that an error that has just begun shows at its full rate.
func (e *risenError) rate(now time.Duration) rates.Number {
	var count float64
	for _, r := range e.rises {
		count += r.count
	}
	oldest := slices.MinFunc(e.rises, func(a, b rise) int { return cmp.Compare(a.from, b.from) })
	return rates.Known(count / (now - oldest.from).Seconds())
}
