package ports

import (
	"errors"
	"slices"

	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// ownersReader reads who holds a device's objects (res_get_common_dumpit in core/nldev.c), and what their counter sets
// have counted (countersets.go). Processes that have all attributes in common are added up.
type ownersReader struct {
	*device
	driver *driver
	// allWereHidden is set if the last read could name no process.
	allWereHidden bool
	// podNames has the name of the pod that the device was moved into.
	podNames podnames.Cache

	// setHolders has the counter sets of the last read by their IDs, and earlier ones that it did not reach.
	setHolders map[uint32]setHolder
	// firstUnlistedID is the lowest ID that a set could have had without the last read listing it.
	firstUnlistedID int64
	// setRules has the results of setRule by the counters' names.
	setRules map[string]*series.Rule
}

func (d *device) newOwners(driver *driver) *collect.Source {
	r := &ownersReader{device: d, driver: driver, setRules: map[string]*series.Rule{}}
	// Listing many thousands of objects can take seconds, so a collection does not wait for it.
	settings := schedule.Settings{
		Rank:       schedule.Last,
		Lane:       &d.lanes.owners,
		Gate:       &d.lanes.gate,
		Background: true,
	}
	return d.newSource("owners", settings, r.read)
}

// ownerLabels takes a port number of 0 for an object that belongs to no port.
func (r *ownersReader) ownerLabels(out *collect.Output, owner rdma.Owner, portNumber int) *collect.Labels {
	labels := out.Labels().
		Text(semconv.DeviceNameKey, r.rdma.Name()).
		Int(semconv.NamespaceKey, r.namespace).
		Text(semconv.PodUIDKey, owner.PodUID).
		Text(semconv.PodNameKey, owner.PodName).
		Text(semconv.PodNamespaceKey, owner.PodNamespace).
		Text(semconv.ContainerIDKey, owner.ContainerID).
		Text(semconv.ContainerNameKey, owner.ContainerName).
		Text(semconv.SlurmJobKey, owner.SlurmJobID).
		Text(semconv.PBSJobKey, owner.PBSJobID).
		Text(semconv.ProcessNameKey, owner.Name)
	if portNumber > 0 {
		labels = labels.Int(semconv.PortNumberKey, portNumber)
	}
	return labels
}

func (r *ownersReader) read(out *collect.Output) error {
	ownership, err := r.rdma.Owners()
	// A set that is too large cuts only the list of sets short. A failed query costs the queue pairs and all sets.
	queryFailed := errors.Is(err, rdma.ErrQueryFailed)
	if err != nil && !errors.Is(err, rdma.ErrSetTooLarge) && !queryFailed {
		return err
	}
	out.Note(ownership.PodNamesErr)
	out.Note(r.addDevicesPod(ownership))
	r.reportHoldings(out, ownership.Holdings)
	r.noteHiddenProcesses(out, ownership.Holdings)
	noteUnnamedJobs(out, ownership.Holdings)
	if r.Wants(r.metrics.ownerCounter) {
		r.reportSets(out, ownership.Sets, err)
	} else if queryFailed {
		out.Fail(err)
	}
	return nil
}

// addDevicesPod gives the pod that the device was moved into to the owners that are in none, such as kernel modules.
func (r *ownersReader) addDevicesPod(ownership rdma.Ownership) error {
	if r.podUID == "" {
		return nil
	}
	names, err := r.podNames.Lookup(host.Of(r.Host), r.podUID, "")
	add := func(owner *rdma.Owner) {
		if owner.PodUID == "" {
			owner.PodUID = r.podUID
			owner.PodName = names.Pod
			owner.PodNamespace = names.Namespace
		}
	}
	for i := range ownership.Holdings {
		add(&ownership.Holdings[i].Owner)
	}
	for i := range ownership.Sets {
		add(&ownership.Sets[i].Owner)
	}
	return err
}

// queuePairStates names the entries of a holding's States.
var queuePairStates = [len(rdma.Holding{}.States)]string{"reset", "init", "rtr", "rts", "sqd", "sqe", "err", "unknown"}

func (r *ownersReader) reportHoldings(out *collect.Output, holdings []rdma.Holding) {
	for _, holding := range holdings {
		labels := r.ownerLabels(out, holding.Owner, holding.Port)
		out.Level(r.metrics.ownerResources, labels.Text(semconv.ResourceTypeKey, holding.Type), holding.Count)
		if holding.Type == "mr" { // Only memory regions have a size.
			out.Level(r.metrics.ownerMemory, labels, holding.Bytes)
		}
		for state, count := range holding.States {
			if count > 0 {
				out.Level(r.metrics.ownerQueuePairs, labels.Text(semconv.QPStateKey, queuePairStates[state]), count)
			}
		}
	}
}

var errHiddenProcesses = &fault.Error{
	Kind:    fault.ErrForbidden,
	Subject: "owners",
	Cause:   errors.New("none of the processes that hold a device can be seen"),
	Remedy:  "run in the host's PID namespace (hostPID), with a /proc that shows other users' processes (ProtectProc=default)",
}

// noteHiddenProcesses says so if processes hold objects and none of them can be named. A process may just have ended,
// so it waits for a second read to show the same, unless there will be none.
func (r *ownersReader) noteHiddenProcesses(out *collect.Output, holdings []rdma.Holding) {
	isHiddenProcess := func(h rdma.Holding) bool { return h.Owner.Name == "" }
	// A kernel module has a name too, but no PID.
	isVisibleProcess := func(h rdma.Holding) bool { return h.Owner.Name != "" && h.Owner.PID != 0 }
	allHidden := slices.ContainsFunc(holdings, isHiddenProcess) && !slices.ContainsFunc(holdings, isVisibleProcess)
	if allHidden && (r.allWereHidden || r.OneShot) {
		out.Note(errHiddenProcesses)
	}
	r.allWereHidden = allHidden
}

// noteUnnamedJobs makes one note for each batch system that runs a job whose cgroup does not give its ID.
func noteUnnamedJobs(out *collect.Output, holdings []rdma.Holding) {
	var noted []string
	for _, holding := range holdings {
		system := holding.Owner.UnnamedJob
		if system != "" && !slices.Contains(noted, system) {
			noted = append(noted, system)
			out.Note(unnamedJobs(system))
		}
	}
}

// unnamedJobs has the batch system as its subject, so that the log says it once for all devices and jobs.
func unnamedJobs(system string) error {
	const reportCgroup = "please report the process's /proc/<pid>/cgroup"
	var remedy string
	switch cgroup.BatchSystem(system) {
	case cgroup.Slurm:
		remedy = "set ProctrackType=proctrack/cgroup in slurm.conf; if it is set, " + reportCgroup
	case cgroup.PBS:
		remedy = "enable the pbs_cgroups hook; if it is enabled, " + reportCgroup
	default:
		remedy = "only jobs of Slurm and PBS are named; to have " + system + "'s added, " + reportCgroup
	}
	cause := "a process that holds the device runs under " + system +
		", but its job cannot be named from its cgroup, so such jobs are added up by process name"
	return fault.Absent(system+" jobs", cause, remedy)
}
