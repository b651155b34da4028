package ports_test

import (
	"bytes"
	"fmt"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/neighbor"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/record"
)

func withNeighbors(c *collect.Config) { c.Neighbors = true }

var leaf = neighbor.Neighbor{Name: "leaf1", ID: "0c42:a103:000a:00ff", Port: "23"}

// hostWithSwitch has the InfiniBand device odd, whose cable leads to leaf.
func hostWithSwitch() *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.SetSwitch("odd", leaf)
	return k
}

func TestSwitchIsNamedWhileTheLinkIsUp(t *testing.T) {
	const named = "port.neighbor.info odd number=1 neighbor.name=leaf1 id=0c42:a103:000a:00ff neighbor.port=23 -> 1"
	k := hostWithSwitch()
	c := testkit.NewCollector(t, k, withNeighbors)
	c.Want(named)

	k.Put(oddPort, "state 1: DOWN", "phys_state 2: Polling")
	c.Want("port.neighbor.info -> none")

	// Without a subnet manager a port gets no further than this.
	k.Put(oddPort, "state 2: INIT", "phys_state 5: LinkUp")
	c.Want(named)

	k.Put(oddPort, "phys_state 6: LinkErrorRecovery")
	c.Want(named)
	c.Log.Want(t)
}

func TestPortsThatAskNoSwitch(t *testing.T) {
	cases := map[string]struct {
		deviceFile string
		option     func(*collect.Config)
	}{
		"without the option": {"", testkit.PerCPU},
		"without the metric": {"", func(c *collect.Config) {
			c.Neighbors = true
			c.Metrics.Exclude = []string{"rdma.port.neighbor.info"}
		}},
		"a virtual function":  {"device/physfn -> ../0000:3b:00.0", withNeighbors},
		"a scalable function": {"device/sfnum 88", withNeighbors},
		"Omni-Path":           {"device/driver -> ../hfi1", withNeighbors},
		"RoCE":                {"ports/1/link_layer Ethernet", withNeighbors},
		"no link":             {"ports/1/phys_state 3: Disabled", withNeighbors},
		"a link not yet up":   {"ports/1/state 1: DOWN", withNeighbors},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := hostWithSwitch()
			k.Put(testkit.DeviceDir("odd"), tc.deviceFile)
			testkit.NewCollector(t, k, tc.option).Want("port.neighbor.info -> none", "port.info odd -> 1")
			if asked := k.Reads("infiniband_neighbor"); asked != 0 {
				t.Errorf("the switch was asked %d times", asked)
			}
		})
	}
}

// The counter is the only sign of a flap between two collections.
func TestNeighborAloneHasLinkDownedRead(t *testing.T) {
	k := hostWithSwitch()
	c := testkit.NewCollector(t, k, withNeighbors, func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.neighbor.info"} })
	c.Want("port.neighbor.info leaf1 -> 1", "port.link_downed -> none")
	if all, losses := k.Reads("/counters/"), k.Reads("/counters/link_downed"); all != 1 || losses != 1 {
		t.Errorf("%d reads of counters, and %d of link_downed; want only one, of that", all, losses)
	}
}

func TestFailedQueryIsExplainedOnceAndCostsNothingElse(t *testing.T) {
	for remedy, err := range map[string]error{
		"M_Key":                    neighbor.ErrNoAnswer,
		"until the link has been":  neighbor.ErrRefused,
		"/dev/infiniband/umad*":    syscall.EACCES,
		"neighbor of odd port 1: ": syscall.EIO,
	} {
		t.Run(err.Error(), func(t *testing.T) {
			k := hostWithSwitch()
			k.Fail("infiniband_neighbor/odd/1", err)
			c := testkit.NewCollector(t, k, withNeighbors)
			for range 2 {
				c.Want("port.neighbor.info -> none", "port.up -> 1", "reader.up odd port -> 1")
			}
			c.Log.Want(t, remedy)
		})
	}
}

func TestQueryThatHangsHoldsUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := hostWithSwitch()
		release := k.Hang(t, "infiniband_neighbor/odd/1")
		c := testkit.NewCollector(t, k, withNeighbors)
		for packets := 10; packets < 14; packets++ {
			k.Put(oddPort, fmt.Sprint("counters/port_xmit_packets ", packets))
			c.Want(fmt.Sprint("port.packets transmit -> ", packets), "port.up -> 1", "reader.up odd port -> 1", "port.neighbor.info -> none")
			time.Sleep(time.Minute)
		}
		if asked := k.Reads("infiniband_neighbor"); asked != 1 {
			t.Errorf("%d queries hang, want 1", asked)
		}
		c.Log.Want(t, "neighbor of port 1")

		release()
		synctest.Wait()
		c.Want("port.neighbor.info leaf1 -> 1")
	})
}

func TestNeighborsOfBothKindsAreReplayedUnderStandIns(t *testing.T) {
	taker := record.Taker{Config: collect.DefaultConfig()}
	taker.Config.Kernel = testkit.FullHost()
	taker.Config.Neighbors = true
	moment, err := taker.Take(t.Context())
	testkit.Must(t, err)
	replay := func() *testkit.Collector {
		var taken recording.Recording
		testkit.Must(t, taken.Add(moment))
		var file bytes.Buffer
		testkit.Must(t, taken.Write(&file))
		opened, err := recording.Read(&file)
		testkit.Must(t, err)
		return testkit.NewCollector(t, opened.Play(false), withNeighbors)
	}
	replay().Want(`
		sum port.neighbor.info -> 3
		port.neighbor.info secret_ipoib MF0;secret-leaf:MQM8700/U1 0c42:a103:005e:c200 neighbor.port=17 -> 1
		port.neighbor.info mlx5_0 secret_eth leaf1.secret.example 203.0.113.1 -> 1`)

	recording.NewRedactor().Redact(moment)
	replay().Want(`
		sum port.neighbor.info -> 3
		port.neighbor.info neighbor.port=17 -> 1
		port.neighbor.info mlx5_0 chassis1 port1 -> 1
		port.neighbor.info mlx5_0 chassis2 port2 -> 1`)
}
