package cm_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// wantReads collects once, checks the lines, and checks how many files and directories of devices that took.
func wantReads(t *testing.T, k *testkit.Kernel, c *testkit.Collector, want int, lines ...string) {
	t.Helper()
	k.ForgetReads()
	c.Want(lines...)
	if got := k.Reads("sys/class/infiniband/"); got != want {
		t.Errorf("%d reads, want %d", got, want)
	}
}

func TestAQuietPortCostsTwoReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requests, all = 2, 2 + 44
		k := hostWith("mlx5_0")
		c := testkit.NewCollector(t, k.AsLive(), onlyCM)
		c.Points()
		time.Sleep(4 * time.Minute)
		wantReads(t, k, c, requests)

		k.Put(port, "cm_rx_msgs/req 1")
		wantReads(t, k, c, all, "port.cm.messages receive req -> 1")
		k.Put(port, "cm_tx_msgs/rep 1")
		wantReads(t, k, c, all, "port.cm.messages rep -> 1")
		wantReads(t, k, c, all)

		k.Put(port, "cm_rx_msgs/dreq 1")
		wantReads(t, k, c, requests, "port.cm.messages dreq -> none", "port.cm.messages rep -> 1", "reader.age -> 0")
		time.Sleep(time.Minute)
		c.Want("port.cm.messages dreq -> 1")
	})
}

func TestUnusedVirtualFunctionsCostNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const functions = 256
		k := testkit.NewKernel()
		for i := range functions {
			name := fmt.Sprint("mlx5_", i)
			k.Put(testkit.DeviceDir(name), "device/physfn -> ../0000:10:00.0")
			k.AddCM(name)
		}
		c := testkit.NewCollector(t, k.AsLive(), onlyCM, testkit.FromZero)
		c.Want("port.cm.* -> none", "reader.up -> 1")
		k.Put(port, "cm_tx_msgs/req 3", "cm_rx_msgs/rej 3")
		wantReads(t, k, c, 0)

		// Each has its list of ports and its two counts of requests, and one now has all of its files too.
		time.Sleep(5 * time.Minute)
		wantReads(t, k, c, 3*functions+44, "port.cm.* -> 5 points", "port.cm.messages receive rej -> 3")
		k.Put(port, "cm_tx_msgs/req 4")
		c.Want("port.cm.messages transmit req -> 4")
	})
}
