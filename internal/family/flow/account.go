package flow

import (
	"container/list"
	"iter"
	"math"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// metrics are those that a slot can feed. A position in this array is called a kind.
var metrics = [...]*collect.Metric{collect.Named(semconv.FlowPackets), collect.Named(semconv.FlowIO)}

func kindOf(m *collect.Metric) int { return slices.Index(metrics[:], m) }

// amounts has a count for each kind. The counts may wrap, since only their differences are used.
type amounts [len(metrics)]uint64

// account is what all flows of one name have counted. The registry's lock guards it.
type account struct {
	name string
	// flow is the newest flow of that name, or nil once it will not be read again.
	flow    *Flow
	element *list.Element

	total amounts
	// inherited is the part of the total that earlier flows counted.
	inherited amounts
	// given is the total that each reader last got, by the reader's number.
	given []amounts
}

func accountAt(element *list.Element) *account {
	return element.Value.(*account) //nolint:errcheck // The lists hold nothing else.
}

func accountsIn(accounts *list.List) iter.Seq[*account] {
	return func(yield func(*account) bool) {
		for element := accounts.Front(); element != nil; element = element.Next() {
			if !yield(accountAt(element)) {
				return
			}
		}
	}
}

func (a *account) givenTo(reader int) amounts {
	if reader >= len(a.given) {
		return amounts{}
	}
	return a.given[reader]
}

// owed returns what the reader has not been given yet.
func (a *account) owed(reader, kind int) int64 {
	return int64((a.total[kind] - a.givenTo(reader)[kind]) & math.MaxInt64)
}

func (a *account) markGiven(reader, kind int) {
	for len(a.given) <= reader {
		a.given = append(a.given, amounts{})
	}
	a.given[reader][kind] = a.total[kind]
}

// isDelivered reports whether each of that number of readers has been given the whole total. Before the first collection
// no reader is known, and we assume that there is one.
func (a *account) isDelivered(readers int) bool {
	for reader := range max(readers, 1) {
		if a.givenTo(reader) != a.total {
			return false
		}
	}
	return true
}

// Take marks the total of a name as given to a reader. Readers are numbered from 0. It returns what is new to that
// reader, and how much of the running flow's own count the reader has been given before.
func (r *Registry) Take(reader int, name string, m *collect.Metric) (gained, earlier int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.accounts[name]
	if a == nil {
		return 0, 0
	}
	kind := kindOf(m)
	gained = a.owed(reader, kind)
	a.markGiven(reader, kind)
	own := int64((a.total[kind] - a.inherited[kind]) & math.MaxInt64)
	return gained, max(own-gained, 0)
}

// Offer calls accept for each count that a reader has not been given, those of the flows that ended first before the
// others. What it accepts is marked as given, and the rest is offered again next time. It must not call the registry.
func (r *Registry) Offer(reader int, accept func(name string, m *collect.Metric, gained int64) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readers = max(r.readers, reader+1)
	for _, accounts := range [...]*list.List{&r.ended, &r.running} {
		for a := range accountsIn(accounts) {
			for kind, m := range metrics {
				gained := a.owed(reader, kind)
				if gained > 0 && accept(a.name, m, gained) {
					a.markGiven(reader, kind)
				}
			}
		}
	}
}
