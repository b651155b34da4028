package snapshot_test

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestNegativeValues(t *testing.T) {
	read := func(out *collect.Output) error {
		out.SignedLevel(collect.Named(semconv.PortHardwareGauge), out.Labels(), -1<<53-1)
		out.FractionalLevel(collect.Named(semconv.PCIeStallUtilization), out.Labels(), -7.25)
		return nil
	}
	config := collect.DefaultConfig()
	config.Kernel = testkit.NewKernel()
	engine, err := collect.New(config, func(*collect.Env) []*collect.Source {
		return []*collect.Source{{Key: "negative", Family: semconv.FamilyPort, Read: read}}
	})
	testkit.Must(t, err)
	defer engine.Close()

	points := testkit.Points(snapshot.Take(t.Context(), engine))
	points.Want(t, "port.hw_gauge -> -9007199254740993", "device.pcie.stall.utilization -> -7.25")
	if got := points.One(t, "port.hw_gauge").Float; got != -1<<53 {
		t.Errorf("as a float, the integer is %g", got)
	}
}
