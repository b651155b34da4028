package ports

import (
	"cmp"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// ownersReader reads who holds a device's objects. Processes that have all attributes in common are added up.
type ownersReader struct {
	*device
	driver *driver
	sets   map[uint32]bool // of the last read; nil before the first
	rules  map[string]*collect.Rule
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
	holdings, sets, err := r.rdma.Owners()
	if err != nil {
		return err
	}
	for _, h := range holdings {
		labels := r.ownerLabels(out, h.Owner, h.Port)
		out.Level(r.ownerResources, labels.Text(semconv.ResourceTypeKey, h.Type), h.Count)
		if h.Type == "mr" {
			out.Level(r.ownerMemory, labels, h.Bytes)
		}
	}
	seen := make(map[uint32]bool, len(sets))
	for _, set := range sets {
		seen[set.ID] = true
		labels := r.ownerLabels(out, set.Owner, set.Port).Text(semconv.QPTypeKey, set.QPType)
		for _, counter := range set.Counters {
			if rule := r.rule(counter.Name); rule != nil && counter.Value != invalid {
				out.Count(r.ownerCounter, labels.Text(semconv.CounterNameKey, counter.Name), collect.Reading{
					Value: counter.Value, Rule: *rule, Part: collect.Part{Number: int(set.ID)}, Born: r.sets != nil && !r.sets[set.ID],
				})
			}
		}
	}
	r.sets = seen
	return nil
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
