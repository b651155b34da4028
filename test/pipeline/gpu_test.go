//go:build pipeline

package pipeline

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// gpus are those of each node, with their addresses as sysfs and as dcgm-exporter spell them.
var gpus = []struct{ place, address, busID string }{
	{"pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:00.0", "0000:1b:00.0", "00000000:1B:00.0"},
	{"pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:01.0", "0000:dd:00.0", "00000000:DD:00.0"},
	{"pci10000:e0/10000:e0:01.0/10000:e1:00.0/10000:e2:00.0", "10000:ea:00.0", "00010000:EA:00.0"},
}

func uuidOf(node, gpu int) string {
	return fmt.Sprintf("GPU-0000000%d-aaaa-bbbb-cccc-00000000000%d", node, gpu)
}

// serveGPUNode starts an agent on a host where mlx5_0 is next to two GPUs, and mlx5_1 and mlx5_2 share the third.
// Only on node 1 is mlx5_0 down, and node 3 has no UUIDs.
func serveGPUNode(t *testing.T, node int) (address string) {
	k := testkit.NewKernel()
	for i, gpu := range gpus {
		k.PlaceFunction(gpu.place+"/"+gpu.address, 0, testkit.NVIDIAGPU)
		if node != 3 {
			k.SetGPUUUID(gpu.address, uuidOf(node, i))
		}
	}
	for device, place := range map[string]string{
		"mlx5_0": "pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:02.0/0000:15:00.0",
		"mlx5_1": "pci10000:e0/10000:e0:01.0/10000:e1:00.0/10000:e2:01.0/10000:e4:00.0",
		"mlx5_2": "pci10000:e0/10000:e0:01.0/10000:e1:00.0/10000:e2:01.0/10000:e4:00.1",
	} {
		k.AddMLX5(device)
		k.Put(testkit.DeviceDir(device), "device/uevent PCI_SLOT_NAME="+filepath.Base(place))
		k.PlaceFunction(place, 0)
	}
	if node == 1 {
		k.Put(testkit.PortDir("mlx5_0"), "state 1: DOWN")
	}
	address = freeAddress(t)
	start(t, nil, agentBinary, "run", "--root", k.Tree(t, nil), "--listen", address)
	untilListening(t, address)
	return address
}

// serveDCGM gives GPU g of node n the utilization 10n+g. Two pods share the first GPU.
func serveDCGM(t *testing.T, node int) (address string) {
	var page strings.Builder
	for i, pods := range [][]string{{"a", "b"}, {"c"}, {"d"}} {
		for _, pod := range pods {
			fmt.Fprintf(&page, `DCGM_FI_DEV_GPU_UTIL{gpu="%d",UUID=%q,pci_bus_id=%q,device="nvidia%[1]d",Hostname="dcgm-exporter-x",pod=%[4]q} %d`+"\n",
				i, uuidOf(node, i), gpus[i].busID, pod, 10*node+i)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page.String()) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// The manual's relabelling happens only in a scrape, so this takes a Prometheus that runs, and not promtool's made-up series.
func TestJoinsWithDCGMExporter(t *testing.T) {
	const manual = "docs/topology.md"
	queries, relabelling := testkit.Blocks(t, manual, "promql"), testkit.Blocks(t, manual, "yaml")
	if len(queries) != 3 || len(relabelling) != 1 {
		t.Fatalf("%s has %d queries and %d configurations, and this test knows of 3 and 1", manual, len(queries), len(relabelling))
	}
	var agents, exporters []string
	for node := 1; node <= 3; node++ {
		const target = "{targets: [%q], labels: {instance: node%d}}"
		agents = append(agents, fmt.Sprintf(target, serveGPUNode(t, node), node))
		exporters = append(exporters, fmt.Sprintf(target, serveDCGM(t, node), node))
	}
	config := file(t, `
global: {scrape_interval: 1s}
scrape_configs:
  - {job_name: otelrdma, static_configs: [%[1]s]}
  - {job_name: second-collector, static_configs: [%[1]s]}
  - job_name: dcgm
    static_configs: [%s]
    %s
`, strings.Join(agents, ", "), strings.Join(exporters, ", "), strings.ReplaceAll(relabelling[0], "\n", "\n    "))
	if output, err := exec.Command(filepath.Join(os.Getenv("PROMETHEUS_BIN"), "promtool"), "check", "config", config).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p := startPrometheusWith(t, config)
	p.await("sum(up)", "9")
	p.await(`count(rdma_device_gpu_info{rdma_gpu_uuid!=""})`, "16")

	want := func(query, label string, want ...string) {
		t.Helper()
		var got []string
		for _, s := range p.query(query) {
			got = append(got, s.Metric["instance"]+" "+s.Metric[label]+" "+s.value())
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("%sgives %q, want %q", query, got, want)
		}
	}
	withUUIDs := []string{
		"node1 mlx5_0 10", "node1 mlx5_0 11", "node1 mlx5_1 12", "node1 mlx5_2 12",
		"node2 mlx5_0 20", "node2 mlx5_0 21", "node2 mlx5_1 22", "node2 mlx5_2 22",
	}
	want(queries[0], "rdma_device_name", withUUIDs...)
	want(queries[1], "pod", "node1 a 10", "node1 b 10", "node1 c 11")
	want(queries[2], "rdma_device_name", append(withUUIDs, "node3 mlx5_0 30", "node3 mlx5_0 31", "node3 mlx5_1 32", "node3 mlx5_2 32")...)
}
