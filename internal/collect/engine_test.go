package collect_test

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The clock in these tests is synctest's: it moves only when every goroutine waits.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func devices(count int) *testkit.Kernel {
	k := testkit.NewKernel()
	for i := range count {
		k.AddMLX5(fmt.Sprint("mlx5_", i))
	}
	return k
}

func symbolError(device string) string { return testkit.PortDir(device) + "/counters/symbol_error" }

func took(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func TestOneDeviceHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(8)
		k.Write(symbolError("mlx5_3"), "5")
		c := testkit.NewCollector(t, k)
		c.Want("sum port.up -> 8")
		time.Sleep(time.Second)
		release := k.Hang(t, symbolError("mlx5_3"))
		reads := k.Reads(symbolError("mlx5_3"))
		held := `
			sum port.up -> 7
			port.symbol_error mlx5_3 -> 5
			device.info mlx5_3 -> %s
			reader.up mlx5_3 -> 0
			reader.up mlx5_4 -> 1
			reader.age mlx5_4 -> 0
			reader.age mlx5_3 -> %d
			reader.errors mlx5_3 timeout -> %d`
		if d := took(func() { c.Want(fmt.Sprintf(held, "1", 3, 1)) }); d != 2*time.Second {
			t.Errorf("the first collection took %v, want the deadline", d)
		}
		time.Sleep(time.Minute)
		if d := took(func() { c.Want(fmt.Sprintf(held, "none", 63, 2)) }); d != 0 {
			t.Errorf("a stuck read was waited for again, for %v", d)
		}
		time.Sleep(4 * time.Minute)
		c.Want("port.* mlx5_3 -> none", "reader.age mlx5_3 -> 303", "reader.up mlx5_3 -> 0")
		if stuck := k.Reads(symbolError("mlx5_3")) - reads; stuck != 1 {
			t.Errorf("%d reads got stuck, want 1", stuck)
		}
		c.Log.Want(t, "mlx5_3 (counters of port 1): no answer in time")
		release()
		synctest.Wait()
		c.Want("sum port.up -> 8", "port.symbol_error mlx5_3 -> 5", "reader.up mlx5_3 -> 1")
		c.Log.Want(t)
	})
}

func TestRenamingAStuckDeviceGetsNoSecondReadStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		k.Hang(t, symbolError("*"))
		c := testkit.NewCollector(t, k)
		c.Points()
		k.Move(testkit.DeviceDir("mlx5_0"), "storage")
		c.Want("reader.up storage -> 0", "reader.up mlx5_0 -> none")
		if reads := k.Reads("symbol_error"); reads != 1 {
			t.Errorf("%d reads are stuck", reads)
		}
	})
}

// slowDevice takes longer than the deadline for each read.
func slowDevice() *testkit.Kernel {
	k := devices(1)
	k.Hook(symbolError("mlx5_0"), func() error {
		time.Sleep(3 * time.Second)
		return nil
	})
	return k
}

func TestLateResultServesTheNextCollection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := slowDevice()
		c := testkit.NewCollector(t, k)
		c.Want("port.io -> none")
		time.Sleep(time.Minute)
		c.Want("port.io transmit -> 4000", "reader.age mlx5_0 -> 61")
		time.Sleep(time.Minute)
	})
}

func TestSixtyFourHangAndTheRestArrive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(64)
		k.AddMLX5("zz_healthy")
		k.Hang(t, symbolError("mlx5_*"))
		c := testkit.NewCollector(t, k)
		c.Want("port.up zz_healthy -> 1", "port.io transmit -> 4000")
		if messages := c.Log.Take(); len(messages) != 11 || !strings.Contains(messages[10].Error(), "54 more devices") {
			t.Errorf("messages: %v", messages)
		}
	})
}

func TestAtMostEightAtOnceAndPhysicalFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const physical, virtual = 8, 248
		k := devices(physical)
		for i := range virtual {
			name := fmt.Sprint("a_vf", i) // first by name
			k.AddMLX5(name)
			k.Put(testkit.DeviceDir(name), "device/physfn -> ../0000:01:00.0")
		}
		var now, most atomic.Int32
		k.Hook(symbolError("*"), func() error {
			most.Store(max(most.Load(), now.Add(1)))
			defer now.Add(-1)
			time.Sleep(90 * time.Millisecond)
			return nil
		})
		c := testkit.NewCollector(t, k, func(c *collect.Config) { c.ReadTimeout = time.Second })
		// 88 fit into a collection, so three are enough if they take turns.
		for round := 1; round <= 4; round++ {
			for i := range physical {
				k.Put(testkit.PortDir(fmt.Sprint("mlx5_", i)), fmt.Sprint("counters/link_downed ", round))
			}
			points := c.Points()
			points.Want(t, fmt.Sprint("sum port.link_downed -> ", physical*round), "reader.errors timeout -> none", "reader.errors mlx5_0 -> none")
			if seen := len(points.Select("port.symbol_error")); round == 1 && seen > 100 || round == 4 && seen != physical+virtual {
				t.Errorf("round %d has %d ports", round, seen)
			}
			time.Sleep(time.Second)
		}
		if most.Load() != 8 {
			t.Errorf("%d reads at once, want 8", most.Load())
		}
		c.Log.Want(t, "more: cut off by the deadline of 1s")
	})
}

// With as many ports as fill whole collections, the same ones are being read at every deadline.
func TestPortsThatAlwaysMeetTheDeadlineGetTheirState(t *testing.T) {
	for _, count := range []int{40, 48, 56, 72} {
		synctest.Test(t, func(t *testing.T) {
			k := devices(count)
			k.Hook(symbolError("*"), func() error {
				time.Sleep(90 * time.Millisecond)
				return nil
			})
			c := testkit.NewCollector(t, k, func(c *collect.Config) { c.ReadTimeout = 250 * time.Millisecond })
			for round := 1; round <= 12; round++ {
				if points := c.Points(); round > 3 { // each has had its turn, and keeps its state while it waits
					points.Want(t, fmt.Sprint("sum port.up -> ", count), "reader.errors timeout -> none")
				}
				time.Sleep(time.Second)
			}
		})
	}
}

func TestVirtualFunctionsDoNotStarve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(100) // more than fit into a collection
		k.AddMLX5("vf")
		k.Put(testkit.DeviceDir("vf"), "device/physfn -> ../0000:01:00.0")
		k.Hook(symbolError("*"), func() error {
			time.Sleep(90 * time.Millisecond)
			return nil
		})
		c := testkit.NewCollector(t, k, func(c *collect.Config) { c.ReadTimeout = 500 * time.Millisecond })
		for range 5 {
			c.Points()
			time.Sleep(time.Second)
		}
		c.Want("port.up vf -> 1")
		time.Sleep(time.Second)
	})
}

func TestConcurrentCollectionsShareOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		release := k.Hang(t, symbolError("mlx5_0"))
		c := testkit.NewCollector(t, k)
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() { c.Want("port.io transmit -> 4000") })
		}
		synctest.Wait()
		release()
		readers.Wait()
		if k.Reads("symbol_error") != 1 {
			t.Errorf("%d reads for three collections at once", k.Reads("symbol_error"))
		}
	})
}

func TestCallersDeadlineLeavesTimeToExport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(2)
		k.Hang(t, symbolError("mlx5_0"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testkit.Points(snapshot.Take(ctx, testkit.NewCollector(t, k).Engine)).Want(t, "port.up mlx5_1 -> 1")
		if ctx.Err() != nil {
			t.Error("the collection used up its caller's time")
		}
	})
}

func TestHoldingEndsAndCountingFromZeroStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(1)
		k.Write(symbolError("mlx5_0"), "100")
		c := testkit.NewCollector(t, k, testkit.FromZero)
		k.Write(symbolError("mlx5_0"), "104")
		c.Want("port.symbol_error -> 4", "port.io transmit -> 0", "port.up -> 1")

		k.Fail(symbolError("mlx5_0"), syscall.EIO)
		time.Sleep(5 * time.Minute)
		c.Want("port.symbol_error -> 4", "reader.age mlx5_0 -> 300", "reader.up mlx5_0 -> 1")
		time.Sleep(time.Second)
		c.Want("port.symbol_error -> none", "reader.age mlx5_0 -> 0")

		k.Hook(symbolError("mlx5_0"), nil)
		k.Write(symbolError("mlx5_0"), "150")
		c.Want("port.symbol_error -> 0")
		k.Write(symbolError("mlx5_0"), "151")
		time.Sleep(time.Hour) // a long interval is no gap
		c.Want("port.symbol_error -> 1")
	})
}

func TestBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := devices(2)
		k.Fail(symbolError("mlx5_1"), syscall.EINVAL)
		c := testkit.NewCollector(t, k)
		c.Points()
		k.Fail(symbolError("mlx5_0"), syscall.EINVAL)
		for range 3 * 3600 / 10 {
			time.Sleep(10 * time.Second)
			c.Collect(t.Context(), func(*collect.Point) {})
		}
		worked, never := k.Reads(symbolError("mlx5_0")), k.Reads(symbolError("mlx5_1"))
		if worked < 45 || worked > 55 || never > 15 {
			t.Errorf("in three hours: %d attempts at a file that has worked, %d at one that never has", worked, never)
		}
		c.Want(fmt.Sprint("reader.errors mlx5_1 unreadable -> ", never))
		c.Log.Want(t, "mlx5_1/ports/1/counters/symbol_error: invalid argument", "mlx5_0/ports/1/counters/symbol_error")
		k.Hook(symbolError("mlx5_0"), nil)
		time.Sleep(4 * time.Minute)
		c.Want("port.symbol_error mlx5_0 -> 0")
	})
}

func TestSeriesLimitKeepsWhatItHas(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("b")
	k.AddMLX5("c")
	c := testkit.NewCollector(t, k, testkit.FromZero, func(c *collect.Config) {
		c.MaxSeries, c.Metrics.Include = 2, []string{"rdma.port.symbol_error", "rdma.reader.*"}
	})
	c.Want("reader.dropped_series -> none")
	k.AddMLX5("a")
	for _, value := range []string{"0", "50", "90"} {
		k.Write(symbolError("a"), value)
		c.Want("port.symbol_error a -> none", "port.symbol_error c -> 0", "reader.dropped_series a -> 1")
	}
	c.Log.Want(t, "WithMaxSeries")
	k.Remove(testkit.DeviceDir("b"))
	k.Write(symbolError("a"), "92")
	c.Want("port.symbol_error a -> 2", "reader.dropped_series -> none")
}

func TestPanicsCostOnlyTheirSource(t *testing.T) {
	k := devices(2)
	k.Hook(symbolError("mlx5_0"), func() error { panic("bug") })
	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.OnError = func(error) { panic("the handler too") } })
	testkit.Points(snapshot.Take(t.Context(), c.Engine)).Want(t, "reader.errors mlx5_0 panic -> 1", "reader.up mlx5_0 -> 0", "port.up mlx5_1 -> 1")
}

func TestLargestValues(t *testing.T) {
	k := devices(1)
	k.Put(testkit.PortDir("mlx5_0"), "counters/port_rcv_packets 9223372036854775807", "counters/port_xmit_packets 9223372036854775813")
	testkit.NewCollector(t, k).Want("port.packets receive -> 9223372036854775807", "port.packets transmit -> 5")
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*collect.Config){
		`family pattern "prot" matches no family (there are port,`: func(c *collect.Config) { c.Families.Exclude = []string{"prot"} },
		`metric pattern "rdma_port_io" matches no metric`:          func(c *collect.Config) { c.Metrics.Include = []string{"rdma_port_io"} },
		`device pattern "mlx[5" is not a valid glob`:               func(c *collect.Config) { c.Devices.Include = []string{"mlx[5"} },
		`device pattern "mlx5_0 # hangs" holds a space`:            func(c *collect.Config) { c.Devices.Exclude = []string{"mlx5_0 # hangs"} },
		`device pattern "mlx5_0:1" holds`:                          func(c *collect.Config) { c.Devices.Exclude = []string{"mlx5_0:1"} },
		"read timeout must be positive":                            func(c *collect.Config) { c.ReadTimeout = 0 },
		"max open files must be":                                   func(c *collect.Config) { c.MaxOpenFiles = -1 },
		"max series must be":                                       func(c *collect.Config) { c.MaxSeries = -1 },
		`root "/no/such/place": no such file`:                      func(c *collect.Config) { c.Root = "/no/such/place" },
		"neither sys/ nor proc/":                                   func(c *collect.Config) { c.Root = "." },
		"not made by 'otelrdma record'":                            func(c *collect.Config) { c.Root = "engine.go" },
	} {
		config := collect.DefaultConfig()
		spoil(&config)
		if _, err := collect.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatHangsOnASlowSourceGetsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := slowDevice()
		c := testkit.NewCollector(t, k)
		c.Points()
		for range 3 {
			time.Sleep(10 * time.Minute) // longer than values are held for
			c.Want("port.io transmit -> 4000", "port.up -> 1")
		}
		time.Sleep(time.Minute)
	})
}

func TestNothingIsBornOfAnExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.Put("sys/module/rpcrdma", "refcnt 1")
		k.Sockets.EBPF.Set(recording.Server, testkit.Value([]bpf.Row{{Name: bpf.QueueFull, PerCPU: []uint64{1000}}}))
		c := testkit.NewCollector(t, k, testkit.FromZero, testkit.Everything)
		release := k.Hang(t, "ebpf")
		c.Points()
		time.Sleep(6 * time.Minute)
		c.Want("nfs.server.sq_full -> none")
		release()
		synctest.Wait()
		c.Want("nfs.server.sq_full -> 0")
	})
}

func TestEveryFileBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.AddEveryFile()
		files := []string{"sys/class/rtrs-client/*/paths/*/cur_latency", "proc/net/sdpstats", "proc/self/mountstats", testkit.PortDir("*") + "/rate"}
		for _, file := range files {
			k.Fail(file, syscall.EINVAL)
		}
		c := testkit.NewCollector(t, k)
		for range 100 {
			c.Points()
			time.Sleep(time.Second)
		}
		for _, file := range files {
			if reads := k.Reads("/" + path.Base(file)); reads > 6 {
				t.Errorf("%s was read %d times", file, reads)
			}
		}
		// A cable is plugged in.
		k.Put(testkit.PortDir("mlx5_0"), "state 2: INIT")
		k.Hook(files[3], nil)
		c.Want("port.speed -> 12500000000")
	})
}
