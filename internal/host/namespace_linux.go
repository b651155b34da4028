package host

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Enter implements Kernel.
func (l *Live) Enter(namespace Namespace) Kernel {
	inside := *l
	inside.namespace = namespace
	return &inside
}

// openInNamespace runs open in l's network namespace. A socket or a mount stays in the namespace in which it was made,
// so a thread has to be there only for that long.
func (l *Live) openInNamespace(open func() (int, error)) (int, error) {
	if l.namespace.ID == 0 {
		return open()
	}
	target, err := unix.Open(fmt.Sprintf("/proc/%d/ns/net", l.namespace.PID), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer Descriptor(target).close()
	var stat unix.Stat_t
	if unix.Fstat(target, &stat) != nil || stat.Ino != l.namespace.ID {
		return -1, unix.ENOENT // The process has ended, and another has its id.
	}
	var fd int
	done := make(chan struct{})
	go func() {
		defer close(done)
		fd, err = openOnOwnThread(target, open)
	}()
	<-done
	return fd, err
}

// openOnOwnThread needs a goroutine of its own. If the thread cannot return to its namespace it stays locked, and the
// runtime then ends it together with the goroutine.
func openOnOwnThread(namespace int, open func() (int, error)) (int, error) {
	runtime.LockOSThread()
	home, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		runtime.UnlockOSThread()
		return -1, err
	}
	defer Descriptor(home).close()
	if err := unix.Setns(namespace, unix.CLONE_NEWNET); err != nil {
		runtime.UnlockOSThread()
		return -1, err
	}
	fd, openErr := open()
	if err := unix.Setns(home, unix.CLONE_NEWNET); err == nil {
		runtime.UnlockOSThread()
	}
	return fd, openErr
}

// sysfsMount is sysfs as a network namespace sees it. The mount is attached nowhere and ends with its descriptor.
var sysfsMount = &Socket{Open: func(*Live) (int, error) {
	context, err := unix.Fsopen("sysfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer Descriptor(context).close()
	if err := unix.FsconfigCreate(context); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_RDONLY)
}}
