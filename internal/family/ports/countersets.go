package ports

import (
	"math"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file reports counter sets. A set is a copy of a port's hardware counters that counts only for the queue pairs
// that are bound to it (core/counters.c). The kernel lists the sets in the order of their IDs, and the list ends early
// at one that has too many queue pairs for a netlink message (fill_res_counter_entry in core/nldev.c).

// setHolder is what the series of a counter set are named after.
type setHolder struct {
	owner  rdma.Owner
	qpType string
}

func holderOf(set rdma.CounterSet) setHolder {
	holder := setHolder{owner: set.Owner, qpType: set.QPType}
	// The PID is no attribute, so another process with the same attributes is the same holder.
	holder.owner.PID = 0
	return holder
}

// keepPodNames gives a set the names under which it was first reported, as long as it has the same holder.
// A name that came later would end its series and begin another.
func (r *ownersReader) keepPodNames(set rdma.CounterSet) rdma.CounterSet {
	last, known := r.setHolders[set.ID]
	asBefore := set
	asBefore.Owner.PodName = last.owner.PodName
	asBefore.Owner.PodNamespace = last.owner.PodNamespace
	asBefore.Owner.ContainerName = last.owner.ContainerName
	if known && holderOf(asBefore) == last {
		return asBefore
	}
	return set
}

// reportSets takes the sets that were listed, and the error, if any, that cut the list short.
func (r *ownersReader) reportSets(out *collect.Output, sets []rdma.CounterSet, listErr error) {
	holders := make(map[uint32]setHolder, len(sets))
	for _, set := range sets {
		set = r.keepPodNames(set)
		holders[set.ID] = holderOf(set)
		r.reportSet(out, set)
	}

	// A known set that is missing before the end of the list is gone. One beyond the end may still be there.
	firstUnlistedID := firstUnlistedID(sets, listErr)
	for id, holder := range r.setHolders {
		if int64(id) >= firstUnlistedID {
			holders[id] = holder
			beginSet(out, id)
			// This holds the set's totals without a message. The list's own error gives the reason, once for all sets.
			out.Hold()
		}
	}
	out.Begin(nil, "list of sets")
	out.Fail(listErr)

	r.setHolders = holders
	r.firstUnlistedID = firstUnlistedID
}

// firstUnlistedID returns the lowest ID that a set could have without being among sets.
func firstUnlistedID(sets []rdma.CounterSet, listErr error) int64 {
	switch {
	case listErr == nil:
		return math.MaxInt64
	case len(sets) == 0:
		return 0
	}
	return int64(sets[len(sets)-1].ID) + 1
}

// beginSet gives each set a section of its own, so that the totals of one can be held while those of another end.
func beginSet(out *collect.Output, id uint32) {
	out.Begin(nil, strconv.FormatUint(uint64(id), 10))
}

func (r *ownersReader) reportSet(out *collect.Output, set rdma.CounterSet) {
	beginSet(out, set.ID)
	labels := r.ownerLabels(out, set.Owner, set.Port).Text(semconv.QPTypeKey, set.QPType)
	origin := r.originOf(set)
	for _, counter := range set.Counters {
		rule := r.setRule(counter.Name)
		if rule == nil {
			continue
		}
		if r.driver.isUndecodable(counter.Value) {
			out.Hold()
			continue
		}
		out.Count(r.metrics.ownerCounter, labels.Text(semconv.CounterNameKey, counter.Name), series.Reading{
			Value: counter.Value,
			Rule:  *rule,
			Part:  series.Part{Number: int(set.ID)},
			// No set outlives the registration of its device.
			Identity: series.Identity{Object: r.identity.Registration},
			Origin:   origin,
		})
	}
}

// originOf says how much of a set's value belongs to its holder, if the two have not been seen together before.
func (r *ownersReader) originOf(set rdma.CounterSet) series.Origin {
	lastHolder, known := r.setHolders[set.ID]
	switch {
	case known && lastHolder != holderOf(set):
		// What the set has counted so far is not its new holder's.
		return series.Unknown
	case !known && int64(set.ID) < r.firstUnlistedID:
		// The last read would have listed the set, so it has been made since.
		return series.Zero
	}
	return series.KernelTotal
}

// mlx5PortOnly matches the counters that mlx5 lists in every set and fills in for none. It has only the queue counters
// for each set (mlx5_ib_counter_update_stats in hw/mlx5/counters.c).
const mlx5PortOnly = mlx5Congestion + " rx_icrc_encapsulated"

// setRule returns the rule of a set's counter, or nil if the counter is not to be reported.
func (r *ownersReader) setRule(name string) *series.Rule {
	rule, known := r.setRules[name]
	if known {
		return rule
	}
	isNeverFilledIn := r.driver == mlx5 && matches(mlx5PortOnly, name)
	if r.onlyGrows(r.driver, name) && !isNeverFilledIn {
		rule = new(r.driver.rule(name))
	}
	r.setRules[name] = rule
	return rule
}
