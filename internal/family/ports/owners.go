package ports

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// ownersReader reads who holds a device's objects. Processes that have all attributes in common are added up.
type ownersReader struct {
	*device
	driver    *driver
	sets      map[uint32]holder // by ID: those of the last read, and earlier ones that it did not reach
	unreached int64             // the lowest ID that a set could have had without the last read listing it
	nameless  bool              // the last read could name no process
	rules     map[string]*series.Rule
}

// holder is what a counter set's series is named after.
type holder struct {
	owner  rdma.Owner
	qpType string
}

func (d *device) newOwners(driver *driver) *collect.Source {
	r := &ownersReader{device: d, driver: driver, rules: map[string]*series.Rule{}}
	settings := schedule.Settings{Rank: schedule.Last, Lane: &d.queues.owners, Gate: &d.queues.gate, Background: true}
	return d.source("owners", settings, r.read)
}

func (r *ownersReader) ownerLabels(out *collect.Output, owner rdma.Owner, port int) *collect.Labels {
	labels := out.Labels().Text(semconv.DeviceNameKey, r.rdma.Name()).Int(semconv.NamespaceKey, r.namespace).
		Text(semconv.PodUIDKey, cmp.Or(owner.PodUID, r.podUID)).Text(semconv.ContainerIDKey, owner.ContainerID).
		Text(semconv.SlurmJobKey, owner.SlurmJobID).Text(semconv.PBSJobKey, owner.PBSJobID).Text(semconv.ProcessNameKey, owner.Name)
	if port > 0 {
		labels = labels.Int(semconv.PortNumberKey, port)
	}
	return labels
}

func (r *ownersReader) read(out *collect.Output) error {
	ownership, err := r.rdma.Owners()
	if err != nil && !errors.Is(err, rdma.ErrSetTooLarge) {
		return err
	}
	for _, h := range ownership.Holdings {
		labels := r.ownerLabels(out, h.Owner, h.Port)
		out.Level(r.ownerResources, labels.Text(semconv.ResourceTypeKey, h.Type), h.Count)
		if h.Type == "mr" {
			out.Level(r.ownerMemory, labels, h.Bytes)
		}
	}
	r.noteHiddenProcesses(out, ownership.Holdings)
	noteUnnamedJobs(out, ownership.Holdings)
	if r.Wants(r.ownerCounter) {
		r.reportSets(out, ownership.Sets, err)
	}
	return nil
}

// reportSets takes the error, if any, that cut the list short. Each set is a section of its own, so that those
// beyond the cut are held while one that is missing before the cut ends.
func (r *ownersReader) reportSets(out *collect.Output, sets []rdma.CounterSet, cut error) {
	seen := make(map[uint32]holder, len(sets))
	var unreached int64
	for _, set := range sets {
		set.Owner.PID = 0
		seen[set.ID] = holder{set.Owner, set.QPType}
		unreached = int64(set.ID) + 1
		before, known := r.sets[set.ID]
		labels := r.ownerLabels(out, set.Owner, set.Port).Text(semconv.QPTypeKey, set.QPType)
		reading := series.Reading{Part: series.Part{Number: int(set.ID)}, Identity: series.Identity{Object: r.identity.Registration}}
		if known && before != seen[set.ID] {
			reading.Origin = series.Unknown // What it has counted so far is not its new holder's.
		} else if !known && int64(set.ID) < r.unreached {
			reading.Origin = series.Zero
		}
		beginSet(out, set.ID)
		for _, counter := range set.Counters {
			if rule := r.rule(counter.Name); rule != nil && counter.Value != invalid {
				reading.Value = counter.Value
				reading.Rule = *rule
				out.Count(r.ownerCounter, labels.Text(semconv.CounterNameKey, counter.Name), reading)
			}
		}
	}
	if cut == nil {
		unreached = math.MaxInt64
	}
	for id, before := range r.sets {
		if int64(id) >= unreached {
			seen[id] = before
			beginSet(out, id)
			out.Fail(fault.ErrAbsent) // holds the set, and leaves it to the line below to say why
		}
	}
	out.Begin(nil, "list of sets")
	out.Fail(cut)
	r.sets, r.unreached = seen, unreached
}

func beginSet(out *collect.Output, id uint32) { out.Begin(nil, strconv.FormatUint(uint64(id), 10)) }

// jobRemedies say how a batch system is made to give each job a cgroup that is named after it.
var jobRemedies = map[cgroup.BatchSystem]string{
	cgroup.Slurm: "set ProctrackType=proctrack/cgroup in slurm.conf; if it is set, please report the process's /proc/<pid>/cgroup",
	cgroup.PBS:   "enable the pbs_cgroups hook; if it is enabled, please report the process's /proc/<pid>/cgroup",
}

// noteUnnamedJobs has one subject for each batch system, so that the log says it once for all devices and jobs.
func noteUnnamedJobs(out *collect.Output, holdings []rdma.Holding) {
	var noted []string
	for _, h := range holdings {
		system := h.Owner.UnnamedJob
		if system == "" || slices.Contains(noted, system) {
			continue
		}
		noted = append(noted, system)
		out.Note(fault.Absent(system+" jobs",
			"a process that holds the device runs under "+system+", but its job cannot be named from its cgroup, so such jobs are added up by process name",
			cmp.Or(jobRemedies[cgroup.BatchSystem(system)], "only jobs of Slurm and PBS are named; to have "+system+"'s added, please report the process's /proc/<pid>/cgroup")))
	}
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
func (r *ownersReader) rule(name string) *series.Rule {
	rule, known := r.rules[name]
	if !known {
		if r.grows(r.driver, name) && (r.driver != mlx5 || !matches(mlx5PortOnly, name)) {
			rule = new(r.driver.rule(name))
		}
		r.rules[name] = rule
	}
	return rule
}
