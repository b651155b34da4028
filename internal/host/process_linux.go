package host

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/text"
)

func readProcess(_ *Live, thread uint32, _ Process) (Process, error) {
	// Netlink names the thread that made an object, and a thread can have a name of its own. The line Tgid of its
	// status (task_state in fs/proc/array.c) leads to the process.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return Process{}, withoutPath(err)
	}
	pid := thread
	if _, rest, found := strings.Cut(string(status), "\nTgid:"); found {
		_, _ = fmt.Sscan(rest, &pid)
	}
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if err != nil {
		return Process{}, withoutPath(err)
	}
	cgroups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)) // A kernel may be built without cgroups.
	return Process{Name: strings.TrimSuffix(string(name), "\n"), Cgroups: string(cgroups)}, nil
}

// listNamespaces gives each namespace's oldest process. A younger one may be about to end, or may have entered from
// the host and so not show the namespace's pod.
func listNamespaces(live *Live, _ All, _ []Namespace) ([]Namespace, error) {
	shown, err := live.shownNamespace()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, withoutPath(err)
	}
	var found []Namespace
	started := map[uint32]uint64{}
	for _, entry := range entries {
		pid, err := strconv.ParseUint(entry.Name(), 10, 32)
		// Our own process is passed over because its main thread may be in another namespace just now.
		if err != nil || int(pid) == os.Getpid() {
			continue
		}
		id, err := namespaceOf(entry.Name())
		if err != nil || id == shown {
			continue
		}
		found = append(found, Namespace{ID: id, PID: uint32(pid)})
		started[uint32(pid)] = startTime(entry.Name())
	}
	slices.SortFunc(found, func(a, b Namespace) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(started[a.PID], started[b.PID]), cmp.Compare(a.PID, b.PID))
	})
	return slices.CompactFunc(found, func(a, b Namespace) bool { return a.ID == b.ID }), nil
}

// shownNamespace returns the namespace whose devices the root's sysfs has: ours, or under a host root that of init.
func (l *Live) shownNamespace() (uint64, error) {
	ofInit, err := namespaceOf("1")
	if errors.Is(err, unix.ENOENT) || os.Getpid() == 1 {
		return 0, errHiddenProcesses
	}
	if err != nil || l.root != "/" {
		return ofInit, err
	}
	return namespaceOf("thread-self")
}

func namespaceOf(process string) (uint64, error) {
	var stat unix.Stat_t
	err := unix.Stat("/proc/"+process+"/ns/net", &stat)
	return stat.Ino, err
}

// startTime returns when a process started, in ticks since boot (do_task_stat in fs/proc/array.c).
// A process that has ended gets the latest possible time.
func startTime(pid string) uint64 {
	// Fields are counted from the end of the name, which may itself hold spaces and brackets.
	const startTimeField = 19
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTimeField {
		return math.MaxUint64
	}
	ticks, ok := text.Uint(fields[startTimeField])
	if !ok {
		return math.MaxUint64
	}
	return ticks
}
