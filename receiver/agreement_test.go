package rdmareceiver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// The library, the agent and the receiver each turn the engine's points into their own kind of data.
// These tests play one recording through all of them. It goes on by one moment at each collection.

const collections = 4

var demoRecording = testkit.Repository("internal/tools/demo/demo.otelrdma")

func fromLibrary(t *testing.T, temporality metric.TemporalitySelector, options ...instrument.Option) []testkit.Points {
	producer := histogram.NewProducer(temporality)
	reader := metric.NewManualReader(metric.WithProducer(producer), metric.WithTemporalitySelector(temporality))
	rdma, err := instrument.Start(append(options,
		instrument.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(reader))),
		instrument.WithRoot(demoRecording), instrument.WithReadTimeout(time.Minute),
		instrument.WithPerCPU(), instrument.WithEBPF(), instrument.WithRDSPeers(), instrument.WithOwners(), instrument.WithOptics(),
		instrument.WithExpectedPorts(3), instrument.WithExpectedSpeed(400e9), instrument.WithExpectedFirmware("20.*"))...)
	testkit.Must(t, err)
	defer rdma.Shutdown(t.Context())
	producer.Attach(rdma)
	var all []testkit.Points
	for range collections {
		var data metricdata.ResourceMetrics
		testkit.Must(t, reader.Collect(t.Context(), &data))
		all = append(all, testkit.FromSDK(&data))
	}
	return all
}

func fromAgent(t *testing.T, binary, temporality string) []sink.Export {
	collector := testkit.Receiver(t)
	agent := exec.CommandContext(t.Context(), binary, "run", "--root", demoRecording, "--read-timeout", "1m", "--per-cpu", "--ebpf", "--rds-peers", "--owners",
		"--optics", "--expected-ports", "3", "--expected-speed", "400G", "--expected-firmware", "20.*")
	agent.Env = []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL,
		"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=" + temporality,
		"OTEL_METRIC_EXPORT_INTERVAL=20",
	}
	agent.Stderr = os.Stderr
	testkit.Must(t, agent.Start())
	testkit.ExportAt(t, collector, collections-1)
	testkit.Must(t, agent.Process.Signal(os.Interrupt))
	testkit.Must(t, agent.Wait())
	return collector.Exports()[:collections]
}

// wantSame compares all that two collections say of each series, except for the durations of the collections themselves.
func wantSame(t *testing.T, what string, want, got testkit.Points) {
	t.Helper()
	bySeries := func(points testkit.Points) map[string]snapshot.Point {
		series := map[string]snapshot.Point{}
		for _, p := range points {
			if p.Name != semconv.ReaderTime && p.Name != semconv.ReaderAge {
				series[p.Series()] = p
			}
		}
		return series
	}
	if len(want) < 400 || len(got) != len(want) {
		t.Errorf("%s: %d points and %d, want the same number and at least 400", what, len(want), len(got))
	}
	sameAttributes := cmp.Comparer(func(a, b attribute.Set) bool { return a.Equals(&b) })
	if diff := cmp.Diff(bySeries(want), bySeries(got), sameAttributes, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func TestLibraryAgentAndReceiverAgree(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "otelrdma")
	if output, err := exec.Command("go", "-C", "..", "build", "-o", binary, "./cmd/otelrdma").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	t.Run("cumulative", func(t *testing.T) {
		batches, _ := scrapes(t, "root_path: "+demoRecording+"\nper_cpu: true\nebpf: true\nrds_peers: true\nowners: true"+
			"\noptics: true\nexpected_ports: 3\nexpected_speed: 400G\nexpected_firmware: [20.*]", collections)
		points(t, batches[0]).Want(t, "port.module.temperature mlx5_1 -> 41.5",
			"check.failing expected_ports -> 1", "check.failing port_speed mlx5_0 -> 1", "check.failing firmware_version mlx5_1 -> 1")
		library := fromLibrary(t, metric.CumulativeTemporalitySelector)
		agent := fromAgent(t, binary, "cumulative")
		for i, batch := range batches {
			receiver := decode(t, batch)
			wantSame(t, fmt.Sprint("-receiver +library, collection ", i), receiver.Points, library[i])
			wantSame(t, fmt.Sprint("-receiver +agent, collection ", i), receiver.Points, agent[i].Points)
			for series, times := range receiver.Times {
				other := agent[i].Times[series]
				if (times.Start == 0) != (other.Start == 0) || (times.Start == times.End) != (other.Start == other.End) {
					t.Errorf("collection %d, %s: the receiver has the times %v, and the agent %v", i, series, times, other)
				}
			}
		}
	})

	// The receiver has no deltas. Here the SDK's own arithmetic checks the agent's.
	for preference, library := range map[string][]testkit.Points{
		"delta":     fromLibrary(t, metric.DeltaTemporalitySelector, instrument.WithCountFromZero()),
		"lowmemory": fromLibrary(t, metric.LowMemoryTemporalitySelector),
	} {
		t.Run(preference, func(t *testing.T) {
			for i, export := range fromAgent(t, binary, preference) {
				wantSame(t, fmt.Sprint("-library +agent, collection ", i), library[i], export.Points)
			}
		})
	}
}
