package collect_test

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// These tests follow values from a file to a point. Package series has the tests of the rules themselves.

func TestEachFileHasItsRule(t *testing.T) {
	const (
		traffic  = "counters/port_rcv_packets port.packets receive"
		wide     = "hw_counters/np_cnp_sent mlx5.np_cnp_sent"
		narrow   = "hw_counters/out_of_buffer mlx5.out_of_buffer"
		symbol   = "counters/symbol_error port.symbol_error"
		overflow = 1 << 32
	)
	for _, c := range []struct {
		counter          string
		readings, totals []uint64
	}{
		{traffic, []uint64{5000, 0, 5030}, []uint64{5000, 5000, 5030}},
		{wide, []uint64{5000, 0, 5030}, []uint64{5000, 5000, 5030}},
		{wide, []uint64{5000, 4999, 5030}, []uint64{5000, 5000, 5030}},
		{wide, []uint64{5000, 5, 9}, []uint64{5000, 5000, 5009}},
		{narrow, []uint64{4e9, 0, 4e9 + 30}, []uint64{4e9, 4e9, 4e9 + 30}},
		{narrow, []uint64{200, overflow - 1, 230}, []uint64{200, 200, 230}},
		{narrow, []uint64{overflow - 2, 3, 8}, []uint64{overflow - 2, overflow + 3, overflow + 8}},
		{symbol, []uint64{2, 0, 2}, []uint64{2, 2, 4}},
	} {
		file, query, _ := strings.Cut(c.counter, " ")
		t.Run(fmt.Sprint(file, c.readings), func(t *testing.T) {
			k := devices(1)
			collector := testkit.NewCollector(t, k)
			for i, reading := range c.readings {
				k.Put(testkit.PortDir("mlx5_0"), fmt.Sprint(file, " ", reading))
				collector.Want(fmt.Sprint(query, " -> ", c.totals[i]))
			}
		})
	}
}

func TestCountersCarryOnInADeviceThatIsMadeAnew(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k)
	for _, packets := range []string{"5000", "5010"} {
		k.Remove(testkit.DeviceDir("mlx5_0"))
		k.AddMLX5("mlx5_0")
		k.Put(testkit.PortDir("mlx5_0"), "counters/port_rcv_packets "+packets)
		c.Want("port.packets receive -> " + packets)
	}
}

// pointOf collects, and returns a copy of the first point of a metric.
func pointOf(t *testing.T, c *testkit.Collector, name string) (point collect.Point) {
	t.Helper()
	c.Collect(t.Context(), func(p *collect.Point) {
		if p.Metric.Name == name && point.Metric == nil {
			point = *p
		}
	})
	if point.Metric == nil {
		t.Fatalf("no point of %s", name)
	}
	return point
}

func TestTotalStartsAgainAtSixtyThreeBits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		c := testkit.NewCollector(t, k)
		read := func(value uint64) collect.Point {
			time.Sleep(time.Minute)
			k.Put(testkit.PortDir("mlx5_0"), fmt.Sprint("hw_counters/np_cnp_sent ", value))
			return pointOf(t, c, semconv.MLX5Prefix+"np_cnp_sent")
		}
		before, across, after := read(math.MaxInt64-10), read(math.MaxInt64+20), read(math.MaxInt64+25)
		if across.Series <= before.Series || !across.Start.After(before.Start) || across.Int() != 30 {
			t.Errorf("across the limit: %d in series %d since %v; want 30, and a run after series %d", across.Int(), across.Series, across.Start, before.Series)
		}
		if after.Series != across.Series || after.Int() != 35 {
			t.Errorf("afterwards: %d in series %d, want 35 in series %d", after.Int(), after.Series, across.Series)
		}
	})
}

func TestTotalOutlivesAFailureOfLessThanFiveMinutes(t *testing.T) {
	for _, failsFor := range []time.Duration{200 * time.Second, 290 * time.Second} {
		for interval := time.Second; interval <= time.Minute; interval += 3 * time.Second {
			synctest.Test(t, func(t *testing.T) {
				k := testkit.NewKernel()
				k.AddDevice("mlx5_0", "mlx5_core", "counters/symbol_error 100", "counters/port_rcv_data 1")
				c := testkit.NewCollector(t, k, testkit.FromZero)
				k.Write(symbolError("mlx5_0"), "104")
				c.Points()

				began := time.Now()
				k.Write(symbolError("mlx5_0"), "110")
				k.Hook(symbolError("mlx5_0"), func() error {
					if time.Since(began) < failsFor {
						return syscall.EIO
					}
					return nil
				})
				for time.Since(began) < 11*time.Minute {
					time.Sleep(interval)
					if point := pointOf(t, c, semconv.PortPrefix+"symbol_error"); point.Int() == 10 {
						return
					}
				}
				t.Errorf("with a failure of %v and an interval of %v, the total did not go on to 10", failsFor, interval)
			})
		}
	}
}

func TestReaderThatComesBackHasNoOldErrors(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k, testkit.FromZero)
	mount := testkit.Mount("a:/x", "/x", "vers=3", 111)
	k.Write("proc/self/mountstats", strings.Replace(mount, "111", "1?1", 1))
	c.Want("reader.errors nfs -> 1")
	k.Write("proc/self/mountstats", "")
	c.Want("reader.* nfs -> none")
	k.Write("proc/self/mountstats", mount)
	c.Want("reader.up nfs -> 1", "reader.errors nfs -> none")
}

func TestNetdevOfARenamedDeviceIsMadeAnew(t *testing.T) {
	k := testkit.NewKernel()
	addRoCE(k, 0)
	setStatistics(k, "eth0", "rx_prio3_pause 10")
	c := testkit.NewCollector(t, k)
	c.Points()
	k.Move(testkit.DeviceDir("mlx5_0"), "storage")
	c.Want("port.pause.frames storage -> 10")

	k.Remove("sys/class/net/eth0")
	k.Put("sys/class/net", "eth0/mtu 9000")
	setStatistics(k, "eth0", "rx_prio3_pause 40")
	c.Want("port.pause.frames storage -> 50")
}

func TestGaugeOfAllOnesHasNoPoint(t *testing.T) {
	for _, allOnes := range []uint64{math.MaxUint64, math.MaxUint32} {
		k := testkit.NewKernel()
		addRoCE(k, 0)
		setStatistics(k, "eth0", fmt.Sprint("outbound_pci_stalled_wr 7 outbound_pci_stalled_rd ", allOnes))
		testkit.NewCollector(t, k).Want(
			semconv.PCIeStallUtilization+" read -> none",
			semconv.PCIeStallUtilization+" write -> 0.07",
			"reader.errors ethtool malformed -> 1")
	}
}

func TestTotalOfAFileThatBacksOffEndsAfterFiveMinutes(t *testing.T) {
	for interval := 2 * time.Second; interval <= time.Minute; interval += 3 * time.Second {
		synctest.Test(t, func(t *testing.T) {
			k := devices(1)
			c := testkit.NewCollector(t, k)
			c.Points()
			k.Fail(symbolError("mlx5_0"), syscall.EIO)
			for began := time.Now(); time.Since(began) <= 5*time.Minute+time.Second; time.Sleep(interval) {
				c.Collect(t.Context(), func(*collect.Point) {})
			}
			c.Want("port.symbol_error -> none")
		})
	}
}

func TestReadsInQuickSuccessionDoNotConfirmAZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		c := testkit.NewCollector(t, k)
		for _, step := range [][2]int{{5000, 5000}, {0, 5000}, {5030, 5030}} {
			k.Put(testkit.PortDir("mlx5_0"), fmt.Sprint("counters/port_rcv_packets ", step[0]))
			c.Points() // This is another of the SDK's readers.
			c.Want(fmt.Sprint("port.packets receive -> ", step[1]))
			time.Sleep(time.Minute)
		}
	})
}

func TestStepThatNoTotalCouldHoldIsDoubted(t *testing.T) {
	k := devices(1)
	c := testkit.NewCollector(t, k, testkit.FromZero)
	// The second value is all ones in bytes, which the driver has divided by four.
	for _, words := range []uint64{1010, 1<<62 - 1, 1020, 1030} {
		k.Put(testkit.PortDir("mlx5_0"), fmt.Sprint("counters/port_xmit_data ", words))
		c.Points()
	}
	c.Want("port.io transmit -> 120")
}

func TestAllOnesOfANewRegistrationIsNoCount(t *testing.T) {
	k := devices(1)
	c := testkit.NewCollector(t, k)
	c.Points()
	k.Remove(testkit.DeviceDir("mlx5_0"))
	k.AddMLX5("mlx5_0")
	k.Put(testkit.PortDir("mlx5_0"), "hw_counters/out_of_buffer 4294967295")
	c.Want("mlx5.out_of_buffer -> 7")
	k.Put(testkit.PortDir("mlx5_0"), "hw_counters/out_of_buffer 2")
	c.Want("mlx5.out_of_buffer -> 9")
}

func TestDevicesThatSwapNamesBringNoJump(t *testing.T) {
	k := devices(2)
	k.Put(testkit.PortDir("mlx5_1"), "counters/port_rcv_packets 90000")
	c := testkit.NewCollector(t, k)
	c.Points()
	k.Move(testkit.DeviceDir("mlx5_0"), "spare")
	k.Move(testkit.DeviceDir("mlx5_1"), "mlx5_0")
	k.Move(testkit.DeviceDir("spare"), "mlx5_1")
	c.WantConfirmed("port.packets mlx5_0 receive -> 5", "port.packets mlx5_1 receive -> 90000")
}

func TestSoftRoCEThatIsMadeAnewCountsFromZero(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k)
	for _, step := range [][2]string{{"5000", "5000"}, {"6000", "11000"}} {
		k.Remove(testkit.DeviceDir("rxe0"))
		k.AddDevice("rxe0", "rdma_rxe", "hw_counters/sent_pkts "+step[0])
		c.Want("port.packets transmit -> " + step[1])
	}
}
