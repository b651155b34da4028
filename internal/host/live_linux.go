package host

import (
	"errors"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/text"
)

// running is the kernel that we run on.
type running struct {
	root      string // ends with a slash
	namespace Namespace
	pool      *pool
	probes    *bpf.Probes
}

// OpenDirectory returns the running kernel if root has a real sysfs, and otherwise a Tree.
func OpenDirectory(root string) Kernel {
	var sys unix.Statfs_t
	if unix.Statfs(filepath.Join(root, "sys"), &sys) != nil || sys.Type != unix.SYSFS_MAGIC {
		return Tree{Root: root}
	}
	if root = filepath.Clean(root); root != "/" {
		root += "/"
	}
	return &running{root: root, pool: new(pool), probes: bpf.New(root)}
}

func (k *running) Hold()        { k.pool.hold() }
func (k *running) Release()     { k.pool.release() }
func (k *running) Close() error { return k.probes.Close() }

func (k *running) RDSPerCPU() ([]bpf.Row, error)      { return k.probes.RDS() }
func (k *running) NFSServerTrace() ([]bpf.Row, error) { return k.probes.NFSServer() }

func descriptorLimit() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int64(min(limit.Cur, math.MaxInt32))
}

func runningRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // it cannot fail
	return string(text.CString(name.Release[:]))
}

// identifyCopy adds the birth time, as ordinary file systems hand a freed inode out again at once.
func identifyCopy(path string) (uint64, error) {
	var extended unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &extended) == nil {
		return extended.Ino<<32 ^ uint64(extended.Btime.Sec*1e9+int64(extended.Btime.Nsec)), nil
	}
	var plain unix.Stat_t
	err := unix.Lstat(path, &plain)
	return plain.Ino, err
}

// number reads a file that holds one, and gives fallback where there is none.
func (k *running) number(path string, fallback int) int {
	content, _ := k.ReadFile(path, nil)
	if value, ok := text.Uint(string(text.Trim(content))); ok {
		return int(value)
	}
	return fallback
}

// uninterrupted repeats a system call that a signal has cut short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
