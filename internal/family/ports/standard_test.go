package ports_test

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestClearedByAnotherMonitor(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "bnxt_en")
	c := testkit.NewCollector(t, k)
	steps := []struct{ reading, total string }{{"50", "50"}, {"0", "50"}, {"3", "53"}}
	for _, step := range steps {
		k.Put(oddPort, "counters/symbol_error "+step.reading, "hw_counters/active_qps "+step.reading)
		c.Want("port.symbol_error -> "+step.total, "port.hw_gauge active_qps -> "+step.reading)
	}
}

func TestSwitchHasPortZero(t *testing.T) {
	k := testkit.NewKernel()
	k.Put(testkit.DeviceDir("switch0")+"/ports/0", "state 4: ACTIVE", "counters/symbol_error 1")
	testkit.NewCollector(t, k).Want("port.symbol_error number=0 -> 1")
}

func TestAllOnesIsNoCount(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	c := testkit.NewCollector(t, k)
	steps := []struct{ reading, total string }{{"1000", "1000"}, {allOnes, "1000"}, {"1100", "1100"}}
	for _, step := range steps {
		k.Write(testkit.PortDir("mlx5_0")+"/counters/port_rcv_packets", step.reading)
		c.Want("port.packets receive -> " + step.total)
	}
	c.Log.Want(t, "all ones")
}

func TestTrafficThatWrapsAt32Bits(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "be2net", "counters/port_rcv_packets 4294967290")
	c := testkit.NewCollector(t, k)
	c.Points()
	k.Put(oddPort, "counters/port_rcv_packets 4")
	c.Want("port.packets receive -> 4294967300")
}
