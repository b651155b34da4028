package produce_test

import (
	"context"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/produce"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// sent is four times the port's port_xmit_data, which is 1000 at first.
const sent = "port.io mlx5_0 transmit"

var (
	port  = testkit.PortDir("mlx5_0")
	delta = produce.Options{Temporality: metric.DeltaTemporalitySelector}
)

// patient sets a deadline that a busy machine does not meet.
func patient(c *collect.Config) { c.ReadTimeout = time.Minute }

func host(t *testing.T, options ...func(*collect.Config)) (*testkit.Kernel, *collect.Engine) {
	k := testkit.NewKernel()
	k.AddEveryFile()
	return k, testkit.NewCollector(t, k, append(options, patient)...).Engine
}

func produced(t *testing.T, producer *produce.Producer) *metricdata.ResourceMetrics {
	t.Helper()
	scopes, err := producer.Produce(t.Context())
	testkit.Must(t, err)
	return &metricdata.ResourceMetrics{ScopeMetrics: scopes}
}

// points collects once, and checks that no counter is negative.
func points(t *testing.T, producer *produce.Producer) testkit.Points {
	t.Helper()
	all := testkit.FromSDK(produced(t, producer))
	for _, p := range all {
		if p.Kind == semconv.Counter && p.Float < 0 {
			t.Errorf("%s is %s", p.Series(), p.Value())
		}
	}
	return all
}

// aggregation returns the data of one metric, which must have the type A.
func aggregation[A metricdata.Aggregation](t *testing.T, data *metricdata.ResourceMetrics, name string) A {
	t.Helper()
	for _, m := range data.ScopeMetrics[0].Metrics {
		if found, ok := m.Data.(A); ok && m.Name == name {
			return found
		}
	}
	t.Fatalf("there is no %s of that type", name)
	return *new(A)
}

func TestTemporalityFollowsThePreference(t *testing.T) {
	_, engine := host(t)
	for name, c := range map[string]struct {
		selector metric.TemporalitySelector
		want     string
	}{
		"none":      {nil, "CumulativeTemporality CumulativeTemporality CumulativeTemporality"},
		"delta":     {metric.DeltaTemporalitySelector, "DeltaTemporality DeltaTemporality CumulativeTemporality"},
		"lowmemory": {metric.LowMemoryTemporalitySelector, "CumulativeTemporality DeltaTemporality CumulativeTemporality"},
	} {
		data := produced(t, produce.New(engine, produce.Options{Temporality: c.selector}))
		counter := aggregation[metricdata.Sum[int64]](t, data, semconv.PortIO)
		histogram := aggregation[metricdata.Histogram[float64]](t, data, "rdma.sdp.send_size")
		upDown := aggregation[metricdata.Sum[int64]](t, data, "rdma.sdp.socket.count")
		got := counter.Temporality.String() + " " + histogram.Temporality.String() + " " + upDown.Temporality.String()
		if got != c.want || !counter.IsMonotonic || upDown.IsMonotonic {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestEachReaderHasItsOwnDeltas(t *testing.T) {
	k, engine := host(t, testkit.FromZero)
	often, seldom := produce.New(engine, delta), produce.New(engine, delta)
	k.Put(port, "counters/port_xmit_data 1010")
	points(t, often).Want(t, sent+" -> 40")
	points(t, seldom).Want(t, sent+" -> 40")
	k.Put(port, "counters/port_xmit_data 1015")
	points(t, often).Want(t, sent+" -> 20")
	k.Put(port, "counters/port_xmit_data 1016")
	points(t, often).Want(t, sent+" -> 4")
	points(t, seldom).Want(t, sent+" -> 24")

	// The device goes and comes back between two collections of one reader, which therefore sees no gap.
	k.Remove(testkit.DeviceDir("mlx5_0"))
	points(t, often).Want(t, sent+" -> none")
	k.AddMLX5("mlx5_0")
	k.Put(port, "counters/port_xmit_data 0")
	points(t, often).Want(t, sent+" -> 0")
	k.Put(port, "counters/port_xmit_data 2")
	points(t, seldom).Want(t, sent+" -> 8")
}

func TestATotalSinceBootIsNoDelta(t *testing.T) {
	k, engine := host(t)
	producer := produce.New(engine, delta)
	wantSamples := func(all testkit.Points, want uint64) {
		t.Helper()
		if got := all.One(t, "sdp.send_size").Samples(); got != want {
			t.Errorf("%d samples, want %d", got, want)
		}
	}
	first := points(t, producer)
	first.Want(t, sent+" -> 0")
	wantSamples(first, 0)

	k.Put(port, "counters/port_xmit_data 1010")
	k.Write("proc/net/sdpstats", testkit.SDPStats(3))
	second := points(t, producer)
	second.Want(t, sent+" -> 40")
	wantSamples(second, 2*900)
	wantSamples(points(t, producer), 0)
	wantSamples(second, 2*900) // What a caller has kept does not change.
}

func TestDeltasCoverTheTimeWithoutGapOrOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := time.Now()
		_, engine := host(t, testkit.FromZero)
		producer := produce.New(engine, delta)
		for range 3 {
			time.Sleep(time.Minute)
			p := aggregation[metricdata.Sum[int64]](t, produced(t, producer), semconv.PortIO).DataPoints[0]
			if !p.StartTime.Equal(end) || !p.Time.Equal(time.Now()) {
				t.Errorf("from %v to %v, want from %v to %v", p.StartTime, p.Time, end, time.Now())
			}
			end = p.Time
		}
	})
}

func TestOldErrorsOfASourceThatComesBackDoNotCountAgain(t *testing.T) {
	k, engine := host(t, testkit.FromZero)
	producer := produce.New(engine, delta)
	k.Fail("proc/net/sdpstats", syscall.EIO)
	points(t, producer).Want(t, "reader.errors sdp -> 1")
	k.Hook("proc/net/sdpstats", func() error { return nil })
	k.Remove("proc/net")
	points(t, producer).Want(t, "reader.up sdp -> none")
	k.Write("proc/net/sdpstats", testkit.SDPStats(1))
	back := points(t, producer)
	back.Want(t, "reader.up sdp -> 1")
	if errors := back.Sum("reader.errors sdp"); errors != 0 {
		t.Errorf("%d errors, want 0", errors)
	}
}

func TestNoDeltaIsNegativeWhenATotalPasses63Bits(t *testing.T) {
	k := testkit.NewKernel()
	setBits := k.AddPortThatCountsBits()
	setBits(1<<63 - 1000)
	producer := produce.New(testkit.NewCollector(t, k, patient).Engine, delta)
	points(t, producer).Want(t, "port.phy.received_bits -> 0")
	setBits(1<<63 - 100)
	points(t, producer).Want(t, "port.phy.received_bits -> 900")
	setBits(1<<63 + 200)
	points(t, producer).Want(t, "port.phy.received_bits -> 300")
	setBits(1<<63 + 250)
	points(t, producer).Want(t, "port.phy.received_bits -> 50")
}

func TestACancelledCollectionGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, engine := host(t)
		ctx, cancel := context.WithCancel(t.Context())
		k.Hook(port+"/counters/symbol_error", func() error {
			cancel()
			time.Sleep(time.Second)
			return nil
		})
		scopes, err := produce.New(engine, produce.Options{}).Produce(ctx)
		testkit.Must(t, err)
		testkit.FromSDK(&metricdata.ResourceMetrics{ScopeMetrics: scopes}).Want(t, sent+" -> 4000")
	})
}
