package ports_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const (
	peakPeriod = 10 * time.Millisecond
	// lineRate is that of the test kit's ports, in bytes a second.
	lineRate = 12_500_000_000
)

func withPeaks(c *collect.Config) { c.PeakPeriod = peakPeriod }

func sentData(device string) string { return testkit.PortDir(device) + "/counters/port_xmit_data" }

// sendFor makes the port's counter rise steadily for a time, whenever it is read, as a real one does.
func sendFor(k *testkit.Kernel, device string, bytesPerSecond int64, length time.Duration) {
	began := time.Now()
	k.Hook(sentData(device), func() error {
		sent := bytesPerSecond / 1000 * min(time.Since(began), length).Milliseconds()
		k.Write(sentData(device), fmt.Sprint(1000+sent/4))
		return nil
	})
}

// runWithPeaks runs a test on two mlx5 devices whose sampling has begun half a period ago.
func runWithPeaks(t *testing.T, test func(*testing.T, *testkit.Kernel, *testkit.Collector), options ...func(*collect.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.AddMLX5("mlx5_0")
		k.AddMLX5("mlx5_1")
		c := testkit.NewCollector(t, k, append(options, withPeaks)...)
		time.Sleep(peakPeriod / 2)
		k.ForgetReads()
		test(t, k, c)
	})
}

func TestABurstShowsInAnIdleMinuteWhoeverCollects(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		time.Sleep(10 * time.Second)
		sendFor(k, "mlx5_0", lineRate, 50*time.Millisecond)
		time.Sleep(50 * time.Second)
		wantReads(t, k, "mlx5_0/ports/1/counters/port_", 2*6000)
		for range 3 {
			points := c.Points()
			points.Want(t, `
				port.io.peak mlx5_0 transmit -> 12500000000
				port.io.peak mlx5_0 receive -> 0
				sum port.io.peak mlx5_1 -> 0
				port.utilization.samples mlx5_0 transmit -> 5999`)
			// The burst covers four periods, and half of two more.
			got := points.One(t, "port.utilization mlx5_0 transmit")
			if !slices.Equal(got.Counts, []uint64{5993, 0, 0, 2, 0, 0, 4, 0}) || got.Float != 5 {
				t.Errorf("the histogram has %v, and the sum %v", got.Counts, got.Float)
			}
		}
		time.Sleep(12 * time.Second)
		c.Want("port.io.peak mlx5_0 transmit -> 0")
		c.Log.Want(t)
	})
}

func TestABurstShowsWhileReadersKeepTheDeviceBusy(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		k.Hook(testkit.PortDir("mlx5_0")+"/counters/symbol_error", func() error {
			time.Sleep(25 * time.Millisecond)
			return nil
		})
		time.Sleep(peakPeriod)
		sendFor(k, "mlx5_0", lineRate, 50*time.Millisecond)
		for range 4 {
			c.Points()
		}
		c.Want("port.io.peak mlx5_0 transmit -> 12500000000")
		c.Log.Want(t)
	})
}

func TestTheHistogramStartsBeforeItsFirstSample(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, _ *testkit.Kernel, c *testkit.Collector) {
		time.Sleep(time.Minute)
		var ages []time.Duration
		c.Collect(t.Context(), func(p *collect.Point) {
			if p.Counts != nil {
				ages = append(ages, time.Since(p.Start))
			}
		})
		if len(ages) != 4 || slices.Min(ages) < time.Minute {
			t.Errorf("a minute's samples are in series of the ages %v", ages)
		}
	})
}

func TestPeaksDoNotWaitForTheRTNLLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		addRoCE(k, 0, "eth0", "rx_crc_errors_phy 0")
		c := testkit.NewCollector(t, k, withPeaks)
		k.Hang(t, "ethtool/eth0")
		c.Want("reader.up ethtool -> 0")
		time.Sleep(10*time.Second + peakPeriod/2)
		sendFor(k, "mlx5_0", lineRate, 50*time.Millisecond)
		time.Sleep(10 * time.Second)
		c.Want("reader.up ethtool -> 0", "port.io.peak transmit -> 12500000000")
	})
}

func TestADeviceWithAStuckSampleIsLeftAloneUnderANewName(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		release := k.Hang(t, sentData("mlx5_0"))
		time.Sleep(5 * time.Second)
		k.Move(testkit.DeviceDir("mlx5_0"), "renamed")
		c.Want("reader.up renamed -> 0")
		wantReads(t, k, "renamed/ports/1/counters/", 0)
		release()
		synctest.Wait()
		c.Points()
		time.Sleep(3 * time.Second)
		c.Want("port.io.peak renamed transmit -> 0")
	})
}

func TestPeaksThatNoMetricShowsAreMentioned(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, _ *testkit.Kernel, c *testkit.Collector) {
		c.Log.Want(t, "neither of their metrics is selected")
	}, func(c *collect.Config) { c.Essential = true })
}

func TestPeaksNeedNoOtherMetric(t *testing.T) {
	runWithPeaks(t, func(_ *testing.T, _ *testkit.Kernel, c *testkit.Collector) {
		time.Sleep(time.Second)
		c.Want("port.utilization.samples mlx5_0 transmit -> 99", "port.io -> none", "port.speed -> none")
	}, func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.utilization*"} })
}

func TestNothingIsSampledThatIsNotExported(t *testing.T) {
	for _, option := range []func(*collect.Config){
		func(c *collect.Config) { c.Essential = true },
		func(c *collect.Config) { c.OneShot = true },
		func(c *collect.Config) { c.Devices.Exclude = []string{"mlx5_*"} },
	} {
		runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
			c.Points()
			k.ForgetReads()
			time.Sleep(time.Second)
			wantReads(t, k, "", 0)
		}, option)
	}
}

func TestASlowFirmwareIsLeftAloneHalfOfTheTimeAndShowsNoPeak(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		// The value is taken now at the start of a slow read, and now at its end.
		began := time.Now()
		var reads atomic.Int64
		k.Hook(sentData("mlx5_0"), func() error {
			count := func() {
				k.Write(sentData("mlx5_0"), fmt.Sprint(1000+lineRate/10/4/1000*time.Since(began).Milliseconds()))
			}
			count()
			time.Sleep(40 * time.Millisecond)
			if reads.Add(1)%2 == 0 {
				count()
			}
			return nil
		})
		time.Sleep(9 * time.Second)
		if got := reads.Load(); got != 100 {
			t.Errorf("%d reads, want one in 90 ms: the read, as long a pause, and the rest of that period", got)
		}
		c.Want("port.io.peak mlx5_0 transmit -> 1250000000", "reader.up mlx5_0 -> 1")
		k.Hook(sentData("mlx5_0"), nil)
		time.Sleep(time.Second)
	})
}

func TestASampleThatIsStuckCountsAsAReadThatIs(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		release := k.Hang(t, sentData("mlx5_0"))
		time.Sleep(5 * time.Second)
		k.ForgetReads()
		began := time.Now()
		c.Want("reader.up mlx5_0 -> 0", "check.failing unresponsive mlx5_0 -> 1", "port.io.peak mlx5_0 -> none",
			"reader.up mlx5_1 -> 1", "port.utilization.samples mlx5_1 transmit -> 499")
		if took := time.Since(began); took > 0 {
			t.Errorf("the collection waited for %v", took)
		}
		time.Sleep(time.Second)
		wantReads(t, k, "mlx5_0/ports/1/counters", 0)
		c.Log.Want(t, "mlx5_0")

		release()
		time.Sleep(7 * time.Second)
		c.Want("reader.up mlx5_0 -> 1", "check.failing unresponsive -> none", "sum port.io.peak mlx5_0 -> 0")
	})
}

func TestNoSampleIsTakenWhileAnotherReadOfTheDeviceIsStuck(t *testing.T) {
	for _, file := range []string{"state", "counters/symbol_error"} {
		runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
			release := k.Hang(t, testkit.PortDir("mlx5_0")+"/"+file)
			c.Points()
			k.ForgetReads()
			time.Sleep(time.Second)
			wantReads(t, k, sentData("mlx5_0"), 0)
			wantReads(t, k, sentData("mlx5_1"), 100)
			release()
		})
	}
}

func TestFailingSamplesStopUntilTheDeviceHasAnsweredACollection(t *testing.T) {
	for name, c := range map[string]struct {
		takes    time.Duration
		attempts int
	}{"at once": {0, 2}, "late": {3 * time.Second, 1}} {
		t.Run(name, func(t *testing.T) {
			runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, collector *testkit.Collector) {
				k.Hook(sentData("mlx5_0"), func() error {
					time.Sleep(c.takes)
					return syscall.EIO
				})
				time.Sleep(time.Minute)
				wantReads(t, k, sentData("mlx5_0"), c.attempts)

				k.Hook(sentData("mlx5_0"), nil)
				collector.Want(fmt.Sprint("reader.errors mlx5_0 unreadable -> ", c.attempts), "port.io.peak mlx5_0 transmit -> none")
				collector.Log.Want(t, "port_xmit_data")
				time.Sleep(time.Second)
				collector.Want("port.io.peak mlx5_0 transmit -> 0")
			})
		})
	}
}

func TestPeaksDoNotKeepAFailingReaderUp(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		time.Sleep(time.Second)
		c.Points()
		k.Fail(testkit.PortDir("mlx5_0")+"/*counters/*", syscall.EIO)
		c.Want("reader.up mlx5_0 -> 0", "port.io.peak mlx5_0 -> none", "port.utilization.samples mlx5_0 transmit -> 99")
		k.ForgetReads()
		time.Sleep(time.Second)
		wantReads(t, k, "mlx5_0", 0)
	})
}

func TestAPortThatIsDownIsNotSampled(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		k.Put(testkit.PortDir("mlx5_0"), "state 1: DOWN")
		c.Points()
		k.ForgetReads()
		time.Sleep(time.Second)
		wantReads(t, k, "mlx5_0", 0)

		k.Put(testkit.PortDir("mlx5_0"), "state 4: ACTIVE")
		c.Want("port.io.peak mlx5_0 -> none")
		time.Sleep(time.Second)
		c.Want("port.utilization.samples mlx5_0 transmit -> 99")
	})
}

func TestEachPortOfADeviceGetsAllItsSamples(t *testing.T) {
	runWithPeaks(t, func(_ *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		k.Put(testkit.DeviceDir("mlx5_0")+"/ports/2", "state 4: ACTIVE", "rate 100 Gb/sec (4X EDR)", "counters/port_xmit_data 0", "counters/port_rcv_data 0")
		c.Points()
		time.Sleep(time.Second)
		c.Want("sum port.utilization.samples mlx5_0 transmit -> 198")
	})
}

func TestADeviceThatIsMadeAnewGoesOnCountingAndOneThatIsGoneLeavesNothing(t *testing.T) {
	runWithPeaks(t, func(t *testing.T, k *testkit.Kernel, c *testkit.Collector) {
		time.Sleep(time.Second)
		c.Want("port.utilization.samples mlx5_0 transmit -> 99")
		k.Remove(testkit.DeviceDir("mlx5_0"))
		k.AddMLX5("mlx5_0")
		c.Points()
		time.Sleep(time.Second)
		c.Want("port.utilization.samples mlx5_0 transmit -> 198")

		k.Remove(testkit.DeviceDir("mlx5_0"))
		time.Sleep(time.Second)
		c.Want("port.utilization mlx5_0 -> none")
		stacks := make([]byte, 1<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		if count := bytes.Count(stacks, []byte(".sampleDevice(")); count != 1 {
			t.Errorf("%d goroutines take samples, want that of mlx5_1", count)
		}
		c.Log.Want(t)
	})
}

func TestWhichDriversHavePeaks(t *testing.T) {
	for _, c := range []struct{ driver, counters, note string }{
		{"ice", "ip4InOctets 1 ip6InOctets 1 ip4OutOctets 1 ip6OutOctets 1", ""},
		{"erdma", "rx_bytes_cnt 1 tx_bytes_cnt 1", ""},
		{"erdma", "", "only through netlink"},
		{"rdma_rxe", "sent_pkts 1 rcvd_pkts 1", "counts no bytes in this kernel"},
		{"bnxt_en", "rx_bytes 1 tx_bytes 1", "no counter of bytes that is known to be up to date"},
		{"efa", "rx_bytes 1 tx_bytes 1", "no counter of bytes that is known to be up to date"},
	} {
		synctest.Test(t, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddDevice("odd", c.driver, "hw_counters/rx_bytes_cnt 1", "hw_counters/tx_bytes_cnt 1")
			if c.counters != "" {
				k.AddNetlink("odd", 1, "", c.counters)
			}
			collector := testkit.NewCollector(t, k, withPeaks)
			k.ForgetReads()
			time.Sleep(time.Second + peakPeriod/2)
			if c.note != "" {
				wantReads(t, k, "", 0)
				collector.Want("port.io.peak -> none")
				collector.Log.Want(t, c.note)
				return
			}
			wantReads(t, k, "", 100)
			collector.Want("sum port.utilization.samples -> 198")
		})
	}
}
