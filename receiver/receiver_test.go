package rdmareceiver

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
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
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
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
	if err == nil {
		err = conf.Unmarshal(config)
	}
	if err == nil {
		err = config.Validate()
	}
	return config, err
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

func points(t *testing.T, data pmetric.Metrics) testkit.Points {
	encoded, err := new(pmetric.ProtoMarshaler).MarshalMetrics(data)
	testkit.Must(t, err)
	export, err := sink.Decode(encoded)
	testkit.Must(t, err)
	return export.Points
}

func TestConfig(t *testing.T) {
	testkit.Must(t, componenttest.CheckConfigStruct(defaultConfig()))
	documented, err := load(testkit.Blocks(t, "docs/receiver.md", "yaml")[0])
	if diff := cmp.Diff(defaultConfig(), documented, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Config{}, documented.ControllerConfig)); err != nil || diff != "" {
		t.Errorf("the manual's defaults: %v\n%s", err, diff)
	}
	for yaml, want := range map[string]string{
		"percpu: true":            "percpu",
		"per_cpu: sometimes":      "per_cpu",
		"families: [prot]":        `"prot" matches no family`,
		"without_metrics: ['a[']": "not a valid glob",
		"read_timeout: -1s":       "read timeout must be positive",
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

func TestLibraryAgentAndReceiverAgree(t *testing.T) {
	recording := testkit.Repository("internal/tools/demo/demo.otelrdma")
	batches, _ := scrapes(t, "root_path: "+recording+"\nper_cpu: true\nebpf: true\nrds_peers: true\nowners: true", 3)

	producer := histogram.NewProducer(nil)
	reader := metric.NewManualReader(metric.WithProducer(producer))
	rdma, err := instrument.Start(instrument.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(reader))), instrument.WithRoot(recording),
		instrument.WithPerCPU(), instrument.WithEBPF(), instrument.WithRDSPeers(), instrument.WithOwners(), instrument.WithReadTimeout(time.Minute))
	testkit.Must(t, err)
	defer rdma.Shutdown(t.Context())
	producer.Attach(rdma)

	binary, collector := filepath.Join(t.TempDir(), "otelrdma"), testkit.Receiver(t)
	if output, err := exec.Command("go", "-C", "..", "build", "-o", binary, "./cmd/otelrdma").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	agent := exec.Command(binary, "run", "--root", recording, "--per-cpu", "--ebpf", "--rds-peers", "--owners", "--read-timeout", "1m")
	agent.Env, agent.Stderr = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_METRIC_EXPORT_INTERVAL=50"}, os.Stderr
	testkit.Must(t, agent.Start())
	for len(collector.Exports()) < len(batches) {
		time.Sleep(time.Millisecond)
	}
	testkit.Must(t, agent.Process.Signal(os.Interrupt))
	testkit.Must(t, agent.Wait())

	for i, batch := range batches {
		var data metricdata.ResourceMetrics
		testkit.Must(t, reader.Collect(t.Context(), &data))
		want := points(t, batch).Values()
		if len(want) < 400 {
			t.Fatalf("only %d series", len(want))
		}
		for name, got := range map[string]testkit.Points{"library": testkit.FromSDK(&data), "agent": collector.Exports()[i].Points} {
			if diff := cmp.Diff(want, got.Values()); diff != "" {
				t.Errorf("moment %d, -receiver +%s:\n%s", i, name, diff)
			}
		}
	}
}

func TestProblemsKeepTheData(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "", "counters/symbol_error junk", "counters/link_downed 2")
	batches, logs := scrapes(t, "root_path: "+k.Tree(t, nil), 3)
	if points(t, batches[0]).Want(t, "port.link_downed -> 2", "reader.errors malformed -> 1"); logs.Len() != 1 {
		t.Errorf("want one line in the log, got %v", logs.All())
	}
}

func TestStartTimes(t *testing.T) {
	base := "metrics: [rdma.port.symbol_error]\nroot_path: " + testkit.EveryFile(t)
	for _, fromZero := range []bool{false, true} {
		batches, _ := scrapes(t, base+"\ncount_from_zero: "+strconv.FormatBool(fromZero), 2)
		point := func(i int) pmetric.NumberDataPoint {
			return batches[i].ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Sum().DataPoints().At(0)
		}
		first, second := point(0), point(1)
		if known := first.StartTimestamp() < first.Timestamp(); known != fromZero || second.StartTimestamp() != first.StartTimestamp() || second.Timestamp() <= first.Timestamp() {
			t.Errorf("from zero %v: %v to %v, then %v to %v", fromZero, first.StartTimestamp(), first.Timestamp(), second.StartTimestamp(), second.Timestamp())
		}
	}
}
