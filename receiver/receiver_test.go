package rdmareceiver

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func load(yaml string) (*Config, error) {
	config, _ := defaultConfig().(*Config)
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	if err := conf.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, config.Validate()
}

// scrapes runs the receiver until it has given count batches.
func scrapes(t *testing.T, yaml string, count int) ([]pmetric.Metrics, *observer.ObservedLogs) {
	t.Helper()
	config, err := load("initial_delay: 0s\ncollection_interval: 10ms\nread_timeout: 1m\n" + yaml)
	testkit.Must(t, err)
	batches := make(chan pmetric.Metrics, count)
	next, err := consumer.NewMetrics(func(_ context.Context, data pmetric.Metrics) error {
		select {
		case batches <- data:
		default:
		}
		return nil
	})
	testkit.Must(t, err)
	settings := receivertest.NewNopSettings(componentType)
	core, logs := observer.New(zap.WarnLevel)
	settings.Logger = zap.New(core)
	r, err := NewFactory().CreateMetrics(t.Context(), settings, config, next)
	testkit.Must(t, err)
	testkit.Must(t, r.Start(t.Context(), componenttest.NewNopHost()))
	for len(batches) < count {
		time.Sleep(time.Millisecond)
	}
	testkit.Must(t, r.Shutdown(t.Context()))
	var all []pmetric.Metrics
	for range count {
		all = append(all, <-batches)
	}
	return all, logs
}

func decode(t *testing.T, data pmetric.Metrics) sink.Export {
	t.Helper()
	encoded, err := new(pmetric.ProtoMarshaler).MarshalMetrics(data)
	testkit.Must(t, err)
	export, err := sink.Decode(encoded)
	testkit.Must(t, err)
	return export
}

func points(t *testing.T, data pmetric.Metrics) testkit.Points { return decode(t, data).Points }

func TestConfig(t *testing.T) {
	testkit.Must(t, componenttest.CheckConfigStruct(defaultConfig()))
	documented, err := load(testkit.Blocks(t, "docs/receiver.md", "yaml")[0])
	if diff := cmp.Diff(defaultConfig(), documented, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Config{}, documented.ControllerConfig)); err != nil || diff != "" {
		t.Errorf("the manual's defaults: %v\n%s", err, diff)
	}
	for yaml, want := range map[string]string{
		"percpu: true":                      "percpu",
		"per_cpu: sometimes":                "per_cpu",
		"families: [prot]":                  `"prot" matches no family`,
		"without_metrics: ['a[']":           "not a valid glob",
		"read_timeout: 5":                   "read_timeout is only 5ns",
		"collection_interval: 60":           "collection_interval is only 60ns",
		"without_devices: 'mlx5_0 # hangs'": `"mlx5_0 # hangs"`,
		"without_devices: mlx5_0, mlx5_1":   `" mlx5_1"`,
		"timeout: 30":                       "timeout is only 30ns",
		"expected_speed: NDR":               "expected_speed",
		"expected_ports: -8":                "expected ports",
		"expected_firmware: ['22.*, 28.*']": "one for each version",
		"peaks: 10":                         "peaks is only 10ns",
		"peaks: 5ms":                        "from 10ms to 30s, not 5ms",
		"slow_interval: 120":                "slow_interval is only 120ns",
		"slow_interval: -1m":                "slow interval must be 0",
		"read_timeout: -1s":                 "read timeout must be positive",
	} {
		if _, err := load(yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}

	config, err := load("root_path: /no/such/place")
	testkit.Must(t, err)
	s := &rdmaScraper{config: config.engineConfig()}
	if err := s.start(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "/no/such/place") {
		t.Errorf("a wrong root: %v", err)
	}
	testkit.Must(t, s.shutdown(t.Context()))
}

func TestProblemsKeepTheData(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "", "counters/symbol_error junk", "counters/link_downed 2")
	batches, logs := scrapes(t, "root_path: "+k.Tree(t, nil), 3)
	points(t, batches[0]).Want(t, "port.link_downed -> 2", "reader.errors malformed -> 1")
	if logs.Len() != 1 {
		t.Errorf("want one line in the log, got %v", logs.All())
	}
}

func TestStartTimes(t *testing.T) {
	testkit.CheckStartTimes(t, func(t *testing.T, config collect.Config) func() sink.Export {
		s := &rdmaScraper{config: config}
		testkit.Must(t, s.start(t.Context(), nil))
		t.Cleanup(func() { testkit.Must(t, s.shutdown(context.Background())) })
		return func() sink.Export {
			data, err := s.scrape(t.Context())
			if !scrapererror.IsPartialScrapeError(err) {
				testkit.Must(t, err)
			}
			return decode(t, data)
		}
	})
}
