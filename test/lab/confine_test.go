//go:build lab

package lab

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	capabilities = map[string]uintptr{
		"SYS_ADMIN": unix.CAP_SYS_ADMIN, "SYS_PTRACE": unix.CAP_SYS_PTRACE, "NET_ADMIN": unix.CAP_NET_ADMIN, "NET_RAW": unix.CAP_NET_RAW,
	}
	families = map[string]uint32{"AF_INET": unix.AF_INET}
)

// lookUp translates a list of names that commas separate. The list "-" is empty.
func lookUp[T any](table map[string]T, list string) (values []T, err error) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '-' }) {
		value, known := table[name]
		if !known {
			return nil, errors.New("the lab does not know " + name)
		}
		values = append(values, value)
	}
	return values, nil
}

// confine drops privileges as a container runtime or systemd would, and then executes a program. Its arguments are
// UID CAPABILITIES ADDRESS-FAMILIES PROGRAM... Commas separate the names in a list. "-" keeps no capability in the first
// list, and allows every address family in the second. It runs on the main thread, since some of these settings are a thread's own.
func confine(arguments []string) error {
	uid, uidErr := strconv.Atoi(arguments[0])
	kept, keptErr := lookUp(capabilities, arguments[1])
	allowed, allowedErr := lookUp(families, arguments[2])
	err := errors.Join(uidErr, keptErr, allowedErr)
	if os.Getenv("LAB_CGROUP_NAMESPACE") != "" {
		err = errors.Join(err, unix.Unshare(unix.CLONE_NEWCGROUP))
	}
	for capability := range uintptr(unix.CAP_LAST_CAP + 1) {
		if !slices.Contains(kept, capability) {
			err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
		}
	}
	err = errors.Join(err, syscall.Setgroups(nil), syscall.Setgid(uid), syscall.Setuid(uid), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if len(allowed) > 0 {
		err = errors.Join(err, allowFamilies(allowed))
	}
	if err == nil {
		err = syscall.Exec(arguments[3], arguments[3:], os.Environ())
	}
	return fmt.Errorf("confine: %w", err)
}

// allowFamilies installs a seccomp filter that makes socket(2) fail for every other address family, as systemd's
// RestrictAddressFamilies does.
func allowFamilies(allowed []uint32) error {
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equal  = unix.BPF_JMP | unix.BPF_JEQ
		finish = unix.BPF_RET
	)
	// These are offsets in struct seccomp_data (include/uapi/linux/seccomp.h).
	const (
		callAt          = 0
		firstArgumentAt = 16
	)
	// Every jump goes to the last instruction, which allows the call.
	filter := []unix.SockFilter{
		{Code: load, K: callAt},
		{Code: equal, K: unix.SYS_SOCKET, Jf: uint8(len(allowed) + 2)},
		{Code: load, K: firstArgumentAt},
	}
	for i, family := range allowed {
		filter = append(filter, unix.SockFilter{Code: equal, K: family, Jt: uint8(len(allowed) - i)})
	}
	filter = append(filter,
		unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)},
		unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ALLOW},
	)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
