package gather_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/gather"
	"github.com/otelrdma/otelrdma/internal/produce"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
	"github.com/otelrdma/otelrdma/semconv"
)

func gathered(t *testing.T, gatherer prometheus.Gatherer) []*dto.MetricFamily {
	t.Helper()
	families, err := gatherer.Gather()
	testkit.Must(t, err)
	return families
}

func find(families []*dto.MetricFamily, name string) *dto.MetricFamily {
	for _, family := range families {
		if family.GetName() == name {
			return family
		}
	}
	return nil
}

// stock returns the SDK's own way from an engine to Prometheus.
func stock(t *testing.T, engine *collect.Engine, options gather.Options) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	settings := []exporter.Option{exporter.WithRegisterer(registry), exporter.WithProducer(produce.New(engine, produce.Options{}))}
	if options.WithoutScopeLabels {
		settings = append(settings, exporter.WithoutScopeInfo())
	}
	reader, err := exporter.New(settings...)
	testkit.Must(t, err)
	metric.NewMeterProvider(metric.WithReader(reader), metric.WithResource(options.Resource))
	return registry
}

// compareWithStock gives each side an engine of its own, on a clock that stands still during a scrape, and returns our last scrape.
func compareWithStock(t *testing.T, options gather.Options, newEngine func(*testing.T) *collect.Engine) (got []*dto.MetricFamily) {
	synctest.Test(t, func(t *testing.T) {
		engine := newEngine(t)
		ours, theirs := gather.New(engine, options), stock(t, newEngine(t), options)
		for scrape := range 3 {
			got = gathered(t, ours)
			want := gathered(t, theirs)
			if len(got) != len(want) {
				t.Fatalf("scrape %d has %d families, want %d", scrape, len(got), len(want))
			}
			for i := range want {
				if !engine.Env().CountFromZero {
					forgetUnknownStarts(want[i], got[i])
				}
				if !proto.Equal(want[i], got[i]) {
					t.Fatalf("scrape %d differs from the stock exporter's:\n%s", scrape, cmp.Diff(want[i], got[i], protocmp.Transform()))
				}
			}
			time.Sleep(time.Minute)
		}
	})
	return got
}

// forgetUnknownStarts takes out the start times that we leave out on purpose, and that OTLP has to have.
func forgetUnknownStarts(want, got *dto.MetricFamily) {
	for i := range min(len(want.Metric), len(got.Metric)) {
		if counter := want.Metric[i].Counter; counter != nil && got.Metric[i].GetCounter().GetCreatedTimestamp() == nil {
			counter.CreatedTimestamp = nil
		}
		if histogram := want.Metric[i].Histogram; histogram != nil && got.Metric[i].GetHistogram().GetCreatedTimestamp() == nil {
			histogram.CreatedTimestamp = nil
		}
	}
}

var hostileTexts = []string{`a"b\c`, "line\nbreak\r", "} 1\n# TYPE x counter", "\xff\x00\x1b[2J", "größe 🚀", " "}

func engineOf(t *testing.T, config collect.Config, reads ...func(*collect.Output)) *collect.Engine {
	var sources []*collect.Source
	for i, read := range reads {
		sources = append(sources, &collect.Source{Key: fmt.Sprint(i), Family: semconv.FamilyPort, Read: func(out *collect.Output) error {
			read(out)
			return nil
		}})
	}
	config.Kernel = testkit.NewKernel()
	engine, err := collect.New(config, func(*collect.Env) []*collect.Source { return sources })
	testkit.Must(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// reportEveryMetric gives each metric of the catalogue a series for each hostile text, in all of its attributes.
func reportEveryMetric(out *collect.Output) {
	reading := series.Reading{Value: uint64(time.Now().Unix()), Scale: 3}
	for _, m := range collect.Catalogue() {
		if m.Family == "" {
			continue // The engine reports on the readers itself.
		}
		for _, text := range hostileTexts {
			labels := out.Labels()
			for _, key := range m.Attributes {
				labels = labels.Text(key, text)
			}
			switch {
			case m.Kind == semconv.Histogram:
				histogram := out.Histogram(m, []float64{0.25, 1, 1e9})
				for bucket := range 4 {
					histogram.Bucket(bucket, series.Reading{Value: reading.Value + uint64(bucket)})
				}
				histogram.Sum(reading)
			case m.Kind == semconv.Counter:
				out.Count(m, labels, reading)
			case m.IsFloat():
				out.FractionalLevel(m, labels, 0.125)
			default:
				out.SignedLevel(m, labels, 7)
			}
		}
	}
}

func TestAScrapeIsThatOfTheStockExporter(t *testing.T) {
	hosts := map[string]func(*testing.T, func(*collect.Config)) *collect.Engine{
		"demo": func(t *testing.T, option func(*collect.Config)) *collect.Engine {
			return testkit.NewCollector(t, nil, func(c *collect.Config) { testkit.Must(t, demo.Use(c)) }, option).Engine
		},
		"full host": func(t *testing.T, option func(*collect.Config)) *collect.Engine {
			return testkit.NewCollector(t, testkit.FullHost(), testkit.Everything, option).Engine
		},
		"every metric with hostile text": func(t *testing.T, option func(*collect.Config)) *collect.Engine {
			config := collect.DefaultConfig()
			testkit.Everything(&config)
			option(&config)
			return engineOf(t, config, reportEveryMetric)
		},
	}
	for name, host := range hosts {
		for _, other := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/from zero and without scope labels=%v", name, other), func(t *testing.T) {
				options := gather.Options{Resource: resource.NewSchemaless(attribute.String("host.name", "node1")), WithoutScopeLabels: other}
				got := compareWithStock(t, options, func(t *testing.T) *collect.Engine {
					return host(t, func(c *collect.Config) { c.CountFromZero = other })
				})
				kinds := map[dto.MetricType]int{}
				for _, family := range got {
					kinds[family.GetType()]++
				}
				if kinds[dto.MetricType_COUNTER] < 50 || kinds[dto.MetricType_GAUGE] < 20 || kinds[dto.MetricType_HISTOGRAM] == 0 {
					t.Errorf("too little was compared: %v", kinds)
				}
			})
		}
	}
}

func oneDevice(t *testing.T, options ...func(*collect.Config)) (*testkit.Kernel, *collect.Engine) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	options = append(options, func(c *collect.Config) { c.ReadTimeout = time.Minute })
	return k, testkit.NewCollector(t, k, options...).Engine
}

func TestTargetInfoIsThatOfTheStockExporter(t *testing.T) {
	for name, c := range map[string]struct {
		attributes []attribute.KeyValue
		problem    string
	}{
		"no attributes":           {},
		"keys with one name":      {attributes: []attribute.KeyValue{attribute.String("a.b", "1"), attribute.String("a_b", "2"), attribute.String("a-b", "3")}},
		"keys that are no names":  {attributes: []attribute.KeyValue{attribute.String("9 größe", "x"), attribute.String("_a", ""), attribute.String("Z", "\"\\\n")}},
		"values of other types":   {attributes: []attribute.KeyValue{attribute.Int("a", -1), attribute.Bool("b", true), attribute.StringSlice("c", []string{"x"})}},
		"a key without a letter":  {attributes: []attribute.KeyValue{attribute.String("...", "x")}, problem: `"..."`},
		"a reserved name":         {attributes: []attribute.KeyValue{attribute.String("__name__", "x")}, problem: `reserves the label name "__name__"`},
		"a value that is no text": {attributes: []attribute.KeyValue{attribute.String("rack", "\xff")}, problem: "rack is not valid UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			var problem string
			options := gather.Options{Resource: resource.NewSchemaless(c.attributes...), OnError: func(err error) { problem = err.Error() }}
			got := compareWithStock(t, options, func(t *testing.T) *collect.Engine {
				_, engine := oneDevice(t)
				return engine
			})
			if isShown := find(got, "target_info") != nil; isShown != (c.attributes != nil && c.problem == "") {
				t.Errorf("target_info is shown: %v", isShown)
			}
			if !strings.Contains(problem, c.problem) || (problem == "") != (c.problem == "") {
				t.Errorf("the problem is %q, want %q", problem, c.problem)
			}
		})
	}
}

func TestPrometheusIsNotToldOfAStartThatIsUnknown(t *testing.T) {
	for _, fromZero := range []bool{false, true} {
		k, engine := oneDevice(t, func(c *collect.Config) { c.CountFromZero = fromZero })
		k.Write("proc/net/sdpstats", testkit.SDPStats(1))
		families := gathered(t, gather.New(engine, gather.Options{}))
		counter := find(families, "rdma_port_io_bytes_total").Metric[0].Counter
		firstHistogram := slices.IndexFunc(families, func(f *dto.MetricFamily) bool { return f.GetType() == dto.MetricType_HISTOGRAM })
		histogram := families[firstHistogram].Metric[0].Histogram
		if (counter.CreatedTimestamp != nil) != fromZero || (histogram.CreatedTimestamp != nil) != fromZero {
			t.Errorf("from zero: %v, and got %v and %v", fromZero, counter, histogram)
		}
	}
}

// Prometheus complains of a scrape that has a series twice. Nothing in the engine keeps two sources from reporting the same one.
func TestASeriesIsShownOnce(t *testing.T) {
	report := func(device string, value int64) func(*collect.Output) {
		return func(out *collect.Output) {
			out.SignedLevel(collect.Named(semconv.PortState), out.Labels().Text(semconv.DeviceNameKey, device), value)
		}
	}
	engine := engineOf(t, collect.DefaultConfig(), report("b", 1), report("a", 2), report("b", 3))
	var values []float64
	for _, sample := range find(gathered(t, gather.New(engine, gather.Options{})), "rdma_port_state").GetMetric() {
		values = append(values, sample.GetGauge().GetValue())
	}
	if diff := cmp.Diff([]float64{2, 1}, values); diff != "" {
		t.Error(diff)
	}
}

// A slow client is still being sent one result while later scrapes make others.
func TestAResultStaysAsItWas(t *testing.T) {
	k, engine := oneDevice(t)
	k.Write("proc/net/sdpstats", testkit.SDPStats(1))
	gatherer := gather.New(engine, gather.Options{})
	first := gathered(t, gatherer)
	var copies []*dto.MetricFamily
	for _, family := range first {
		copies = append(copies, proto.CloneOf(family))
	}

	k.Write("proc/net/sdpstats", testkit.SDPStats(2))
	k.Put(testkit.PortDir("mlx5_0"), "counters/port_xmit_data 2000")
	var scrapes sync.WaitGroup
	for _, g := range []*gather.Gatherer{gatherer, gatherer, gather.New(engine, gather.Options{WithoutScopeLabels: true})} {
		scrapes.Go(func() {
			for range 5 {
				families, _ := g.Gather()
				sent := find(families, "rdma_port_io_bytes_total").Metric[1]
				if sent.GetCounter().GetValue() != 8000 || strings.Contains(sent.String(), "otel_scope_name") != (g == gatherer) {
					t.Errorf("got %v", sent)
				}
			}
		})
	}
	scrapes.Wait()
	for i := range first {
		if !proto.Equal(first[i], copies[i]) {
			t.Errorf("%s has changed", copies[i].GetName())
		}
	}
}
