package bpf

import (
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cilium/ebpf"
)

func TestOnlyDearFailuresRest(t *testing.T) {
	refused := &ebpf.VerifierError{Cause: syscall.EACCES}
	for _, c := range []struct {
		cause, want error
		attempts    int
	}{{syscall.EPERM, errPrivilege, 8}, {errTracefs, errTracefs, 8}, {refused, refused, 4}} {
		synctest.Test(t, func(t *testing.T) {
			p, attempts := New("/"), 0
			for range 8 {
				_, err := load(p, "module", func() (*struct{}, error) {
					attempts++
					return nil, c.cause
				})
				if !errors.Is(err, c.want) {
					t.Errorf("%v became %v", c.cause, err)
				}
				time.Sleep(time.Minute)
			}
			if attempts != c.attempts {
				t.Errorf("%v: %d attempts in 8 minutes, want %d", c.cause, attempts, c.attempts)
			}
		})
	}
}
