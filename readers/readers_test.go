package readers_test

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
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

// The values are tested through the mappings, in internal/collect. This is what only a direct user sees.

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
		if !errors.Is(err, readers.ErrAbsent) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestPartialResultsWithKindsOfError(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("a", "", "counters/good 1", "counters/garbled x", "counters/secret 2")
	k.Fail(testkit.PortDir("a")+"/counters/secret", syscall.EACCES)
	devices, err := rdma.NewReader(host.Bind(new(readers.Host), host.NewHost(k, 0))).Devices()
	testkit.Must(t, err)
	counters, err := devices[0].Port(1).Counters(nil)
	if len(counters) != 1 || counters[0] != (rdma.Counter{Name: "good", Value: 1}) {
		t.Errorf("counters: %v", counters)
	}
	if !errors.Is(err, readers.ErrMalformed) || !errors.Is(err, readers.ErrForbidden) || errors.Is(err, readers.ErrAbsent) {
		t.Errorf("kinds of %v", err)
	}
}

func TestFlowReaderRefusesWhatTheRequestCannotHold(t *testing.T) {
	for _, slots := range []int{0, 8192} {
		if err := mlx5.FlowReader(-1, 0)(make([]uint64, slots)); err == nil || !strings.Contains(err.Error(), "1 to 8191") {
			t.Errorf("%d slots: %v", slots, err)
		}
	}
}
