package fault_test

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/fault"
)

var (
	absent    = fault.Absent("RDS", "the module is not loaded", "load it")
	forbidden = fault.Wrap("/a", syscall.EACCES)
	malformed = fault.Malformed("/b", "a number", "x")
	refused   = fault.Wrap("/c", syscall.EIO)
)

func TestAnErrorIsAbsentOnlyIfEveryPartIs(t *testing.T) {
	for _, c := range []struct{ err, kind error }{
		{nil, nil},
		{absent, fault.ErrAbsent},
		{fs.ErrNotExist, fault.ErrAbsent},
		{errors.Join(absent, syscall.ENODEV), fault.ErrAbsent},
		{fmt.Errorf("reading: %w", errors.Join(absent, errors.Join(absent))), fault.ErrAbsent},
		{&fault.Error{Kind: fault.ErrAbsent, Subject: "flow", Cause: syscall.EIO}, fault.ErrAbsent},
		{&fault.Error{Kind: fault.ErrForbidden, Subject: "eBPF", Cause: fs.ErrNotExist}, fault.ErrForbidden},
		{errors.Join(absent, refused), nil},
		{errors.Join(refused, absent), nil},
		{errors.Join(absent, malformed), fault.ErrMalformed},
		{errors.Join(malformed, absent, forbidden), fault.ErrForbidden},
		{fmt.Errorf("reading: %w", errors.Join(absent, refused)), nil},
		{fmt.Errorf("%w and %w", absent, refused), nil},
		{fmt.Errorf("%w recording: %w", fault.ErrMalformed, fs.ErrNotExist), fault.ErrMalformed},
		{fault.Wrap("port", errors.Join(absent, errors.Join(absent, refused))), nil},
	} {
		if kind := fault.KindOf(c.err); !errors.Is(kind, c.kind) {
			t.Errorf("the kind of %q is %v, want %v", c.err, kind, c.kind)
		}
		if got := fault.IsAbsent(c.err); got != errors.Is(c.kind, fault.ErrAbsent) {
			t.Errorf("IsAbsent(%q) is %v", c.err, got)
		}
	}
}

func TestAFullListKeepsARealFailure(t *testing.T) {
	var list fault.List
	for range 1000 {
		list.Add(absent)
	}
	list.Add(refused)
	list.Add(absent)
	if len(list) > 256 || !errors.Is(list.Err(), syscall.EIO) {
		t.Errorf("the list has %d errors, and the last is %v", len(list), list[len(list)-1])
	}
}

func TestRemedy(t *testing.T) {
	const (
		checkTheUser = "check the process's user, seccomp filter and security module"
		reportIt     = "if the kernel wrote this, please report it with 'otelrdma record --redact'"
	)
	for _, c := range []struct {
		err  error
		want string
	}{
		{nil, ""},
		{refused, ""},
		{absent, "load it"},
		{forbidden, checkTheUser},
		{malformed, reportIt},
		{forbidden.WithRemedy("be root"), "be root"},
		{fault.Wrap("eBPF for RDS", syscall.EPERM), ""},
		{fault.Wrap("port", absent), "load it"},
		{errors.Join(fs.ErrNotExist, absent), "load it"},
		{errors.Join(absent, refused), ""},
		{fmt.Errorf("reading: %w", errors.Join(absent, refused, malformed)), reportIt},
	} {
		if got := fault.Remedy(c.err); got != c.want {
			t.Errorf("the remedy for %q is %q, want %q", c.err, got, c.want)
		}
	}
}
