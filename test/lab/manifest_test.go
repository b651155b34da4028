//go:build lab

package lab

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

// sandbox is what a DaemonSet in deploy/ gives the agent.
type sandbox struct {
	uid          int
	capabilities []string
	unshare      string
	mounts       []string
	arguments    []string
}

func (s sandbox) script(flags string) string {
	return lines(`unshare -m %s sh -ec '%s; exec "$@"' - lab.test confine %d %s - /bin/otelrdma %s %s`,
		s.unshare, strings.Join(append(s.mounts, "true"), "; "), s.uid, cmp.Or(strings.Join(s.capabilities, ","), "-"), strings.Join(s.arguments, " "), flags)
}

func manifest(t *testing.T, name string) sandbox {
	content, err := os.ReadFile("/deploy/" + name)
	guest.Must(t, err)
	var daemonSet struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	guest.Must(t, yaml.Unmarshal(content, &daemonSet))
	return daemonSet.Spec.Template.Spec.sandbox()
}

type podSpec struct {
	HostNetwork bool `yaml:"hostNetwork"`
	HostPID     bool `yaml:"hostPID"`
	Containers  []struct {
		Args            []string
		SecurityContext struct {
			RunAsUser    int `yaml:"runAsUser"`
			Capabilities struct{ Add []string }
		} `yaml:"securityContext"`
		VolumeMounts []struct {
			Name      string
			MountPath string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
	}
	Volumes []struct {
		Name     string
		HostPath struct{ Path string } `yaml:"hostPath"`
	}
}

func (p podSpec) sandbox() sandbox {
	container := p.Containers[0]
	s := sandbox{uid: container.SecurityContext.RunAsUser, capabilities: container.SecurityContext.Capabilities.Add, arguments: container.Args}
	if !p.HostNetwork {
		s.unshare += " -n"
	}
	if !p.HostPID {
		s.unshare += " -p -f"
	}
	for _, mount := range container.VolumeMounts {
		for _, volume := range p.Volumes {
			if volume.Name == mount.Name {
				s.mounts = append(s.mounts, lines("mkdir -p %[1]s %[2]s; mount --rbind %[1]s %[2]s; mount -o remount,bind,ro %[2]s", volume.HostPath.Path, mount.MountPath))
			}
		}
	}
	// A container has its own /sys and /proc, and none of the host's other mounts.
	s.mounts = append(s.mounts, "umount -l /sys", "mount -t sysfs -o ro sysfs /sys", "mount -t proc proc /proc", "umount /mnt/a 2>/dev/null || true")
	return s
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
	spawn(t, systemdPod(podOne), "lab.test hold trainer rxe0 3 4096")
}

// A path's first heartbeat, and a connection that keeps trying, come when they will.
const (
	unsteady = "rdma.rtrs.heartbeat.*,rdma.rds.connection.status"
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

func TestManifestsGetWhatRootGets(t *testing.T) {
	everything(t)
	for name, lacks := range map[string]string{
		"kubernetes/daemonset.yaml":        "rdma.nfs.client.", // only root may read the host's mountstats
		"kubernetes/daemonset-owners.yaml": "nothing",
	} {
		t.Run(name, func(t *testing.T) {
			s := manifest(t, name)
			s.arguments[0] = "show"
			s.arguments = slices.DeleteFunc(s.arguments, func(argument string) bool { return strings.HasPrefix(argument, "--listen") })
			confined, messages := show(t, s.script(steady))
			root, _ := show(t, "otelrdma "+strings.Join(s.arguments, " ")+steady+" --root /")
			wantWhatRootGets(t, root, confined, messages, lacks)
		})
	}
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
	a := startAgent(t, "OTEL_METRIC_EXPORT_INTERVAL=3600000 "+manifest(t, "kubernetes/daemonset-owners.yaml").script(""))
	testkit.ExportAt(t, a.Sink, 0) // The first export does read the device.
	guest.WaitUntilQuiet(port)
	guest.Sh(t, "for try in $(seq 100); do wget -qO- http://127.0.0.1:9464/healthz && exit; sleep 0.2; done; false")
	if commands := port.Commands(); commands.Total() != 0 {
		t.Errorf("firmware commands: %v", commands)
	}
	a.stop().Want(t, "port.up mlx5_0 -> 1")
}
