//go:build lab

package lab

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
	"github.com/otelrdma/otelrdma/test/guest"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
)

// nodeAddress is one of the guest's own, and not the one that an agent listens on if it is not scraped.
const nodeAddress = "127.0.0.7"

// agentPod is what a DaemonSet gives the agent.
type agentPod struct {
	manifest.Pod
	arguments, variables []string
}

// podOfChart returns the pod that Helm has made from a file of test/lab/chart. "make lab" puts those beside the programs.
func podOfChart(t *testing.T, values string) agentPod { return podOf(t, "/bin/chart-"+values) }

func podOf(t *testing.T, path string) agentPod {
	p := agentPod{Pod: manifest.Only(t, manifest.Parse(t, []byte(guest.ReadFile(t, path))), "DaemonSet").Pod(t)}
	p.arguments, p.variables = p.Command(t, "gpu-07", nodeAddress)
	return p
}

// script runs the agent with the pod's settings, namespaces, mounts, user and capabilities, as a container runtime would.
func (p agentPod) script(arguments []string) string {
	unshare := "unshare -m"
	if !p.HostNetwork {
		unshare += " -n"
	}
	if !p.HostPID {
		unshare += " -p -f"
	}
	var mounts []string
	for path, volume := range p.Mounts() {
		mounts = append(mounts, lines("mkdir -p %[1]s %[2]s; mount --rbind %[1]s %[2]s; mount -o remount,bind,ro %[2]s", volume.HostPath.Path, path))
	}
	// A container has its own /sys and /proc, and none of the host's other mounts and files.
	mounts = append(mounts, "umount -l /sys", "mount -t sysfs -o ro sysfs /sys", "mount -t proc proc /proc",
		"umount /mnt/a 2>/dev/null || true", "mkdir -p /var/log", "mount -t tmpfs empty /var/log")

	confine := ""
	if security := p.Containers[0].SecurityContext; !security.Privileged {
		confine = lines("lab.test confine %d %s -", security.RunAsUser, cmp.Or(strings.Join(security.Capabilities.Add, ","), "-"))
	}
	return lines(`env %s%s sh -ec '%s; exec "$@"' - %s /bin/otelrdma '%s'`,
		p.settings(), unshare, strings.Join(mounts, "; "), confine, strings.Join(arguments, "' '"))
}

// settings returns the pod's variables for otelrdma itself, to go before a command. Those of the exporter are left to the test.
func (p agentPod) settings() (assignments string) {
	for _, variable := range p.variables {
		if strings.HasPrefix(variable, "OTELRDMA_") {
			assignments += variable + " "
		}
	}
	return assignments
}

// start runs the pod with its own arguments and variables, and waits for its probe to succeed.
// stop returns what it said after its greeting.
func (p agentPod) start(t *testing.T, moreVariables ...string) (stop func() string) {
	command := exec.Command("/bin/sh", "-ec", "exec "+p.script(p.arguments))
	command.Env = slices.Concat([]string{"PATH=/bin", "OTELRDMA_READ_TIMEOUT=20s"}, p.variables, moreVariables)
	// unshare passes no signal on to its child, so both get it as a group.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var log bytes.Buffer
	command.Stderr = &log
	guest.Must(t, command.Start())
	stop = sync.OnceValue(func() string {
		guest.Must(t, syscall.Kill(-command.Process.Pid, syscall.SIGTERM))
		_ = command.Wait()
		return regexp.MustCompile(`(?m)^.* level=INFO .*\n`).ReplaceAllString(log.String(), "")
	})
	t.Cleanup(func() {
		if messages := stop(); t.Failed() {
			t.Log(messages)
		}
	})
	guest.Until(t, "the probe succeeds", func() bool { return p.get(p.Containers[0].LivenessProbe.HTTPGet.Path) != "" })
	return stop
}

// get returns a page from the address of the pod's probe, or "" if there is none.
func (p agentPod) get(path string) string {
	response, err := http.Get("http://" + p.Containers[0].LivenessProbe.HTTPGet.Address(nodeAddress) + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(page)
}

// firstExport runs a pod that exports, and wants it to have no complaint.
func (p agentPod) firstExport(t *testing.T) testkit.Points {
	receiver := testkit.Receiver(t)
	stop := p.start(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL)
	points := testkit.ExportAt(t, receiver, 0).Points
	if messages := stop(); messages != "" {
		t.Error(messages)
	}
	return points
}

// settled has the series of a collection, and the values of the mlx5 devices, which stand still. The others move on.
func settled(points testkit.Points) map[string]string {
	values := points.Values()
	for series := range values {
		if !strings.Contains(series, "=mlx5_") {
			values[series] = ""
		}
	}
	return values
}

// everything sets up a host with every family.
func everything(t *testing.T) {
	guest.AddPort(t, guest.InfiniBand)
	guest.AddPort(t, guest.RoCE).Set("vport.transmitted_ib_unicast.octets=20 q1.out_of_buffer=6 prio0.rx_pause=7")
	guest.NewRDS(t, guest.AddressA, guest.AddressB, 0).Exchange(5, 100)
	guest.RTRS(t, guest.AddressB)
	guest.NFS(t, "/mnt/a", "")
	addKubeletsLogs(t)
	spawn(t, systemdPod(podOne), "lab.test hold trainer rxe0 3 4096")
}

// A path's first heartbeat, and a connection that keeps trying with its messages, come when they will.
const (
	unsteady = "rdma.rtrs.heartbeat.*,rdma.rds.connection.status,rdma.port.cm.*"
	steady   = " --without-metrics '" + unsteady + "'"
)

func wantWhatRootGets(t *testing.T, root, confined testkit.Points, messages, lacks string) {
	t.Helper()
	for _, metric := range []string{"port.io", "mlx5.*", "port.pause.*", "rds.*", "rtrs.*", "nfs.server.*", "nfs.client.*"} {
		if len(root.Select(metric)) == 0 {
			t.Errorf("root has no %s, so that was not tested", metric)
		}
	}
	want := settled(root)
	maps.DeleteFunc(want, func(series, _ string) bool { return strings.HasPrefix(series, lacks) })
	if diff := gocmp.Diff(want, settled(confined)); diff != "" || messages != "" {
		t.Errorf("-root +confined:\n%s%s", diff, messages)
	}
}

// The files of deploy/kubernetes have the same pods as the chart, which test/kubernetes checks.
func TestChartGetsWhatRootGets(t *testing.T) {
	everything(t)
	const outOfBuffer = `rdma_mlx5_out_of_buffer_total{.*rdma_device_name="mlx5_1".*} 6`
	cases := []struct{ values, lacks, scraped string }{
		{"least.yaml", "rdma.nfs.client.", outOfBuffer}, // Only root may read the host's mountstats.
		{"owners.yaml", "nothing", `rdma_owner_resource_count{.*k8s_container_name="pytorch",k8s_namespace_name="ml",k8s_pod_name="llm-0",.*"qp".*} 3`},
	}
	for _, tc := range cases {
		t.Run(tc.values, func(t *testing.T) {
			p := podOfChart(t, tc.values)
			stop := p.start(t)
			// A collection waits for the owners only briefly, so they may be in the next one.
			scraped := regexp.MustCompile("(?m)^" + tc.scraped + "$")
			guest.Until(t, "a scrape has "+tc.scraped, func() bool { return scraped.MatchString(p.get("/metrics")) })
			if messages := stop(); messages != "" {
				t.Error(messages)
			}

			// This is what "kubectl exec" would run, which has the pod's variables and none of its flags.
			confined, messages := show(t, p.script([]string{"show"})+steady)
			root, _ := show(t, p.settings()+"otelrdma show"+steady+" --root /")
			wantWhatRootGets(t, root, confined, messages, tc.lacks)
		})
	}
}

func TestChartReadsOpticsAndListensForLLDP(t *testing.T) {
	guest.AddPort(t, guest.RoCE).PlugModule(transceivertest.Healthy(transceivertest.SFF8636).Memory())
	// A socket for LLDP that could not be opened would leave a message.
	podOfChart(t, "ethernet.yaml").firstExport(t).Want(t, "port.module.temperature mlx5_0 -> 41.5", "check.failing expected_ports -> 1")
}

func TestChartAsksTheSwitch(t *testing.T) {
	standIn := guest.LoadStandIn(t, 0)
	guest.LoadModules(t, "ib_umad")
	guest.Undo(t, "rmmod ib_umad")
	standIn.AddWithCable("cabled0")
	standIn.SetSwitch(0, 0x0c42a103000a00ff, 23, "leaf1")
	podOfChart(t, "infiniband.yaml").firstExport(t).Want(t, "port.neighbor.info cabled0 leaf1 -> 1")
}

func TestWithoutNetlinkSysfsServes(t *testing.T) {
	guest.AddPort(t, guest.InfiniBand).Set("q1.out_of_buffer=6 q1.rx_write_requests=7")
	points, messages := show(t, "lab.test confine 65534 - AF_INET /bin/otelrdma show --devices mlx5_0 --families port,mlx5")
	points.Want(t, "mlx5.out_of_buffer -> 6", "mlx5.rx_write_requests -> 7", "port.up -> 1", "device.resource.count -> none")
	if strings.Count(messages, "\n") != 1 || !strings.Contains(messages, "AF_NETLINK") {
		t.Errorf("want one message that names AF_NETLINK, got:\n%s", messages)
	}
}

func TestHealthzReadsNoDevice(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	p := podOf(t, "/deploy/kubernetes/daemonset-owners.yaml")
	a := startAgent(t, "OTEL_METRIC_EXPORT_INTERVAL=3600000 "+p.script(p.arguments))
	testkit.ExportAt(t, a.Sink, 0) // The first export does read the device.
	guest.WaitUntilQuiet(port)
	guest.Sh(t, "for try in $(seq 100); do wget -qO- http://127.0.0.1:9464/healthz && exit; sleep 0.2; done; false")
	if commands := port.Commands(); commands.Total() != 0 {
		t.Errorf("firmware commands: %v", commands)
	}
	a.stop().Want(t, "port.up mlx5_0 -> 1")
}
