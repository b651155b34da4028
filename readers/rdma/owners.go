package rdma

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/cgroup"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// Owner is a process or a kernel module, whose name is then in brackets. A field that is not known is empty.
// All of them are empty for a process outside the caller's PID namespace.
type Owner struct {
	PID         int    // of the thread that made the object
	Name        string // the process's comm, which the kernel cuts at 15 bytes
	ContainerID string
	PodUID      string
	SlurmJobID  string // a number, or the SLUID where Slurm names the job's cgroup by that
	PBSJobID    string // as the job's cgroup has it, such as "4711[3].head"
	// UnnamedJob is the batch system that the process runs under, if the job has no id here: "Slurm", "PBS", "LSF" or "HTCondor".
	UnnamedJob string

	// These come from the names of the kubelet's logs, in var/log/containers and var/log/pods below the root.
	// A container that has only just started may get its name a second or more after its pod.
	PodName       string
	PodNamespace  string
	ContainerName string
}

// Holding is what one owner has of one type of object.
type Holding struct {
	Owner Owner
	Type  string // qp, cq or mr
	Port  int    // 0 for all but queue pairs that have been given one
	Count uint64
	Bytes uint64 // of memory regions
	// States says how many of the queue pairs are in RESET, INIT, RTR, RTS, SQD, SQE and ERR, and last in any other state.
	States [8]uint64
}

// CounterSet holds the hardware counters of the queue pairs that an administrator has bound to it.
// They are part of the port's counters too.
type CounterSet struct {
	ID       uint32
	Port     int
	Owner    Owner  // empty if its queue pairs have several
	QPType   string // rc, ud, ...; empty if they have several
	Counters []Counter
}

// Ownership says who holds a device's objects. Those made through mlx5's DEVX are not among them:
// drivers/infiniband/hw/mlx5/devx.c does not enter them in the kernel's resource tracking.
type Ownership struct {
	Holdings []Holding
	Sets     []CounterSet // in the order of their IDs
	// PodNamesErr says why a directory of the kubelet's logs could not be listed. That costs only names of pods and
	// containers, so it is no error of [Device.Owners]. It is nil if the host has no such directory.
	PodNamesErr error
}

// ErrSetTooLarge means that the kernel's listing of counter sets stopped at one that has too many queue pairs.
var ErrSetTooLarge = errors.New("a counter set has too many queue pairs (over about 2,500) for the kernel to list it, or any set after it")

// ErrQueryFailed means that the kernel's listing of queue pairs stopped at one that the driver could not describe.
var ErrQueryFailed = errors.New("the kernel lists no queue pair, because the driver fails to describe one")

// qpTypes names the values of enum ib_qp_type in include/rdma/ib_verbs.h.
var qpTypes = map[int]string{
	0: "smi", 1: "gsi", 2: "rc", 3: "uc", 4: "ud", 5: "raw_ipv6", 6: "raw_ethertype",
	8: "raw_packet", 9: "xrc_ini", 10: "xrc_tgt", 255: "driver",
}

// Owners says who holds the device's objects. The driver is asked about each queue pair, so this can
// take seconds; it may run beside the device's other methods.
//
// With [ErrSetTooLarge] it returns all holdings, and the sets whose IDs are below that of the large one.
// With [ErrQueryFailed] it returns the holdings of all types but queue pairs, and no sets.
func (d *Device) Owners() (Ownership, error) {
	if !d.hasIndex {
		return Ownership{}, d.netlinkErr
	}
	ownership, err := nldev.Owners.Ask(d.host, d.index)
	if err != nil {
		return Ownership{}, fault.Wrap("owners of "+d.Name(), err)
	}
	described := map[nldev.Owner]Owner{}
	var podNamesErr error
	describe := func(raw nldev.Owner) Owner {
		owner, known := described[raw]
		if !known {
			owner = d.describe(raw)
			if err := d.addPodNames(&owner); err != nil {
				podNamesErr = err
			}
			described[raw] = owner
		}
		return owner
	}
	var holdings []Holding
	for _, h := range ownership.Holdings {
		holdings = append(holdings, Holding{Owner: describe(h.Owner), Type: h.Type, Port: int(h.Port), Count: h.Count, Bytes: h.Bytes, States: h.States})
	}
	var sets []CounterSet
	for _, s := range ownership.Sets {
		set := CounterSet{ID: s.ID, Port: int(s.Port), Owner: describe(s.Owner), Counters: convert(nil, s.Counters)}
		if s.QPType >= 0 {
			set.QPType = cmp.Or(qpTypes[s.QPType], strconv.Itoa(s.QPType))
		}
		sets = append(sets, set)
	}
	if ownership.SetTooLarge {
		err = &fault.Error{
			Subject: "counter sets of " + d.Name(), Cause: ErrSetTooLarge,
			Remedy: "bind fewer queue pairs to a set: 'rdma statistic qp set link DEVICE/PORT auto type,pid on' gives each process its own, " +
				"and 'auto off' binds no more",
		}
	}
	if ownership.QueryFailure != 0 {
		// The number is given only as text. One such as ENOSYS would make the error pass for one of absence.
		err = &fault.Error{
			Subject: "queue pairs of " + d.Name(),
			Cause:   fmt.Errorf("%w (%s)", ErrQueryFailed, ownership.QueryFailure.Error()),
			Remedy:  "they and their counter sets are reported again when 'rdma resource show qp' works; look in the kernel's log for the driver",
		}
	}
	return Ownership{Holdings: holdings, Sets: sets, PodNamesErr: podNamesErr}, err
}

func (d *Device) describe(raw nldev.Owner) Owner {
	if raw.Module != "" {
		return Owner{Name: "[" + raw.Module + "]"}
	}
	if raw.PID == 0 {
		return Owner{}
	}
	// The process may have ended, or /proc may hide it. Its PID is then all that is known.
	process, _ := host.ProcessByID.Ask(d.host, raw.PID)
	w := cgroup.Parse(process.Cgroups)
	return Owner{
		PID: int(raw.PID), Name: process.Name, ContainerID: w.ContainerID, PodUID: w.PodUID,
		SlurmJobID: w.SlurmJobID, PBSJobID: w.PBSJobID, UnnamedJob: string(w.UnnamedJob),
	}
}

func (d *Device) addPodNames(owner *Owner) error {
	names, err := d.podNames.Lookup(d.host, owner.PodUID, owner.ContainerID)
	owner.PodName = names.Pod
	owner.PodNamespace = names.Namespace
	owner.ContainerName = names.Container
	return err
}

// BoundSets returns how many counter sets an administrator has bound to the device's queue pairs, at one firmware command
// a set. If one is too large to be listed, those after it are not counted.
func (d *Device) BoundSets() (int, error) {
	if !d.hasIndex {
		return 0, d.netlinkErr
	}
	listed, err := nldev.CounterSets.Ask(d.host, d.index)
	if err != nil {
		return 0, fault.Wrap("counter sets of "+d.Name(), err)
	}
	if listed.SetTooLarge {
		return len(listed.Sets) + 1, nil
	}
	return len(listed.Sets), nil
}
