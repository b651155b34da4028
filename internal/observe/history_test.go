package observe_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"syscall"
	"testing"

	"go.opentelemetry.io/otel"
	api "go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func deltaReader() *metric.ManualReader {
	return metric.NewManualReader(metric.WithTemporalitySelector(metric.DeltaTemporalitySelector))
}

func newProvider(readers ...*metric.ManualReader) *metric.MeterProvider {
	var options []metric.Option
	for _, reader := range readers {
		options = append(options, metric.WithReader(reader))
	}
	return metric.NewMeterProvider(options...)
}

// start reads k until the test ends, with the defaults as changed by the options.
func start(t *testing.T, provider api.MeterProvider, k *testkit.Kernel, options ...func(*collect.Config)) *observe.Registration {
	t.Helper()
	settings := observe.Settings{Config: collect.DefaultConfig(), Provider: provider}
	settings.Kernel = k
	for _, option := range options {
		option(&settings.Config)
	}
	registration, err := observe.Start(settings)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, registration.Shutdown(context.Background())) })
	return registration
}

// want collects, checks the lines and that no counter has a negative value, and returns the points.
func want(t *testing.T, reader *metric.ManualReader, lines ...string) testkit.Points {
	t.Helper()
	var data metricdata.ResourceMetrics
	testkit.Must(t, reader.Collect(t.Context(), &data))
	points := testkit.FromSDK(&data)
	points.Want(t, lines...)
	for _, p := range points {
		if p.Kind == semconv.Counter && p.Float < 0 {
			t.Errorf("%s is %s", p.Series(), p.Value())
		}
	}
	return points
}

func setCounter(k *testkit.Kernel, name string, value uint64) {
	k.Write(testkit.PortDir("mlx5_0")+"/counters/"+name, fmt.Sprint(value))
}

func hostWithOneDevice() *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	return k
}

func TestDeviceComesBackWithLowValues(t *testing.T) {
	k := hostWithOneDevice()
	fast, slow, slowTotal := deltaReader(), deltaReader(), metric.NewManualReader()
	start(t, newProvider(fast, slow, slowTotal), k, testkit.FromZero)
	setCounter(k, "symbol_error", 100)
	for _, reader := range []*metric.ManualReader{fast, slow, slowTotal} {
		want(t, reader, "port.symbol_error -> 100")
	}

	k.Remove(testkit.DeviceDir("mlx5_0"))
	want(t, fast, "port.symbol_error -> none")
	k.AddMLX5("mlx5_0")
	want(t, fast, "port.symbol_error -> 0")
	setCounter(k, "symbol_error", 7)
	want(t, fast, "port.symbol_error -> 7")
	want(t, slow, "port.symbol_error -> 7")
	want(t, slow, "port.symbol_error -> 0")
	want(t, slowTotal, "port.symbol_error -> 107")
}

func TestTotalPasses63Bits(t *testing.T) {
	k := hostWithOneDevice()
	// The file counts words of four bytes.
	const almostFull = math.MaxInt64/4 - 100
	setCounter(k, "port_rcv_data", almostFull)
	fast, slow, total := deltaReader(), deltaReader(), metric.NewManualReader()
	start(t, newProvider(fast, slow, total), k)
	for _, reader := range []*metric.ManualReader{fast, slow, total} {
		want(t, reader, fmt.Sprint("port.io receive -> ", int64(4*almostFull)))
	}

	setCounter(k, "port_rcv_data", almostFull+1000)
	want(t, fast, "port.io receive -> none", "port.io transmit -> 0")
	setCounter(k, "port_rcv_data", almostFull+1500)
	want(t, fast, "port.io receive -> 6000")
	want(t, fast, "port.io receive -> 0")
	for _, reader := range []*metric.ManualReader{slow, total} {
		want(t, reader, "port.io receive -> none")
		want(t, reader, "port.io receive -> 6000")
	}
}

func TestErrorsOfASourceThatWentAwayDoNotCountAgain(t *testing.T) {
	k := testkit.NewKernel()
	fast, slow := deltaReader(), deltaReader()
	start(t, newProvider(fast, slow), k, testkit.FromZero)
	k.Write("proc/net/sdpstats", testkit.SDPStats(1))
	k.Fail("proc/net/sdpstats", syscall.EIO)
	want(t, fast, "reader.errors sdp -> 1")
	want(t, slow, "reader.errors sdp -> 2")

	k.Hook("proc/net/sdpstats", nil)
	k.Remove("proc/net/sdpstats")
	want(t, fast, "reader.* sdp -> none")
	k.Write("proc/net/sdpstats", testkit.SDPStats(1))
	for _, reader := range []*metric.ManualReader{fast, slow} {
		if count := want(t, reader, "reader.up sdp -> 1").Sum("reader.errors"); count != 0 {
			t.Errorf("%d errors are counted again", count)
		}
	}
}

// The global provider takes an SDK only once in a process, so every run of the test has to use the same one.
var (
	globalProvider = otel.GetMeterProvider()
	globalReaders  = []*metric.ManualReader{deltaReader(), deltaReader()}
	globalSDK      = newProvider(globalReaders...)
)

func TestRestartOnTheGlobalProvider(t *testing.T) {
	steady, watching := globalReaders[0], globalReaders[1]
	k := hostWithOneDevice()
	count := uint64(1000)
	setCounter(k, "symbol_error", count)
	registration := start(t, globalProvider, k, testkit.FromZero)
	otel.SetMeterProvider(globalSDK)

	for i, provider := range []api.MeterProvider{globalProvider, globalSDK, globalProvider} {
		gained := uint64(500 >> i)
		count += gained
		setCounter(k, "symbol_error", count)
		want(t, steady, fmt.Sprint("port.symbol_error -> ", gained))
		want(t, watching, fmt.Sprint("port.symbol_error -> ", gained))
		testkit.Must(t, registration.Shutdown(t.Context()))
		want(t, watching, "* -> none")
		registration = start(t, provider, k, testkit.FromZero)
	}
}

// opaqueProvider stands for an SDK whose readers cannot be told apart. It counts the callbacks that it is given.
type opaqueProvider struct {
	api.MeterProvider
	callbacks *int
}

type opaqueMeter struct {
	api.Meter
	callbacks *int
}

type opaqueObserver struct {
	api.Observer // This stays nil.
	inner        func() api.Observer
}

func (p opaqueProvider) Meter(name string, options ...api.MeterOption) api.Meter {
	return opaqueMeter{p.MeterProvider.Meter(name, options...), p.callbacks}
}

func (m opaqueMeter) RegisterCallback(callback api.Callback, instruments ...api.Observable) (api.Registration, error) {
	*m.callbacks++
	return m.Meter.RegisterCallback(func(ctx context.Context, observer api.Observer) error {
		return callback(ctx, opaqueObserver{inner: func() api.Observer { return observer }})
	}, instruments...)
}

func (o opaqueObserver) ObserveInt64(instrument api.Int64Observable, value int64, options ...api.ObserveOption) {
	o.inner().ObserveInt64(instrument, value, options...)
}

func (o opaqueObserver) ObserveFloat64(instrument api.Float64Observable, value float64, options ...api.ObserveOption) {
	o.inner().ObserveFloat64(instrument, value, options...)
}

func TestRestartsOnAnUnknownSDK(t *testing.T) {
	k := hostWithOneDevice()
	reader := deltaReader()
	provider := opaqueProvider{newProvider(reader), new(int)}
	const starts = 5
	for i := range uint64(starts) {
		registration := start(t, provider, k, testkit.FromZero)
		setCounter(k, "symbol_error", 10*(i+1))
		want(t, reader, "port.symbol_error -> 10")
		want(t, reader, "port.symbol_error -> 0")
		testkit.Must(t, registration.Shutdown(t.Context()))
	}
	if left := *provider.callbacks - starts; left != 1 {
		t.Errorf("%d callbacks stay registered, want 1", left)
	}
}

func onlyFamily(name string) func(*collect.Config) {
	return func(c *collect.Config) { c.Families.Include = []string{name} }
}

func TestTwoRegistrationsHaveTheReaderOfEthtoolOnce(t *testing.T) {
	k := testkit.NewKernel()
	// This port has no traffic counters of its own, so the family port takes them from ethtool.
	k.AddDevice("mlx5_0", "mlx5_core")
	k.AddNetlink("mlx5_0", 1, "eth0", "out_of_buffer 1")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_vport_rdma_unicast_bytes 4096 rx_prio3_pause 1")))
	reader := metric.NewManualReader()
	provider := newProvider(reader)
	start(t, provider, k, onlyFamily("port"))
	want(t, reader, "reader.up ethtool -> 1", "port.io receive -> 4096")
	ethtool := start(t, provider, k, onlyFamily("ethtool"))
	want(t, reader, "reader.up ethtool mlx5_0 -> 1", "port.io receive -> 4096", "port.pause.frames -> 1")
	testkit.Must(t, ethtool.Shutdown(t.Context()))
	want(t, reader, "reader.up ethtool -> 1")
}

func TestRestartAtALowerKernelTotal(t *testing.T) {
	k := hostWithOneDevice()
	setCounter(k, "symbol_error", 1000)
	reader := deltaReader()
	provider := newProvider(reader)
	first := start(t, provider, k)
	want(t, reader, "port.symbol_error -> 1000")
	testkit.Must(t, first.Shutdown(t.Context()))

	setCounter(k, "symbol_error", 7)
	start(t, provider, k)
	want(t, reader, "port.symbol_error -> 0")
}

// wrappingProvider makes a new Meter each time, as a decorator of the SDK does.
type wrappingProvider struct{ api.MeterProvider }

func (p *wrappingProvider) Meter(name string, options ...api.MeterOption) api.Meter {
	return &struct{ api.Meter }{p.MeterProvider.Meter(name, options...)}
}

func TestRestartOnAProviderThatWrapsTheSDK(t *testing.T) {
	k := hostWithOneDevice()
	setCounter(k, "symbol_error", 1000)
	reader := deltaReader()
	provider := &wrappingProvider{newProvider(reader)}
	first := start(t, provider, k, testkit.FromZero)
	setCounter(k, "symbol_error", 1500)
	want(t, reader, "port.symbol_error -> 500")
	if _, err := observe.Start(observe.Settings{Config: collect.DefaultConfig(), Provider: provider}); !errors.Is(err, observe.ErrAlreadyStarted) {
		t.Errorf("a second start gives %v", err)
	}
	testkit.Must(t, first.Shutdown(t.Context()))

	start(t, provider, k, testkit.FromZero)
	setCounter(k, "symbol_error", 1510)
	want(t, reader, "port.symbol_error -> 10")
}
