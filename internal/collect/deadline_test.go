package collect_test

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// addRoCE adds the device mlx5_<index> with the netdev eth<index>, which has received one pause frame.
func addRoCE(k *testkit.Kernel, index uint32) {
	name, netdev := fmt.Sprint("mlx5_", index), fmt.Sprint("eth", index)
	k.AddMLX5(name)
	k.Put(testkit.PortDir(name), "link_layer Ethernet", "gid_attrs/ndevs/0 "+netdev)
	k.Put("sys/class/net", netdev+"/mtu 9000")
	setStatistics(k, netdev, "rx_prio3_pause 1")
}

func setStatistics(k *testkit.Kernel, netdev, statistics string) {
	k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters(statistics)))
}

// These match the files with the state of any port.
var (
	portState     = testkit.PortDir("*") + "/state"
	physicalState = testkit.PortDir("*") + "/phys_state"
)

func delay(k *testkit.Kernel, pattern string, duration time.Duration) {
	k.Hook(pattern, func() error {
		time.Sleep(duration)
		return nil
	})
}

func TestAllNetdevsAreReadAfterLateLinks(t *testing.T) {
	for _, linkTime := range []time.Duration{300 * time.Millisecond, 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			k := testkit.NewKernel()
			for i := range uint32(8) {
				addRoCE(k, i)
			}
			delay(k, "ethtool/*", 10*time.Millisecond)
			c := testkit.NewCollector(t, k)
			c.Want("sum port.pause.frames -> 8")

			delay(k, symbolError("*"), 1900*time.Millisecond)
			delay(k, portState, linkTime)
			c.Points()
			time.Sleep(time.Minute)

			k.Hook(symbolError("*"), nil)
			delay(k, portState, 100*time.Microsecond)
			for i := range 8 {
				setStatistics(k, fmt.Sprint("eth", i), "rx_prio3_pause 2")
			}
			c.Want("sum port.pause.frames -> 16", "sum reader.up -> 17")
		})
	}
}

func TestPortsAreReadBehindASlowListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(2)
		delay(k, "sys/class/infiniband", 600*time.Millisecond)
		c := testkit.NewCollector(t, k)
		take := func() testkit.Points {
			defer time.Sleep(time.Minute)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return snapshot.Take(ctx, c.Engine)
		}
		take().Want(t, "port.up -> none", "reader.up port -> 0", "reader.errors port deadline -> 1")
		c.Log.Want(t, "read of port, cm: cut off by the deadline of 500ms")
		for round := range 3 {
			k.Write(symbolError("mlx5_1"), fmt.Sprint(round))
			take().Want(t, "sum port.up -> 2", fmt.Sprint("port.symbol_error mlx5_1 -> ", round))
		}
		c.Log.Want(t)
	})
}

func TestStateThatIsCutOffIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		addRoCE(k, 0)
		delay(k, symbolError("*"), 1400*time.Millisecond)
		delay(k, portState, time.Second)
		c := testkit.NewCollector(t, k)
		c.Want("port.symbol_error -> 0", "port.up -> none", "reader.up port mlx5_0 -> 0", "reader.errors mlx5_0 deadline -> 1")
		c.Log.Want(t, "port mlx5_0 (state of port 1): cut off by the deadline of 2s")
		if !slices.ContainsFunc(c.Statuses(), func(s collect.Status) bool { return s.Device == "mlx5_0" && s.CutOff }) {
			t.Errorf("no status says so: %+v", c.Statuses())
		}

		// A collector that goes on gets all of it, a collection later.
		time.Sleep(time.Minute)
		c.Want("port.up -> 1", "port.pause.frames -> 1", "reader.up port mlx5_0 -> 1")
		time.Sleep(time.Minute)
	})
}

func TestCancelledCollectionCostsTheNextNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		delay(k, symbolError("*"), 500*time.Millisecond)
		c := testkit.NewCollector(t, k)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(100*time.Millisecond, cancel)
		snapshot.Take(ctx, c.Engine)

		c.Want("port.symbol_error -> 0", "port.up -> 1", "reader.errors -> none")
		c.Log.Want(t)
	})
}

// An ethtool call that hangs holds the RTNL lock, and with it every netdev of the host.
func TestEthtoolStaysAwayFromStuckFirmware(t *testing.T) {
	stall := func(t *testing.T, k *testkit.Kernel) {
		k.Hang(t, symbolError("*"))
		k.Hang(t, portState)
	}
	timeOut := func(k *testkit.Kernel, patterns ...string) {
		for _, pattern := range patterns {
			k.Hook(pattern, func() error {
				time.Sleep(5 * time.Second)
				return syscall.ETIMEDOUT
			})
		}
	}
	for name, breakFirmware := range map[string]func(*testing.T, *testkit.Kernel, *testkit.Collector){
		"it hangs": func(t *testing.T, k *testkit.Kernel, _ *testkit.Collector) { stall(t, k) },
		"it hangs after a late answer": func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
			delay(k, portState, 3*time.Second)
			c.Points()
			time.Sleep(time.Minute)
			stall(t, k)
		},
		"it hangs after late counters, and the state does not need it": func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
			delay(k, symbolError("*"), 2100*time.Millisecond)
			c.Points()
			time.Sleep(time.Minute)
			k.Hang(t, symbolError("*"))
			if !c.Env().WantsFamily(semconv.FamilyPort) {
				k.Hang(t, portState) // The counters are not read then, so nothing else could tell.
			}
		},
		"its commands time out": func(_ *testing.T, k *testkit.Kernel, _ *testkit.Collector) {
			timeOut(k, testkit.PortDir("*")+"/*counters/*", portState, physicalState)
		},
		"only the state times out": func(_ *testing.T, k *testkit.Kernel, _ *testkit.Collector) { timeOut(k, portState, physicalState) },
	} {
		for _, families := range [][]string{nil, {"ethtool"}} {
			t.Run(fmt.Sprint(name, families), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					k := testkit.NewKernel()
					addRoCE(k, 0)
					c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Families.Include = families })
					c.Want("port.pause.frames -> 1")
					breakFirmware(t, k, c)

					k.ForgetReads()
					for range 10 {
						c.Points()
						time.Sleep(time.Minute)
					}
					if calls := k.Reads("ethtool/"); calls > 0 {
						t.Errorf("ethtool was called %d times", calls)
					}
					c.Want("reader.up ethtool mlx5_0 -> 0")
					time.Sleep(time.Minute)
				})
			})
		}
	}
}

func TestCallerThatJoinedACancelledCollectionReadsForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		delay(k, symbolError("*"), 500*time.Millisecond)
		c := testkit.NewCollector(t, k)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(100*time.Millisecond, cancel)
		go snapshot.Take(ctx, c.Engine)
		synctest.Wait()
		c.Want("port.symbol_error -> 0", "port.up -> 1")
	})
}

func TestNetdevThatHoldsRTNLTakesNoOtherPortDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		addRoCE(k, 0)
		addRoCE(k, 1)
		delay(k, symbolError("mlx5_1"), 10*time.Millisecond)
		k.Hang(t, "sys/class/net/eth0/speed")
		c := testkit.NewCollector(t, k)
		c.Want("reader.up port mlx5_0 -> 0", "reader.up port mlx5_1 -> 1", "port.speed mlx5_1 -> none", "reader.errors port mlx5_1 timeout -> 1")

		// The speed is not missing in silence even when the device that is to blame has gone.
		k.Remove(testkit.DeviceDir("mlx5_0"))
		c.Want("reader.up port mlx5_1 -> 1", "reader.errors port mlx5_1 timeout -> 2")
	})
}

func TestEthtoolIsReadWhenNothingElseIsSelected(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0)
	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Metrics.Include = []string{semconv.PauseFrames} })
	c.Want("port.pause.frames -> 1")
}
