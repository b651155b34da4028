package observe_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// TestSoak runs 2,000 collections, or OTELRDMA_SOAK of them, while devices, sessions, peers and flows come and go under ever new names.
// All options are on.
func TestSoak(t *testing.T) {
	collections := 2000
	if value := os.Getenv("OTELRDMA_SOAK"); value != "" {
		_, err := fmt.Sscan(value, &collections)
		testkit.Must(t, err)
	}
	k := testkit.NewKernel()
	k.AddMLX5("steady")
	k.SetRDSCounters("send_queued 1")
	k.Fail(testkit.PortDir("steady")+"/counters/link_downed", syscall.EINVAL)
	readers := []*metric.ManualReader{metric.NewManualReader(), deltaReader()}
	settings := observe.Settings{Config: collect.DefaultConfig(), Provider: newProvider(readers...)}
	settings.Kernel = k
	testkit.Everything(&settings.Config)
	settings.UnsafeReads = true
	settings.SlowInterval = 5 * time.Millisecond
	settings.PeakPeriod = 10 * time.Millisecond
	settings.CountFromZero = true
	registration, err := observe.Start(settings)
	testkit.Must(t, err)
	defer registration.Shutdown(context.Background())

	var data [2]metricdata.ResourceMetrics
	next := 0
	churn := func(count int) (heap uint64) {
		const life = 10
		for end := next + count/life; next < end; next++ {
			name := fmt.Sprint("churn", next)
			k.AddMLX5(name)
			k.AddRTRS(name)
			k.SetRDSTable(10001, testkit.RDSConnection(2, 2, "192.0.2.1", fmt.Sprintf("198.18.%d.%d", next>>8&255, next&255), "tcp", 4, 0))
			flow, err := registration.Flows().Register(name, []string{"rdma.mlx5.flow.io"}, func([]uint64) error { return nil })
			testkit.Must(t, err)
			for i := range life {
				testkit.Must(t, readers[i%2].Collect(context.Background(), &data[i%2]))
			}
			k.Remove(testkit.DeviceDir(name))
			k.Remove("sys/class/rtrs-client/" + name)
			k.ForgetReads()
			testkit.Must(t, flow.Unregister(context.Background()))
		}
		testkit.FromSDK(&data[0]).Want(t, "sum port.up -> 2", "rds.connection.up -> 1", "rtrs.path.up -> 1", "mlx5.flow.io -> 0")
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	heap := churn(500)
	goroutines := runtime.NumGoroutine()
	heapAfter := churn(collections)
	// The last workers, and the sampling of the last device, take a moment to end.
	for began := time.Now(); runtime.NumGoroutine() > goroutines && time.Since(began) < 10*time.Second; {
		time.Sleep(10 * time.Millisecond)
	}
	goroutinesAfter := runtime.NumGoroutine()
	t.Logf("%d collections: heap %d then %d bytes, goroutines %d then %d", collections, heap, heapAfter, goroutines, goroutinesAfter)
	if heapAfter > heap+200<<10 || goroutinesAfter > goroutines {
		t.Error("the heap or the number of goroutines grows")
	}
}
