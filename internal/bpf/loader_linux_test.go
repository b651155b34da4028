package bpf

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cilium/ebpf"

	"github.com/otelrdma/otelrdma/internal/host"
)

// fakeProgram stands for what a load leaves in the kernel.
type fakeProgram struct{ closes atomic.Int32 }

func (p *fakeProgram) Close() error {
	p.closes.Add(1)
	return nil
}

func (p *fakeProgram) read() ([]Row, error) { return []Row{{Name: "loaded"}}, nil }

func (p *fakeProgram) load(loaded *objects) (reader, error) {
	loaded.add(p)
	return p, nil
}

func TestOnlyCostlyFailuresBackOff(t *testing.T) {
	refused := &ebpf.VerifierError{Cause: syscall.EACCES}
	for _, c := range []struct {
		cause, want error
		attempts    int32
	}{
		{cause: syscall.EPERM, want: errPrivilege, attempts: 16},
		{cause: errTracefs, want: errTracefs, attempts: 16},
		{cause: refused, want: refused, attempts: 8}, // at minutes 0 to 5, 7 and 11
	} {
		synctest.Test(t, func(t *testing.T) {
			program := new(fakeProgram)
			l := loader{load: func(loaded *objects) (reader, error) {
				loaded.add(program)
				return nil, c.cause
			}}
			for range 16 {
				if _, err := l.read(); !errors.Is(err, c.want) {
					t.Errorf("%v became %v", c.cause, err)
				}
				time.Sleep(time.Minute)
			}
			// Each attempt must have closed what it had loaded.
			if got := program.closes.Load(); got != c.attempts {
				t.Errorf("%v: %d attempts undone in 16 minutes, want %d", c.cause, got, c.attempts)
			}
		})
	}
}

var nullDevice = &host.Socket{Open: func(*host.Live) (int, error) {
	return syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
}}

// A call that waited for the load would never return, and the test would end at its time limit.
func TestNothingWaitsForASlowLoad(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "sys/module/rds"), 0o750); err != nil {
		t.Fatal(err)
	}
	live := host.NewLive(root)
	h := host.NewHost(live, 0)
	p, err := probesOfKernel.Of(live)
	if err != nil {
		t.Fatal(err)
	}
	var quick, slow fakeProgram
	started := make(chan struct{})
	mayFinish := make(chan struct{})
	p.server.load = quick.load
	p.rds["rds"].load = func(loaded *objects) (reader, error) {
		close(started)
		<-mayFinish
		return slow.load(loaded)
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		_, _ = PerCPU.Ask(h, RDS)
	}()
	<-started

	live.Hold()
	_, listErr := h.List("sys/module")
	socketErr := live.Use(nullDevice, func(host.Descriptor) (bool, error) { return true, nil })
	rows, otherProbeErr := PerCPU.Ask(h, NFSServer)
	live.Release()
	closeErr := live.Close()
	if err := errors.Join(listErr, socketErr, otherProbeErr, closeErr); err != nil || len(rows) != 1 {
		t.Errorf("during the load: %v, %v", rows, err)
	}
	if got := quick.closes.Load(); got != 1 {
		t.Errorf("the program that was loaded before Close was closed %d times", got)
	}

	close(mayFinish)
	<-finished
	if got := slow.closes.Load(); got != 1 {
		t.Errorf("the program that was loaded after Close was closed %d times", got)
	}
	if _, err := PerCPU.Ask(h, RDS); !errors.Is(err, host.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	if _, err := p.server.read(); !errors.Is(err, host.ErrClosed) {
		t.Errorf("a call that began before Close and loads after it: %v", err)
	}
}
