package ports

import (
	"cmp"
	"errors"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// ownersReader reads who holds a device's objects. Processes that have all attributes in common are added up.
type ownersReader struct {
	*device
	driver   *driver
	sets     map[uint32]holder // of the last read; nil before the first
	nameless bool              // the last read could name no process
	rules    map[string]*collect.Rule
}

// holder is what a counter set's series is named after.
type holder struct {
	owner  rdma.Owner
	qpType string
}

func (d *device) newOwners(driver *driver) *collect.Source {
	r := &ownersReader{device: d, driver: driver, rules: map[string]*collect.Rule{}}
	source := d.source("owners", &d.lanes.owners, r.read)
	source.Rank, source.Background = collect.Last, true
	return source
}

func (r *ownersReader) ownerLabels(out *collect.Output, owner rdma.Owner, port int) *collect.Labels {
	labels := out.Labels().Text(semconv.DeviceNameKey, r.rdma.Name()).Int(semconv.NamespaceKey, r.namespace).
		Text(semconv.PodUIDKey, cmp.Or(owner.PodUID, r.podUID)).Text(semconv.ContainerIDKey, owner.ContainerID).
		Text(semconv.SlurmJobKey, owner.SlurmJobID).Text(semconv.ProcessNameKey, owner.Name)
	if port > 0 {
		labels = labels.Int(semconv.PortNumberKey, port)
	}
	return labels
}

func (r *ownersReader) read(out *collect.Output) error {
	ownership, err := r.rdma.Owners()
	if err != nil {
		return err
	}
	holdings, sets := ownership.Holdings, ownership.Sets
	for _, h := range holdings {
		labels := r.ownerLabels(out, h.Owner, h.Port)
		out.Level(r.ownerResources, labels.Text(semconv.ResourceTypeKey, h.Type), h.Count)
		if h.Type == "mr" {
			out.Level(r.ownerMemory, labels, h.Bytes)
		}
	}
	r.noteHiddenProcesses(out, holdings)
	seen := make(map[uint32]holder, len(sets))
	for _, set := range sets {
		set.Owner.PID = 0
		seen[set.ID] = holder{set.Owner, set.QPType}
		before, known := r.sets[set.ID]
		labels := r.ownerLabels(out, set.Owner, set.Port).Text(semconv.QPTypeKey, set.QPType)
		for _, counter := range set.Counters {
			if rule := r.rule(counter.Name); rule != nil && counter.Value != invalid {
				out.Count(r.ownerCounter, labels.Text(semconv.CounterNameKey, counter.Name), collect.Reading{
					Value: counter.Value, Rule: *rule, Part: collect.Part{Number: int(set.ID)}, Born: r.sets != nil && !known,
					Rebase: known && before != seen[set.ID], // what it has counted so far is not its new holder's
				})
			}
		}
	}
	r.sets = seen
	return nil
}

var errHiddenProcesses = &fault.Error{
	Kind: fault.ErrForbidden, Subject: "owners", Cause: errors.New("none of the processes that hold a device can be seen"),
	Remedy: "run in the host's PID namespace (hostPID), with a /proc that shows other users' processes (ProtectProc=default)",
}

// noteHiddenProcesses waits for a second read if there will be one, as a process may just have ended.
func (r *ownersReader) noteHiddenProcesses(out *collect.Output, holdings []rdma.Holding) {
	isHidden := func(h rdma.Holding) bool { return h.Owner.Name == "" }
	isSeen := func(h rdma.Holding) bool { return h.Owner.Name != "" && h.Owner.PID != 0 }
	nameless := slices.ContainsFunc(holdings, isHidden) && !slices.ContainsFunc(holdings, isSeen)
	if nameless && (r.nameless || r.OneShot) {
		out.Note(errHiddenProcesses)
	}
	r.nameless = nameless
}

// mlx5PortOnly are listed in every set and filled in none: only the queue counters exist for each QP.
const mlx5PortOnly = "np_* rp_* rx_icrc_encapsulated"

// rule is nil for what is not a counter of the set.
func (r *ownersReader) rule(name string) *collect.Rule {
	rule, known := r.rules[name]
	if !known {
		if r.grows(r.driver, name) && (r.driver != mlx5 || !matches(mlx5PortOnly, name)) {
			rule = new(r.driver.rule(name))
		}
		r.rules[name] = rule
	}
	return rule
}
