package host

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Netlink gives process ids as our own PID namespace has them, so everything here uses our own /proc, whatever the root.

func (k *running) Process(pid uint32) (Process, error) {
	// Netlink names the thread that made an object, and threads have names of their own.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return Process{}, bare(err)
	}
	if _, rest, found := strings.Cut(string(status), "\nTgid:"); found {
		_, _ = fmt.Sscan(rest, &pid)
	}
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if err != nil {
		return Process{}, bare(err)
	}
	cgroups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)) // a kernel may have none
	return Process{Name: strings.TrimSuffix(string(name), "\n"), Cgroups: string(cgroups)}, nil
}

func namespaceOf(process string) (uint64, error) {
	var stat unix.Stat_t
	err := unix.Stat("/proc/"+process+"/ns/net", &stat)
	return stat.Ino, err
}

var errHiddenProcesses = fmt.Errorf("%w: /proc does not show the host's processes", fault.ErrForbidden)

// startTime is in ticks since boot, or the latest possible for a process that has ended.
func startTime(pid string) uint64 {
	const afterName = 19 // fields; the name may hold anything
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > afterName {
		if ticks, ok := text.Uint(fields[afterName]); ok {
			return ticks
		}
	}
	return math.MaxUint64
}

// Namespaces gives each one's oldest process. A younger one may be about to end, or be a visitor from the host.
func (k *running) Namespaces() ([]Namespace, error) {
	first, err := namespaceOf("1")
	if errors.Is(err, unix.ENOENT) || os.Getpid() == 1 {
		return nil, errHiddenProcesses
	}
	if err != nil {
		return nil, err
	}
	shown := first
	if k.root == "/" {
		if shown, err = namespaceOf("thread-self"); err != nil {
			return nil, err
		}
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, bare(err)
	}
	var found []Namespace
	started := map[uint32]uint64{}
	for _, entry := range entries {
		pid, err := strconv.ParseUint(entry.Name(), 10, 32)
		if err != nil || int(pid) == os.Getpid() { // our main thread may be visiting
			continue
		}
		if id, err := namespaceOf(entry.Name()); err == nil && id != shown {
			found, started[uint32(pid)] = append(found, Namespace{ID: id, PID: uint32(pid)}), startTime(entry.Name())
		}
	}
	slices.SortFunc(found, func(a, b Namespace) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(started[a.PID], started[b.PID]), cmp.Compare(a.PID, b.PID))
	})
	return slices.CompactFunc(found, func(a, b Namespace) bool { return a.ID == b.ID }), nil
}

func (k *running) Enter(namespace Namespace) Kernel {
	inside := *k
	inside.namespace = namespace
	return &inside
}

// inNamespace opens a descriptor on a thread that visits k's namespace for just that long.
func (k *running) inNamespace(open func() (int, error)) (int, error) {
	if k.namespace.ID == 0 {
		return open()
	}
	target, err := unix.Open(fmt.Sprintf("/proc/%d/ns/net", k.namespace.PID), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer descriptor(target).close()
	var stat unix.Stat_t
	if unix.Fstat(target, &stat) != nil || stat.Ino != k.namespace.ID {
		return -1, unix.ENOENT // the id is another process's by now
	}
	fd, done := -1, make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		stranded := false
		if err == nil {
			if err = unix.Setns(target, unix.CLONE_NEWNET); err == nil {
				fd, err = open()
				stranded = unix.Setns(home, unix.CLONE_NEWNET) != nil
			}
			descriptor(home).close()
		}
		if !stranded { // otherwise the thread ends with this goroutine
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	err = <-done
	return fd, err
}

// mountSysfs returns the calling thread's view of sysfs. The mount is attached nowhere and ends with the descriptor.
func mountSysfs() (int, error) {
	context, err := unix.Fsopen("sysfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer descriptor(context).close()
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_RDONLY)
}
