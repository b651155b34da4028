package top

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestPeaksHaveAColumnOnlyIfTheyAreSampled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := gpuNode(2)
		k.Put(testkit.PortDir("mlx5_1"), "state 1: DOWN")
		sampled := watch(t, k, func(c *collect.Config) {
			c.OneShot = false
			c.PeakPeriod = 10 * time.Millisecond
		})
		plain := watch(t, k)

		// These are 400 Mb in one period, at the start of a second.
		time.Sleep(15 * time.Millisecond)
		k.Put(testkit.PortDir("mlx5_0"), "counters/port_xmit_data 12501000")
		time.Sleep(985 * time.Millisecond)
		sampled.after(time.Second).want(Ports, "LOAD PEAK", "mlx5_0/1 up 400G 0b/s 400Mb/s 0% 40G", "0b/s 0b/s - -")
		plain.after(time.Second).want(Ports, "not PEAK", "400Mb/s")
	})
}
