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
	capabilities = map[string]uintptr{"SYS_ADMIN": unix.CAP_SYS_ADMIN, "SYS_PTRACE": unix.CAP_SYS_PTRACE}
	families     = map[string]uint32{"AF_INET": unix.AF_INET}
)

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

// confine does what a container runtime or systemd would: confine UID CAPABILITIES ADDRESS-FAMILIES PROGRAM...
// The lists have commas; "-" is no capability, and every family. It runs on the main thread.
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

// allowFamilies is systemd's RestrictAddressFamilies.
func allowFamilies(allowed []uint32) error {
	const load, equal, finish = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
	const callAt, firstArgumentAt = 0, 16
	filter := []unix.SockFilter{{Code: load, K: callAt}, {Code: equal, K: unix.SYS_SOCKET, Jf: uint8(len(allowed) + 2)}, {Code: load, K: firstArgumentAt}}
	for i, family := range allowed {
		filter = append(filter, unix.SockFilter{Code: equal, K: family, Jt: uint8(len(allowed) - i)})
	}
	filter = append(filter, unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)}, unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
