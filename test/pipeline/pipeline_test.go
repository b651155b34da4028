//go:build pipeline

package pipeline

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const otlp = "OTEL_EXPORTER_OTLP_"

func TestHostsStayApartAndSurviveTheCollectorsRestart(t *testing.T) {
	c := startCollector(t)
	p := startPrometheus(t, c.scrapeAt)
	roots := map[string]string{}
	for node, variables := range map[string][]string{
		"grpc": {otlp + "ENDPOINT=http://" + c.grpc},
		"http": {otlp + "ENDPOINT=http://" + c.http, otlp + "PROTOCOL=http/protobuf", otlp + "COMPRESSION=gzip"},
		"mutual": {
			otlp + "ENDPOINT=https://" + c.mutual, otlp + "CERTIFICATE=" + c.server.CertificateFile,
			otlp + "CLIENT_CERTIFICATE=" + c.client.CertificateFile, otlp + "CLIENT_KEY=" + c.client.KeyFile,
		},
	} {
		roots[node] = testkit.EveryFile(t)
		startAgent(t, node, append(variables, "OTELRDMA_ROOT="+roots[node])...)
	}
	// Each host has numbers of its own, so that none can pass for another.
	factors := map[string]int{"grpc": 1, "http": 10, "mutual": 100}
	set := func(value int) {
		for node, root := range roots {
			path := filepath.Join(root, testkit.PortDir("mlx5_0"), "counters/symbol_error")
			testkit.Must(t, os.WriteFile(root+"/new", fmt.Append(nil, value*factors[node]), 0o600))
			testkit.Must(t, os.Rename(root+"/new", path))
		}
	}
	await := func(value int) {
		for node, factor := range factors {
			p.await(fmt.Sprintf(`rdma_port_symbol_error_total{job="otelrdma", instance=%q}`, node), fmt.Sprint(value*factor))
		}
	}
	set(50)
	await(50)
	p.await(`rdma_sdp_send_size_bytes_count{instance="http"}`, "900")

	c.Stop()
	set(2) // The counter is cleared while nobody listens.
	time.Sleep(3 * time.Second)
	c.start(t)
	await(52)
	set(7)
	await(57)
	p.await(`sum(resets(rdma_port_symbol_error_total[10m]))`, "0")
	p.await(`count(ALERTS{alertname!="RDMASymbolErrors"}) or vector(0)`, "0")
}

// The processor takes the first point of a total for one interval's, unless that point starts at its own time
// or before the processor did. So the Collector is started first here.
func TestTotalsSinceBootMakeNoSpikeInCumulativeToDelta(t *testing.T) {
	root := testkit.EveryFile(t)
	setWordsSent := func(words int64) {
		testkit.Must(t, os.WriteFile(root+"/new", fmt.Append(nil, words), 0o600))
		testkit.Must(t, os.Rename(root+"/new", filepath.Join(root, testkit.PortDir("mlx5_0"), "counters/port_xmit_data")))
	}
	const sinceBoot = 1e15
	setWordsSent(sinceBoot)
	address := freeAddress(t)
	backends := map[string]*sink.Sink{"agent": testkit.Receiver(t), "receiver": testkit.Receiver(t)}
	start(t, nil, collectorBinary, ownTelemetryOff, "--config="+file(t, `
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}}}
  rdma: {root_path: %q, collection_interval: 200ms, initial_delay: 0s}
processors: {cumulative_to_delta: {}}
exporters:
  otlp_grpc/agent: {endpoint: %q, tls: {insecure: true}}
  otlp_grpc/receiver: {endpoint: %q, tls: {insecure: true}}
service:
  pipelines:
    metrics/agent: {receivers: [otlp], processors: [cumulative_to_delta], exporters: [otlp_grpc/agent]}
    metrics/receiver: {receivers: [rdma], processors: [cumulative_to_delta], exporters: [otlp_grpc/receiver]}
`, address, root, backends["agent"].URL, backends["receiver"].URL))
	untilListening(t, address)
	startAgent(t, "gpu-1", otlp+"ENDPOINT=http://"+address, "OTELRDMA_ROOT="+root)

	const sent = "port.io transmit"
	for name, backend := range backends {
		until(t, "the first delta from the "+name, func() bool { return len(testkit.Received(backend).Select(sent)) > 0 })
	}
	setWordsSent(sinceBoot + 25)
	for name, backend := range backends {
		until(t, "the traffic from the "+name, func() bool { return testkit.Received(backend).Sum(sent) > 0 })
		deltas := testkit.Received(backend)
		deltas.Want(t, "sum "+sent+" -> 100", "sum port.io receive -> 0", "sum mlx5.out_of_buffer -> 0")
		for _, p := range deltas.Select("sdp.send_size") {
			if p.Samples() > 0 {
				t.Errorf("the %s gives %d samples in an interval that had none", name, p.Samples())
			}
		}
	}
}

func TestHostConfiguration(t *testing.T) {
	address := freeAddress(t)
	start(t, []string{"NODE_NAME=gpu-1", "PROMETHEUS_ADDRESS=" + address}, collectorBinary, "--config="+testkit.Repository("deploy/collector/host.yaml"),
		"--config=yaml:receivers::rdma::root_path: "+testkit.EveryFile(t), ownTelemetryOff)
	startPrometheus(t, address).await(`rdma_port_io_bytes_total{job="otelrdma", instance="gpu-1", network_io_direction="transmit"}`, "4000")
}

// Without a Kubernetes API, k8s_attributes is only validated. The rest of the gateway runs.
func TestGatewayConfiguration(t *testing.T) {
	config := "--config=" + testkit.Repository("deploy/collector/gateway.yaml")
	backend := testkit.Receiver(t)
	address := freeAddress(t)
	variables := []string{"POD_IP=127.0.0.1", "BACKEND_ENDPOINT=" + backend.URL}
	validate := exec.Command(collectorBinary, "validate", config)
	validate.Env = variables
	if output, err := validate.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	start(t, variables, collectorBinary, config, ownTelemetryOff, "--config="+gatewayOnLoopback(t, address, "otlp_grpc", ", batch"))
	untilListening(t, address)
	startAgent(t, "gpu-1", otlp+"ENDPOINT=http://"+address, "OTELRDMA_DEMO=true")
	until(t, "the demo's owners", func() bool { return len(testkit.Received(backend).Select("owner.resource.count trainer")) > 0 })
	if p := testkit.Received(backend).Select("owner.resource.count trainer")[0]; p.Attribute("k8s.pod.uid") != "" {
		t.Errorf("the pod is still on the point, where k8s_attributes does not look: %s", p.Series())
	}
}

// gatewayOnLoopback returns a file to lay over gateway.yaml, which takes out what needs a cluster.
func gatewayOnLoopback(t testing.TB, address, exporter, lastProcessors string) string {
	return file(t, `
receivers: {otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}}
exporters: {nop: {}, otlp_grpc: {tls: {insecure: true}}}
service: {pipelines: {metrics: {processors: [memory_limiter, groupbyattrs, resource%s], exporters: [%s]}}}
`, address, freeAddress(t), lastProcessors, exporter)
}
