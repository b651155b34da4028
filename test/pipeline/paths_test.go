//go:build pipeline

package pipeline

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/process"
)

// route is one of the shipped ways from the agents to Prometheus, with all of its programs running.
type route struct {
	prometheus
	// agents are by the name of their host.
	agents map[string]*process.Process
}

// fleet has the arguments of each host's agent.
type fleet map[string][]string

const routingAttributes = "OTEL_RESOURCE_ATTRIBUTES=cluster=example,team=training"

// shipped copies a file of deploy/ with the test's addresses and short intervals. Each text to be replaced must be in it.
func shipped(t *testing.T, name string, replacements map[string]string) string {
	content := read(t, "deploy/"+name)
	for old, replacement := range replacements {
		if !strings.Contains(content, old) {
			t.Fatalf("%s lacks %q", name, old)
		}
		content = strings.ReplaceAll(content, old, replacement)
	}
	path := file(t, "%s", strings.ReplaceAll(content, "_interval: 30s", "_interval: 1s"))
	testkit.Must(t, os.Symlink(testkit.Repository("deploy/prometheus/rules.yaml"), filepath.Join(filepath.Dir(path), "rules.yaml")))
	return path
}

func startPushing(t *testing.T, hosts fleet, endpoint string) map[string]*process.Process {
	agents := map[string]*process.Process{}
	for name, arguments := range hosts {
		variables := []string{otlp + "ENDPOINT=" + endpoint, routingAttributes, "OTEL_METRIC_EXPORT_INTERVAL=1000"}
		agents[name] = start(t, variables, agentBinary, slices.Concat([]string{"run", "--node-name", name}, arguments)...)
	}
	return agents
}

// byScrape gives each host a loopback address of its own, since the shipped file makes "instance" from that.
func byScrape(t *testing.T, hosts fleet) route {
	agents := map[string]*process.Process{}
	var targets []string
	for name, arguments := range hosts {
		address := net.JoinHostPort(name, testkit.FreePort(t))
		agents[name] = start(t, nil, agentBinary, slices.Concat([]string{"run", "--listen", address}, arguments)...)
		targets = append(targets, fmt.Sprintf("%q", address))
	}
	config := shipped(t, "prometheus/scrape.yaml", map[string]string{
		`"localhost:9464"`:   strings.Join(targets, ", "),
		"{cluster: example}": "{cluster: example, team: training}",
	})
	return route{startPrometheusWith(t, config), agents}
}

func byCollector(t *testing.T, hosts fleet) route {
	const listenHost = "${env:LISTEN_HOST:-localhost}"
	grpc, metrics := freeAddress(t), freeAddress(t)
	start(t, nil, collectorBinary, ownTelemetryOff, "--config="+shipped(t, "collector/prometheus.yaml", map[string]string{
		listenHost + ":4317": grpc,
		listenHost + ":4318": freeAddress(t),
		listenHost + ":9464": metrics,
	}))
	untilListening(t, grpc)
	config := shipped(t, "prometheus/collector.yaml", map[string]string{"localhost:9464": metrics})
	return route{startPrometheusWith(t, config), startPushing(t, hosts, "http://"+grpc)}
}

func byOTLP(t *testing.T, hosts fleet) route {
	p := prometheus{t, freeAddress(t)}
	start(t, nil, os.Getenv("PROMETHEUS3"), "--config.file="+shipped(t, "prometheus/otlp.yaml", nil), "--web.enable-otlp-receiver",
		"--web.listen-address="+p.address, "--storage.tsdb.path="+t.TempDir())
	p.await("vector(1)", "1")
	return route{p, startPushing(t, hosts, "http://"+p.address+"/api/v1/otlp")}
}

// The hosts are named by addresses, so that "instance" is the same on every route.
const (
	faultyHost  = "127.0.0.1"
	healthyHost = "127.0.0.2"
	demoHost    = "127.0.0.3"
)

func threePorts() *testkit.Kernel {
	k := testkit.NewKernel()
	for i := range 3 {
		device := fmt.Sprint("mlx5_", i)
		k.AddMLX5(device)
		k.Put(testkit.DeviceDir(device), fmt.Sprintf("device/uevent PCI_SLOT_NAME=0000:0%d:00.0", i+1))
		k.Put(testkit.PortDir(device), "counters/local_link_integrity_errors 1")
	}
	return k
}

func setFile(t *testing.T, root, name, content string) {
	testkit.Must(t, os.WriteFile(root+"/new", []byte(content), 0o600))
	testkit.Must(t, os.Rename(root+"/new", filepath.Join(root, name)))
}

// answer returns the series of a query without their values, in order.
func (p prometheus) answer(query string) (series []string) {
	for _, s := range p.query(query) {
		var labels []string
		for _, name := range slices.Sorted(maps.Keys(s.Metric)) {
			labels = append(labels, name+"="+s.Metric[name])
		}
		series = append(series, strings.Join(labels, " "))
	}
	slices.Sort(series)
	return series
}

func (p prometheus) awaitAnswer(query string, want ...string) {
	p.t.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			p.t.Logf("-want +got:\n%s", cmp.Diff(want, got))
		}
	}()
	until(p.t, query, func() bool {
		got = p.answer(query)
		return slices.Equal(got, want)
	})
}

// TestPaths has the same three hosts report by every route at once. Most alerts wait for minutes before they fire,
// which package alerts tests on a fake clock. Here it is enough that they are pending.
func TestPaths(t *testing.T) {
	faulty := threePorts()
	faulty.Put(testkit.PortDir("mlx5_2"), "state 1: DOWN")
	root := faulty.Tree(t, nil)
	hosts := fleet{
		faultyHost:  {"--root", root},
		healthyHost: {"--root", threePorts().Tree(t, nil)},
		// This is the first alert of docs/alerts.md.
		demoHost: {"--demo", "--expected-speed", "400G"},
	}
	routes := map[string]route{"scrape": byScrape(t, hosts), "collector": byCollector(t, hosts), "otlp": byOTLP(t, hosts)}
	forEachRoute := func(name string, test func(*testing.T, route)) {
		for way, r := range routes {
			t.Run(name+"/"+way, func(t *testing.T) {
				r.t = t
				test(t, r)
			})
		}
	}

	forEachRoute("reports", func(_ *testing.T, r route) {
		r.await("count(count by (instance) (count_over_time(rdma_port_up[1m]) > 2))", "3")
	})
	setFile(t, root, testkit.PortDir("mlx5_0")+"/counters/local_link_integrity_errors", "3")
	forEachRoute("alerts", func(_ *testing.T, r route) {
		const alert = "__name__=ALERTS alertname=%s alertstate=%s cluster=example instance=%s rdma_area=link rdma_device_name=%s rdma_port_number=1 severity=critical team=training"
		r.awaitAnswer(fmt.Sprintf(`ALERTS{instance!=%q} or ALERTS{rdma_device_name="mlx5_0"}`, demoHost),
			fmt.Sprintf(alert, "RDMALinkIntegrity", "firing", faultyHost, "mlx5_0"),
			fmt.Sprintf(alert, "RDMAPortDown", "pending", faultyHost, "mlx5_2"),
			fmt.Sprintf(alert, "RDMAPortSlow", "pending", demoHost, "mlx5_0"))
	})
	forEachRoute("names", func(t *testing.T, r route) { wantSameSeriesAsScrape(t, r, routes["scrape"]) })
	forEachRoute("dashboard", func(t *testing.T, r route) { wantDashboard(t, r, routes["scrape"]) })

	// A finding that has ended, and a host that has stopped, must not pass for fresh where Prometheus repeats their series.
	setFile(t, root, testkit.PortDir("mlx5_2")+"/state", "4: ACTIVE")
	for _, r := range routes {
		r.agents[healthyHost].Stop()
	}
	forEachRoute("ends", func(_ *testing.T, r route) {
		r.awaitAnswer("group by (instance) (rdma:check_failing)", "instance="+demoHost)
		r.awaitAnswer("group by (instance) (time() - max_over_time(rdma:host_last_report[1h]) > 6)", "instance="+healthyHost)
	})
}

// wantSameSeriesAsScrape compares every metric that the rules or the dashboard name. Each route has a translation of
// names of its own, and package alerts sees only the scrape's.
func wantSameSeriesAsScrape(t *testing.T, r, scrape route) {
	names := regexp.MustCompile(`rdma_\w+`).FindAllString(read(t, "deploy/prometheus/rules.yaml")+read(t, "deploy/grafana/dashboard.json"), -1)
	slices.Sort(names)
	query := fmt.Sprintf(`group without (job, le, otel_scope_name, otel_scope_schema_url, otel_scope_version) (
		label_replace({__name__=~"rdma_rds_.*|%s", instance=%q}, "metric", "$1", "__name__", "(.*)"))`, strings.Join(slices.Compact(names), "|"), demoHost)
	var want []string
	// After a scrape that timed out, there are no series until the next.
	until(t, "at least 200 scraped series", func() bool {
		want = scrape.answer(query)
		return len(want) >= 200
	})
	r.awaitAnswer(query, want...)
}

// wantDashboard checks the first screen, and then that every query shows the same series as at the end of a scrape.
// The dashboard's own test has the values.
func wantDashboard(t *testing.T, r, scrape route) {
	const faultyPort = "cluster=example instance=" + faultyHost + " rdma_device_name=%s rdma_port_number=1"
	firstScreen := dashboardQueries(t, nil)
	r.await(firstScreen["Hosts reporting/A"], "3")
	r.await(firstScreen["Ports slow/A"], "1")
	onlyPorts := func(panel string) string {
		return fmt.Sprintf("group by (cluster, instance, rdma_device_name, rdma_port_number) (%s)", dashboardQueries(t, map[string]string{"instance": faultyHost})[panel])
	}
	r.awaitAnswer(onlyPorts("Down ports/A"), fmt.Sprintf(faultyPort, "mlx5_2"))
	r.awaitAnswer(onlyPorts("Worst by errors/A"), fmt.Sprintf(faultyPort, "mlx5_0"))

	queries := dashboardQueries(t, map[string]string{"instance": demoHost, "__range": "1m", "__rate_interval": "12s"})
	answered := 0
	for name, query := range queries {
		var got []string
		until(t, name+" to be as scraped", func() bool {
			got = r.answer(query)
			return slices.Equal(got, scrape.answer(query))
		})
		answered += min(len(got), 1)
	}
	// The others are about faults, GPUs and switches, which the demo does not have.
	if 2*answered < len(queries) {
		t.Errorf("only %d of %d queries have an answer", answered, len(queries))
	}
}
