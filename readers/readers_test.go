package readers_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/readers/mlx5"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/readers/rtrs"
	"github.com/otelrdma/otelrdma/readers/sdp"
)

// Most values are tested through the families, in internal/family. The tests here cover what only a direct user sees.

func errorOf[T any](_ T, err error) error { return err }

func TestEveryReaderCallsAnEmptyHostAbsent(t *testing.T) {
	host, err := readers.Open(t.TempDir())
	testkit.Must(t, err)
	defer host.Close()
	for i, err := range []error{
		errorOf(rdma.NewReader(host).Devices()), errorOf(ethtool.NewReader(host, "lo").Statistics()),
		errorOf(rds.NewReader(host).Totals()), errorOf(rds.NewReader(host).Connections()), errorOf(rds.NewReader(host).PerCPU()),
		errorOf(sdp.NewReader(host).Stats()), errorOf(sdp.NewReader(host).Sockets()), errorOf(rtrs.NewReader(host).Sessions()),
		errorOf(nfsrdma.NewReader(host).ServerCounters(nil)), errorOf(nfsrdma.NewReader(host).Transports()), errorOf(nfsrdma.NewReader(host).Trace()),
	} {
		if !errors.Is(err, readers.ErrAbsent) || !readers.IsAbsent(err) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestPartialResultsWithKindsOfError(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("a", "", "counters/good 1", "counters/garbled x", "counters/secret 2")
	k.Fail(testkit.PortDir("a")+"/counters/secret", syscall.EACCES)
	devices, err := rdma.NewReader(hostOf(k)).Devices()
	testkit.Must(t, err)
	counters, err := devices[0].Port(1).Counters(nil)
	if len(counters) != 1 || counters[0] != (rdma.Counter{Name: "good", Value: 1}) {
		t.Errorf("counters: %v", counters)
	}
	if !errors.Is(err, readers.ErrMalformed) || !errors.Is(err, readers.ErrForbidden) || errors.Is(err, readers.ErrAbsent) {
		t.Errorf("kinds of %v", err)
	}
}

func TestARealFailureBesideAnAbsentCounterIsNotAbsent(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("a", "", "counters/missing N/A (no PMA)", "counters/secret 2")
	k.Fail(testkit.PortDir("a")+"/counters/secret", syscall.EACCES)
	device, err := rdma.NewReader(hostOf(k)).Device("a")
	testkit.Must(t, err)
	_, err = device.Port(1).Counters(nil)
	if !errors.Is(err, readers.ErrAbsent) || readers.IsAbsent(err) {
		t.Errorf("only a part of %q is absent", err)
	}
	if remedy := readers.Remedy(err); !strings.Contains(remedy, "check the process's user") {
		t.Errorf("the remedy is %q", remedy)
	}
}

func TestAMissingDeviceOrPortIsAbsentAndNamed(t *testing.T) {
	k := testkit.NewKernel()
	reader := rdma.NewReader(hostOf(k))
	wantAbsent := func(err error, message string) {
		t.Helper()
		if !errors.Is(err, readers.ErrAbsent) || !readers.IsAbsent(err) || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
	wantAbsent(errorOf(reader.Device("a")), `RDMA device "a": /sys/class/infiniband: no RDMA devices`)

	k.AddDevice("a", "")
	wantAbsent(errorOf(reader.Device("../a")), `RDMA device "../a": there is no such device; use one of ["a"]`)
	device, err := reader.Device("a")
	testkit.Must(t, err)
	for _, number := range []int{-1, 0, 2} {
		wantAbsent(errorOf(device.OpenPort(number)), fmt.Sprintf("port %d of a: there is no such port; use one of [1]", number))
	}

	k.Fail(testkit.DeviceDir("a")+"/ports", syscall.EIO)
	if _, err := device.OpenPort(1); !errors.Is(err, syscall.EIO) || readers.IsAbsent(err) {
		t.Errorf("a failure to list the ports gave %v", err)
	}
}

// The lab tests what the options do, since only a real sysfs keeps files open.
func TestOpenWithRefusesANegativeBudget(t *testing.T) {
	_, err := readers.OpenWith(t.TempDir(), nil, readers.WithMaxOpenFiles(-1))
	if err == nil || !strings.Contains(err.Error(), "0 or more, not -1") {
		t.Errorf("got %v", err)
	}
}

func TestFlowReaderRefusesWhatTheRequestCannotHold(t *testing.T) {
	for _, slots := range []int{0, 8192} {
		if err := mlx5.FlowReader(-1, 0)(make([]uint64, slots)); err == nil || !strings.Contains(err.Error(), "1 to 8191") {
			t.Errorf("%d slots: %v", slots, err)
		}
	}
}
