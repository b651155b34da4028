package ports_test

import (
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestHostWithoutRDMAIsQuietUntilItHasSome(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k, testkit.Everything)
	if points := c.Points(); len(points) > 0 {
		t.Errorf("points:\n%s", points)
	}
	for _, status := range c.Statuses() {
		if status.Absence == nil {
			t.Errorf("%s is not reported as absent", status.Family)
		}
	}
	k.AddMLX5("mlx5_0")
	c.Want("port.up -> 1")
	k.Remove("sys/class/infiniband")
	// The alerts tell a lost device from a dead collector by this one series.
	c.Want("port.* -> none", "reader.up -> 1", "reader.up mlx5_0 -> none")
	c.Log.Want(t)
}

func TestUnreadableIsNotGone(t *testing.T) {
	for _, dir := range []string{"sys/class/infiniband", testkit.DeviceDir("odd") + "/ports", oddPort + "/counters"} {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		c := testkit.NewCollector(t, k, testkit.FromZero)
		k.Put(oddPort, "counters/port_xmit_data 1001")
		c.Want("port.io transmit -> 4")
		k.Fail(dir, syscall.EIO)
		c.Want("port.io transmit -> 4", "port.up -> 1", "reader.errors port -> 1")
		k.Hook(dir, nil)
		k.Put(oddPort, "counters/port_xmit_data 1002")
		k.Remove(oddPort + "/counters/symbol_error")
		c.Want("port.io transmit -> 8", "port.symbol_error -> none")
		c.Log.Want(t, dir)
	}
}
