package instrument_test

import (
	"errors"
	"runtime"
	"testing"
	"time"
	"weak"

	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// rootWith returns a host whose port has the given count of symbol errors.
func rootWith(t *testing.T, symbolErrors string) string {
	t.Helper()
	root := testkit.EveryFile(t)
	write(t, root, symbolError, symbolErrors)
	return root
}

// wantDeltas checks the lines, and that no counter's delta is negative.
func wantDeltas(t *testing.T, r reader, lines ...string) {
	t.Helper()
	points := r.points(t)
	points.Want(t, lines...)
	for _, p := range points {
		if p.Kind == semconv.Counter && p.Float < 0 {
			t.Errorf("%s has a delta of %s", p.Series(), p.Value())
		}
	}
}

func TestRestartCarriesTotalsOn(t *testing.T) {
	steady, watching, total := delta(), delta(), cumulative()
	provider := newProvider(steady, watching, total)
	root := rootWith(t, "1000")
	options := []instrument.Option{instrument.WithRoot(root), instrument.WithCountFromZero()}
	first := startOn(t, provider, options...)
	write(t, root, symbolError, "1500")
	for range 20 { // This makes rdma.reader.time larger than it will be after the restart.
		total.points(t).Want(t, "port.symbol_error -> 500")
	}
	wantDeltas(t, steady, "port.symbol_error -> 500")
	wantDeltas(t, watching, "port.symbol_error -> 500")

	testkit.Must(t, first.Shutdown(t.Context()))
	wantDeltas(t, watching, "* -> none")
	startOn(t, provider, options...)
	write(t, root, symbolError, "1510")
	wantDeltas(t, steady, "port.symbol_error -> 10")
	wantDeltas(t, watching, "port.symbol_error -> 10")
	total.points(t).Want(t, "port.symbol_error -> 510")
	wantDeltas(t, steady, "port.symbol_error -> 0")
}

func TestRestartWithOtherSettings(t *testing.T) {
	fromZero, fromKernel := instrument.WithCountFromZero(), instrument.WithoutCountFromZero()
	for name, c := range map[string]struct {
		before, after instrument.Option
		// otherRoot is the count at the root that is read after the restart, if that is another one.
		otherRoot string
		want      string
	}{
		"the kernel's totals":          {fromKernel, fromKernel, "", "10"},
		"from zero afterwards":         {fromKernel, fromZero, "", "0"},
		"from zero before":             {fromZero, fromKernel, "", "0"},
		"a lower root":                 {fromKernel, fromKernel, "200", "0"},
		"a higher root":                {fromKernel, fromKernel, "60000", "0"},
		"another root, both from zero": {fromZero, fromZero, "60000", "0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := delta()
			provider := newProvider(r)
			root := rootWith(t, "1000")
			first := startOn(t, provider, instrument.WithRoot(root), c.before)
			wantDeltas(t, r)
			write(t, root, symbolError, "1500")
			wantDeltas(t, r, "port.symbol_error -> 500")
			testkit.Must(t, first.Shutdown(t.Context()))

			write(t, root, symbolError, "1510")
			if c.otherRoot != "" {
				root = rootWith(t, c.otherRoot)
			}
			startOn(t, provider, instrument.WithRoot(root), c.after)
			wantDeltas(t, r, "port.symbol_error -> "+c.want)
			wantDeltas(t, r, "port.symbol_error -> 0")
		})
	}
}

func TestRestartWithOtherFilters(t *testing.T) {
	steady, watching := delta(), delta()
	provider := newProvider(steady, watching)
	root := rootWith(t, "1000")
	startWith := func(filter instrument.Option) *instrument.Instrumentation {
		return startOn(t, provider, instrument.WithRoot(root), instrument.WithCountFromZero(), filter)
	}
	rdma := startWith(instrument.WithFamilies("port"))
	write(t, root, symbolError, "1500")
	wantDeltas(t, steady, "port.symbol_error -> 500")
	wantDeltas(t, watching, "port.symbol_error -> 500")
	testkit.Must(t, rdma.Shutdown(t.Context()))

	rdma = startWith(instrument.WithFamilies("sdp"))
	wantDeltas(t, watching, "port.* -> none", "reader.up sdp -> 1")
	testkit.Must(t, rdma.Shutdown(t.Context()))

	startWith(nil)
	write(t, root, symbolError, "1510")
	wantDeltas(t, steady, "port.symbol_error -> 10")
	wantDeltas(t, watching, "port.symbol_error -> 10")
}

func TestNoProviderIsKeptAlive(t *testing.T) {
	use := func() weak.Pointer[metric.MeterProvider] {
		r := delta()
		provider := newProvider(r)
		rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithRoot(testkit.EveryFile(t)))
		testkit.Must(t, err)
		r.points(t).Want(t, "port.up -> 1")
		testkit.Must(t, rdma.Shutdown(t.Context()))
		return weak.Make(provider)
	}
	provider := use()
	for range 500 { // A goroutine that is just returning may still refer to it.
		runtime.GC()
		if provider.Value() == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the provider cannot be collected")
}

func TestDifferentFamiliesShareAProvider(t *testing.T) {
	root := instrument.WithRoot(testkit.EveryFile(t))
	alone := cumulative()
	start(t, []reader{alone}, root)

	families := []string{"port", "mlx5", "flow", "ethtool", "rds", "sdp", "rtrs", "nfs"}
	var producers []*histogram.Producer
	var options []metric.ManualReaderOption
	for range families {
		producer := histogram.NewProducer(nil)
		producers = append(producers, producer)
		options = append(options, metric.WithProducer(producer))
	}
	shared := reader{ManualReader: metric.NewManualReader(options...)}
	provider := newProvider(shared)
	for i, family := range families {
		producers[i].Attach(startOn(t, provider, root, instrument.WithFamilies(family)))
	}

	points := shared.points(t)
	points.Want(t, "reader.up port mlx5_0 -> 1", "reader.up mlx5 mlx5_0 -> 1", "reader.up sdp -> 1", "sdp.poll_hit_usec -> 0.00014")
	got := points.Values()
	for series, want := range alone.points(t).Values() {
		if got[series] != want {
			t.Errorf("%s: got %q, want %q", series, got[series], want)
		}
	}
}

func TestOverlappingFamiliesAreRefused(t *testing.T) {
	r := cumulative()
	provider := newProvider(r)
	root := instrument.WithRoot(testkit.EveryFile(t))
	ports := startOn(t, provider, root, instrument.WithFamilies("port", "rds"), instrument.WithDevices("mlx5_0"))
	startOn(t, provider, root, instrument.WithMetrics("rdma.sdp.*"))
	for name, option := range map[string]instrument.Option{
		"everything":            nil,
		"one family in common":  instrument.WithFamilies("rds", "nfs"),
		"by a metric":           instrument.WithMetrics("rdma.port.io"),
		"by an earlier pattern": instrument.WithFamilies("sdp"),
		"other devices":         instrument.WithoutDevices("mlx5_0"),
	} {
		_, err := instrument.Start(instrument.WithMeterProvider(provider), root, option)
		if !errors.Is(err, instrument.ErrAlreadyStarted) {
			t.Errorf("%s: %v", name, err)
		}
	}

	testkit.Must(t, ports.Shutdown(t.Context()))
	r.points(t).Want(t, "port.* -> none", "sdp.send_size.samples -> 900")
	startOn(t, provider, root, instrument.WithFamilies("port"))
	r.points(t).Want(t, "port.io transmit -> 4000", "sdp.send_size.samples -> 900")
}

func TestProviderThatDiscardsCanBeStartedTwice(t *testing.T) {
	for range 2 {
		startOn(t, noop.NewMeterProvider())
	}
}

func TestWithoutCountFromZeroOverridesTheEnvironment(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta")
	r := cumulative()
	start(t, []reader{r}, instrument.WithRoot(testkit.EveryFile(t)), instrument.WithoutCountFromZero())
	r.points(t).Want(t, "port.io transmit -> 4000")
}
