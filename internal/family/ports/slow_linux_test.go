package ports_test

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// These tests are about what is not read at every collection. The lab counts the real driver's commands.

const slowInterval = 2 * time.Minute

// slowHost is a live host with one mlx5 port, and a collector that has read it once.
type slowHost struct {
	*testkit.Kernel
	*testkit.Collector
	t *testing.T
}

var mlx5Port = testkit.PortDir("mlx5_0")

func every(interval time.Duration) func(*collect.Config) {
	return func(c *collect.Config) { c.SlowInterval = interval }
}

// slowPort has an Ethernet port if netdev is not empty.
func slowPort(netdev string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddNetlink("mlx5_0", 1, netdev, "out_of_buffer 1")
	k.Put(mlx5Port+"/counters", "port_xmit_wait 0", "port_rcv_errors 0",
		"unicast_rcv_packets 4", "multicast_rcv_packets 1", "unicast_xmit_packets 10", "multicast_xmit_packets 0")
	k.Put(testkit.DeviceDir("mlx5_0")+"/device/hwmon/hwmon0", "temp1_input 60000", "temp1_crit 105000")
	if netdev != "" {
		k.Put(testkit.DeviceDir("mlx5_0"), "device/net/"+netdev+"/flags 0x1003")
		k.Put("sys/class/net/"+netdev, "flags 0x1003", "carrier_changes 1", "carrier_down_count 0")
		k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters("rx_crc_errors_phy 0 rx_prio3_bytes 0 rx_prio3_pause_duration 0")))
	}
	return k
}

func runSlowly(t *testing.T, k *testkit.Kernel, test func(slowHost), options ...func(*collect.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options = append([]func(*collect.Config){every(slowInterval)}, options...)
		h := slowHost{Kernel: k, Collector: testkit.NewCollector(t, k.AsLive(), options...), t: t}
		h.Points()
		test(h)
	})
}

// after collects once the time has passed, and checks the lines. The counts of reads are then those of that collection.
func (h slowHost) after(pause time.Duration, lines ...string) {
	h.t.Helper()
	time.Sleep(pause)
	h.ForgetReads()
	h.Want(lines...)
}

func (h slowHost) wantReads(count int, fragments ...string) {
	h.t.Helper()
	for _, fragment := range fragments {
		wantReads(h.t, h.Kernel, fragment, count)
	}
}

func (h slowHost) setCounters(lines ...string) { h.Put(mlx5Port+"/counters", lines...) }

func (h slowHost) setState(state uint8, netdev string) {
	h.Sockets.Status.Set("1/1", testkit.Value(nldev.Status{State: state, PhysicalState: 5, Netdev: netdev}))
}

func (h slowHost) setStatistics(format string, arguments ...any) {
	h.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(fmt.Sprintf(format, arguments...))))
}

func TestSlowValuesStandUntilTheirRoundAndTheirAgeSaysSo(t *testing.T) {
	runSlowly(t, slowPort(""), func(h slowHost) {
		h.setCounters("symbol_error 3", "port_xmit_data 2000", "unicast_rcv_packets 14", "multicast_rcv_packets 3", "port_xmit_wait 9")
		h.Put(testkit.DeviceDir("mlx5_0"), "device/hwmon/hwmon0/temp1_input 70000")
		h.after(time.Minute, `
			port.io transmit -> 8000
			port.packets receive -> 15
			port.xmit_wait -> 9
			port.symbol_error -> 0
			port.up -> 1
			device.temperature -> 60
			reader.age mlx5_0 -> 60
			reader.up mlx5_0 -> 1`)
		h.wantReads(0, "symbol_error", "multicast", "port_status", "temp1", "port_rcv_packets")

		// The exporter's timer may come a moment early.
		h.after(time.Minute-100*time.Millisecond, `
			port.symbol_error -> 3
			port.packets receive -> 17
			device.temperature -> 70
			reader.age mlx5_0 -> 0`)
		h.wantReads(1, "symbol_error", "port_status", "temp1_input")
		h.Log.Want(h.t)
	})
}

func TestSlowValuesOutlastTheTimeForWhichOthersAreHeld(t *testing.T) {
	runSlowly(t, slowPort("eth0"), func(h slowHost) {
		for minute := 1; minute < 60; minute++ {
			h.after(time.Minute, "port.symbol_error -> 0", "port.phy.crc_errors -> 0", "port.up -> 1", "port.speed -> 12500000000",
				fmt.Sprint("reader.age ethtool -> ", 60*minute))
			h.wantReads(0, "symbol_error", "ethtool/", "port_status", "/rate", "/speed", "hwmon0/")
		}
		h.after(time.Minute, "sum reader.age -> 0")
		h.wantReads(1, "symbol_error", "ethtool/")
	}, every(time.Hour))
}

func TestAnErrorThatMovesIsReadUntilItIsQuiet(t *testing.T) {
	runSlowly(t, slowPort(""), func(h slowHost) {
		h.setCounters("symbol_error 1")
		h.after(slowInterval, "port.symbol_error -> 1")
		for count := 2; count < 5; count++ {
			h.setCounters(fmt.Sprint("symbol_error ", count))
			h.after(10*time.Second, fmt.Sprint("port.symbol_error -> ", count))
			h.wantReads(0, "port_rcv_errors")
		}
		for range slowInterval / (10 * time.Second) {
			h.after(10 * time.Second)
			h.wantReads(1, "symbol_error")
		}
		h.after(10*time.Second, "port.symbol_error -> 4")
		h.wantReads(0, "symbol_error")
	})
}

func TestAWrongReadingIsNotConfirmedByItsRepeat(t *testing.T) {
	k := slowPort("")
	k.Put(mlx5Port, "counters/multicast_rcv_packets 5000")
	runSlowly(t, k, func(h slowHost) {
		h.setCounters("multicast_rcv_packets 7")
		h.after(slowInterval, "port.multicast_rcv_packets -> 5000")
		h.setCounters("multicast_rcv_packets 5030")
		h.after(time.Second, "port.multicast_rcv_packets -> 5030", "port.packets receive -> 5034")
	})
}

func TestALostInfiniBandLinkShowsAtOnceWithItsErrors(t *testing.T) {
	runSlowly(t, slowPort(""), func(h slowHost) {
		h.setCounters("link_downed 1", "symbol_error 8")
		h.setState(1, "")
		h.after(time.Second, "port.up -> 0", "port.link_downed -> 1", "port.symbol_error -> 8")
		h.wantReads(1, "symbol_error", "link_downed")

		// No counter moves when a link comes up.
		for range 10 {
			h.after(time.Minute, "port.up -> 0")
		}
		h.setState(4, "")
		h.after(time.Second, "port.up -> 1")
		h.after(time.Second, "port.up -> 1")
		h.wantReads(0, "port_status", "symbol_error")
	})
}

func TestAStateThatFollowsItsCounterLateIsNotMissed(t *testing.T) {
	runSlowly(t, slowPort(""), func(h slowHost) {
		h.setCounters("link_downed 1")
		h.after(time.Second, "port.up -> 1")
		h.setState(1, "")
		h.after(time.Second, "port.up -> 0")
	})
}

func TestIPoIBShowsAPortThatLeavesTheActiveState(t *testing.T) {
	k := slowPort("")
	k.Put(testkit.DeviceDir("mlx5_0"), "device/net/ib0/dev_port 0")
	k.Put("sys/class/net/ib0", "dev_port 0", "flags 0x1003", "carrier_changes 1")
	runSlowly(t, k, func(h slowHost) {
		h.after(time.Second, "port.up -> 1")
		h.wantReads(0, "port_status")
		h.setState(2, "")
		h.Put("sys/class/net/ib0", "carrier_changes 2")
		h.after(time.Second, "port.state -> 2")
	})
}

func TestTheStateIsAskedForWhereNothingCheapWouldShowALoss(t *testing.T) {
	for name, c := range map[string]struct {
		netdev string
		change func(*testkit.Kernel)
		option func(*collect.Config)
	}{
		"link_downed is saturated": {change: func(k *testkit.Kernel) { k.Put(mlx5Port, "counters/link_downed 255") }},
		"link_downed is refused":   {change: func(k *testkit.Kernel) { k.Fail(mlx5Port+"/counters/link_downed", syscall.EINVAL) }},
		"link_downed is excluded":  {option: func(c *collect.Config) { c.Metrics.Exclude = []string{"rdma.port.link_downed"} }},
		"no counter is selected":   {netdev: "eth0", option: func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.up"} }},
		"a virtual function":       {change: func(k *testkit.Kernel) { k.Put(testkit.DeviceDir("mlx5_0"), "device/physfn/uevent") }},
		"a stranger's netdev":      {netdev: "eth0", change: func(k *testkit.Kernel) { k.Remove(testkit.DeviceDir("mlx5_0") + "/device/net") }},
		"a netdev that is elsewhere": {netdev: "eth0", change: func(k *testkit.Kernel) {
			k.Sockets.Status.Set("1/1", testkit.Value(nldev.Status{State: 4, PhysicalState: 5}))
			k.Put(mlx5Port, "gid_attrs/ndevs/0 eth0")
		}},
		"a netdev without files": {netdev: "eth0", change: func(k *testkit.Kernel) { k.Remove("sys/class/net/eth0/flags") }},
	} {
		t.Run(name, func(t *testing.T) {
			k := slowPort(c.netdev)
			if c.change != nil {
				c.change(k)
			}
			option := c.option
			if option == nil {
				option = func(*collect.Config) {}
			}
			runSlowly(t, k, func(h slowHost) {
				h.after(time.Second, "port.up -> 1")
				h.setState(1, c.netdev)
				h.after(time.Second, "port.up -> 0")
			}, option)
		})
	}
}

func TestAnEthernetFlapShowsAtOnceWithItsErrors(t *testing.T) {
	runSlowly(t, slowPort("eth0"), func(h slowHost) {
		h.after(time.Second)
		h.wantReads(0, "link_downed", "port_xmit_wait", "ethtool/", "port_status")

		h.setCounters("link_downed 1")
		h.setStatistics("rx_crc_errors_phy 6")
		h.Put("sys/class/net/eth0", "carrier_changes 3", "carrier_down_count 1")
		h.after(time.Second, "port.up -> 1", "port.carrier.losses -> 1", "port.link_downed -> 1", "port.phy.crc_errors -> 6")
		h.wantReads(1, "link_downed")
	})
}

func TestLinkDownedIsReadEachTimeIfNoNetdevIsWatched(t *testing.T) {
	onlyCounters := func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.io", "rdma.port.link_downed"} }
	runSlowly(t, slowPort("eth0"), func(h slowHost) {
		h.setCounters("link_downed 1")
		h.after(time.Second, "port.link_downed -> 1")
	}, onlyCounters)
}

func TestStatisticsAreReadEachTimeOnlyWhileTheyShowTrouble(t *testing.T) {
	for name, c := range map[string]struct {
		statistics string
		calls      int
	}{
		"traffic":      {"rx_crc_errors_phy 0 rx_prio3_bytes 999 rx_prio3_pause_duration 0", 0},
		"a few pauses": {"rx_crc_errors_phy 0 rx_prio3_bytes 0 rx_prio3_pause_duration 1100000", 0},
		"many pauses":  {"rx_crc_errors_phy 0 rx_prio3_bytes 0 rx_prio3_pause_duration 1300000", 1},
		"an error":     {"rx_crc_errors_phy 1 rx_prio3_bytes 0 rx_prio3_pause_duration 0", 1},
	} {
		t.Run(name, func(t *testing.T) {
			runSlowly(t, slowPort("eth0"), func(h slowHost) {
				h.setStatistics("%s", c.statistics)
				h.after(slowInterval)
				h.after(time.Second)
				h.wantReads(c.calls, "ethtool/")
				h.after(slowInterval)
				h.after(time.Second)
				h.wantReads(0, "ethtool/")
			})
		})
	}
}

func TestTroubleInStatisticsIsFollowedThroughChangesOfTheLink(t *testing.T) {
	for _, statistic := range []string{"rx_crc_errors_phy", "rx_prio3_pause_duration"} {
		runSlowly(t, slowPort("eth0"), func(h slowHost) {
			for i, state := range []uint8{1, 4} {
				h.setStatistics("%s %d", statistic, (i+1)*5_000_000)
				h.setState(state, "eth0")
				h.Put("sys/class/net/eth0", fmt.Sprint("carrier_changes ", i+2))
				h.after(10 * time.Second)
			}
			h.after(90 * time.Second)
			h.wantReads(1, "ethtool/")
		})
	}
}

func TestEveryNetdevThatDecidesTheStateIsWatched(t *testing.T) {
	for name, c := range map[string]struct{ files, netdevs []string }{
		"a bond": {[]string{"bond0/bonding/mode 1", "bond0/lower_eth0", "bond0/lower_eth1", "eth0/master -> ../bond0"}, []string{"bond0", "eth0", "eth1"}},
		"a team": {[]string{"eth0/master -> ../team0"}, []string{"team0", "eth0"}},
	} {
		t.Run(name, func(t *testing.T) {
			k := slowPort("eth0")
			k.Put("sys/class/net", c.files...)
			for _, netdev := range c.netdevs {
				k.Put("sys/class/net/"+netdev, "flags 0x1003", "carrier_changes 1")
			}
			runSlowly(t, k, func(h slowHost) {
				for _, netdev := range c.netdevs {
					h.after(time.Second)
					h.wantReads(0, "port_status")
					h.Put("sys/class/net/"+netdev, "carrier_changes 2")
					h.after(time.Second)
					h.wantReads(1, "port_status")
				}
			}, every(0))
		})
	}
}

func TestTrafficFromStatisticsIsNeverSlow(t *testing.T) {
	k := slowPort("eth0")
	k.Remove(mlx5Port + "/counters")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_vport_rdma_unicast_bytes 5")))
	runSlowly(t, k, func(h slowHost) {
		h.setStatistics("rx_vport_rdma_unicast_bytes 50")
		h.after(time.Second, "port.io receive -> 50")
	})
}

func TestAHotSensorIsReadEachTime(t *testing.T) {
	k := slowPort("")
	k.Put(testkit.DeviceDir("mlx5_0"), "device/hwmon/hwmon0/temp1_input 101000")
	for other := 2; other < 10; other++ {
		k.Put(testkit.DeviceDir("mlx5_0"), fmt.Sprintf("device/hwmon/hwmon0/temp%d_input 50000", other))
	}
	runSlowly(t, k, func(h slowHost) {
		h.after(time.Second)
		h.Put(testkit.DeviceDir("mlx5_0"), "device/hwmon/hwmon0/temp1_input 106000")
		h.after(time.Second, "device.temperature temp1 -> 106", "check.failing temperature -> 1")
	})
}

func TestAFirmwareThatFailsIsNotHiddenByRepeats(t *testing.T) {
	runSlowly(t, slowPort("eth0"), func(h slowHost) {
		h.after(time.Second)
		for _, pattern := range []string{mlx5Port + "/counters/*", "netlink/counters/1", "port_status/*/*"} {
			h.Fail(pattern, syscall.EIO)
		}
		h.after(time.Second, "reader.up port mlx5_0 -> 0", "reader.up ethtool -> 0", "port.up -> none",
			"port.symbol_error -> 0", "port.packets receive -> 5")
	})
}

// The scheduler lets ethtool take the RTNL lock because the counters have answered, which a repeat does not show.
func TestSomethingIsAlwaysAskedOfTheFirmware(t *testing.T) {
	onlyErrors := func(c *collect.Config) {
		c.Metrics.Include = []string{"rdma.port.symbol_error", "rdma.port.rcv_errors", "rdma.port.phy.crc_errors"}
	}
	runSlowly(t, slowPort("eth0"), func(h slowHost) {
		h.after(time.Second, "port.symbol_error -> 0", "port.rcv_errors -> 0")
		h.wantReads(1, "/counters/")
	}, onlyErrors)
}

func TestMLX5IsNotAskedWhatOtherValuesTell(t *testing.T) {
	runSlowly(t, slowPort("eth0"), func(h slowHost) {
		h.setCounters("unicast_rcv_packets 40", "multicast_rcv_packets 2")
		h.after(time.Second, "port.packets receive -> 42", "port.up -> 1", "sum reader.age -> 0")
		h.wantReads(0, "port_rcv_packets", "port_xmit_packets", "port_status")

		// Half of a sum is no total.
		h.Fail(mlx5Port+"/counters/multicast_rcv_packets", syscall.EAGAIN)
		h.setCounters("unicast_rcv_packets 50")
		h.after(time.Second, "port.packets receive -> 42")
		h.Hook(mlx5Port+"/counters/multicast_rcv_packets", nil)
		h.after(time.Second, "port.packets receive -> 52")

		for _, change := range []string{"carrier_changes 2", "flags 0x1002"} {
			h.Put("sys/class/net/eth0", change)
			h.after(time.Second)
			h.wantReads(1, "port_status")
		}
		h.setState(1, "eth1")
		h.Move("sys/class/net/eth0", "eth1")
		h.after(time.Second, "port.info eth1 -> 1", "port.up -> 0")
	}, every(0))
}

// A collector without a slow interval reads the same host beside the one that has it.
func TestUnderRandomEventsOnlyTheTimingDiffers(t *testing.T) {
	for seed := range uint64(20) {
		netdev := []string{"", "eth0"}[seed%2]
		runSlowly(t, slowPort(netdev), func(h slowHost) {
			plain := testkit.NewCollector(h.t, h.AsLive())
			plain.Points()
			random := rand.New(rand.NewPCG(seed, 0))
			events := randomEvents{slowHost: h, netdev: netdev, counts: map[string]int{"carrier_changes": 1}, isUp: true}
			for step := range 100 {
				lostLink := events.next(random)
				time.Sleep(time.Duration(1+random.IntN(40)) * time.Second)
				want := plain.Points()
				got := h.Points()
				age := got.One(h.t, "reader.age port mlx5_0").Float
				if age >= slowInterval.Seconds() {
					h.t.Errorf("seed %d, step %d: the age is %v", seed, step, age)
				}
				for _, name := range []string{"port.up", "port.io", "port.link_downed", "port.symbol_error", "port.rcv_errors", "port.packets"} {
					mayLag := name != "port.up" && name != "port.io" && !lostLink && age > 0
					if lag := want.Sum(name) - got.Sum(name); lag < 0 || lag > 0 && !mayLag {
						h.t.Fatalf("seed %d, step %d: %s is %d, want %d", seed, step, name, got.Sum(name), want.Sum(name))
					}
				}
			}
		})
	}
}

type randomEvents struct {
	slowHost
	netdev string
	counts map[string]int
	isUp   bool
}

// next makes one thing happen, or none. It reports whether the link has been lost.
func (e *randomEvents) next(random *rand.Rand) (lostLink bool) {
	files := []string{"symbol_error", "port_rcv_errors", "port_rcv_data", "unicast_rcv_packets", "multicast_rcv_packets"}
	switch event := random.IntN(20); {
	case event < len(files):
		e.counts[files[event]]++
		e.setCounters(fmt.Sprint(files[event], " ", 1000+e.counts[files[event]]))
	case event == 18:
		lostLink = e.isUp
		e.toggleLink()
	case event == 19:
		lostLink = true
		e.toggleLink()
		e.toggleLink()
	}
	return lostLink
}

func (e *randomEvents) toggleLink() {
	e.isUp = !e.isUp
	e.counts["carrier_changes"]++
	e.Put("sys/class/net/eth0", fmt.Sprint("carrier_changes ", e.counts["carrier_changes"]))
	if e.isUp {
		e.setState(4, e.netdev)
		return
	}
	e.setState(1, e.netdev)
	e.counts["link_downed"]++
	e.setCounters(fmt.Sprint("link_downed ", e.counts["link_downed"]))
}
