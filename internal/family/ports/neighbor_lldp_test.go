package ports_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/neighbor"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

// hostThatHears has mlx5_0 and eth0, which has a link.
func hostThatHears(heard neighbor.Heard) *testkit.Kernel {
	k := testkit.NewKernel()
	addRoCE(k, 0, "eth0", "rx_crc_errors_phy 1")
	k.Put("sys/class/net/eth0", "flags 0x1003", "operstate up")
	k.SetLLDP("mlx5_0", "eth0", heard)
	return k
}

func hearing(neighbors ...neighbor.Neighbor) neighbor.Heard {
	return neighbor.Heard{Listening: true, Neighbors: neighbors}
}

func TestEachNeighborOfEachMemberHasASeries(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0, "bond0", "")
	k.Put("sys/class/net", "bond0/bonding/slaves eth0 eth1", "bond0/operstate up")
	k.SetLLDP("mlx5_0", "eth0", hearing(neighbor.Neighbor{Name: "leaf1", ID: "a", Port: "swp1"}, neighbor.Neighbor{ID: "b", Port: "swp2"}))
	k.SetLLDP("mlx5_0", "eth1", hearing(neighbor.Neighbor{Name: "leaf2", ID: "c", Port: "swp3"}))
	c := testkit.NewCollector(t, k, withNeighbors)
	c.Want(`
		sum port.neighbor.info mlx5_0 number=1 -> 3
		port.neighbor.info eth0 neighbor.name=leaf1 id=a port=swp1 -> 1
		port.neighbor.info eth0 id=b port=swp2 -> 1
		port.neighbor.info eth1 neighbor.name=leaf2 id=c port=swp3 -> 1`)

	k.Put("sys/class/net", "bond0/bonding/slaves eth0")
	k.SetLLDP("mlx5_0", "eth0", hearing(neighbor.Neighbor{ID: "b", Port: "swp2"}))
	c.Want("sum port.neighbor.info -> 1", "port.neighbor.info swp2 -> 1")
	if opened := k.Reads("lldp_listen"); opened != 0 {
		t.Errorf("%d sockets were opened beside those that listen", opened)
	}
}

func TestNobodyListensWithoutTheOptionOrOnAVirtualFunction(t *testing.T) {
	k := hostThatHears(hearing(leaf))
	testkit.NewCollector(t, k).Want("port.neighbor.info -> none")
	k.Put(testkit.DeviceDir("mlx5_0"), "device/physfn -> ../0000:3b:00.0")
	testkit.NewCollector(t, k, withNeighbors).Want("port.neighbor.info -> none")
	if asked := k.Reads("lldp_"); asked != 0 {
		t.Errorf("%d questions about LLDP", asked)
	}
}

func TestSocketThatIsLostIsOpenedAgainAtOnce(t *testing.T) {
	k := hostThatHears(neighbor.Heard{})
	k.Hook("lldp_listen/mlx5_0/1/eth0", func() error {
		k.SetLLDP("mlx5_0", "eth0", hearing(leaf))
		return nil
	})
	c := testkit.NewCollector(t, k, withNeighbors)
	for range 2 {
		k.SetLLDP("mlx5_0", "eth0", neighbor.Heard{})
		c.Want("port.neighbor.info leaf1 -> 1")
	}
	c.Log.Want(t)
}

func TestSocketThatCannotBeOpenedIsTriedEveryFiveMinutes(t *testing.T) {
	for remedy, err := range map[string]error{"CAP_NET_RAW": syscall.EPERM, "af_packet": syscall.ENOENT} {
		t.Run(remedy, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k := hostThatHears(neighbor.Heard{})
				k.Fail("lldp_listen/mlx5_0/1/eth0", err)
				c := testkit.NewCollector(t, k, withNeighbors)
				for range 8 {
					c.Want("port.neighbor.info -> none", "port.phy.crc_errors -> 1", "reader.up mlx5_0 port -> 1")
					time.Sleep(time.Minute)
				}
				c.Log.Want(t, remedy)
				if attempts := k.Reads("lldp_listen"); attempts != 2 {
					t.Errorf("%d attempts in seven minutes", attempts)
				}
			})
		})
	}
}

// To open a socket takes the RTNL lock.
func TestNoSocketIsOpenedWhileTheDeviceIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := hostThatHears(neighbor.Heard{})
		release := k.Hang(t, testkit.PortDir("mlx5_0")+"/counters/port_xmit_data")
		c := testkit.NewCollector(t, k, withNeighbors)
		c.Points()
		if attempts := k.Reads("lldp_listen"); attempts != 0 {
			t.Errorf("%d attempts while it is stuck", attempts)
		}
		release()
		synctest.Wait()
		c.Points()
		if attempts := k.Reads("lldp_listen"); attempts != 1 {
			t.Errorf("%d attempts after it has answered", attempts)
		}
	})
}

func TestIgnoredFramesAreReportedOnce(t *testing.T) {
	heard := hearing(leaf)
	heard.TooMany = true
	heard.Malformed = true
	c := testkit.NewCollector(t, hostThatHears(heard), withNeighbors)
	for range 2 {
		c.Want("port.neighbor.info leaf1 -> 1")
	}
	c.Log.Want(t, "further neighbors of eth0: it has more than 8, and the rest are left out; look for a switch that passes LLDP on | "+
		"an LLDP frame on eth0: it is malformed")
}

func TestOnlyDoctorExplainsSilence(t *testing.T) {
	k := hostThatHears(hearing())
	c := testkit.NewCollector(t, k, withNeighbors)
	c.Want("port.neighbor.info -> none")
	c.Log.Want(t)

	isExplained := func() bool {
		explaining := testkit.NewCollector(t, k, withNeighbors, func(c *collect.Config) { c.Explain = true })
		return slices.ContainsFunc(doctor.Examine(t.Context(), explaining.Engine), func(f doctor.Finding) bool {
			return strings.Contains(f.Message, "no LLDP frame has been heard")
		})
	}
	if !isExplained() {
		t.Error("doctor does not say why there is no neighbor")
	}
	k.Put("sys/class/net/eth0", "operstate down")
	if isExplained() {
		t.Error("doctor expects frames without a link")
	}
}
