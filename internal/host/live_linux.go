package host

import (
	"errors"
	"io"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Live is the kernel that we run on, as one network namespace sees it.
type Live struct {
	root      string
	namespace Namespace // zero for our own
	sockets   *socketPool
	resources *resources
}

// OpenDirectory returns the running kernel if root has a real sysfs, and otherwise a Tree.
func OpenDirectory(root string) Kernel {
	var sys unix.Statfs_t
	err := unix.Statfs(filepath.Join(root, "sys"), &sys)
	if err != nil || sys.Type != unix.SYSFS_MAGIC {
		return Tree{Root: root}
	}
	return NewLive(root)
}

// NewLive returns the running kernel, with its files below root.
func NewLive(root string) *Live {
	root = filepath.Clean(root)
	if root != "/" {
		root += "/"
	}
	return &Live{root: root, sockets: new(socketPool), resources: &resources{made: map[any]io.Closer{}}}
}

// Root returns the directory that holds the host's sys and proc. It ends with a slash.
func (l *Live) Root() string { return l.root }

// Ask implements Kernel.
func (l *Live) Ask(call Call) error { return call.run(l) }

// Hold implements Kernel.
func (l *Live) Hold() { l.sockets.hold() }

// Release implements Kernel.
func (l *Live) Release() { l.sockets.release() }

// Close implements Kernel.
func (l *Live) Close() error { return l.resources.close() }

func descriptorLimit() int64 {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 0
	}
	return int64(min(limit.Cur, math.MaxInt32))
}

func runningRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	return string(text.CString(name.Release[:]))
}

// uninterrupted repeats a system call that a signal has cut short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		n, err := call()
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
