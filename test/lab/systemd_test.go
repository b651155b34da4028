//go:build lab

package lab

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
	"github.com/otelrdma/otelrdma/test/guest"
)

// systemd is Debian's systemd, run as the first process of a PID namespace. It has the units of deploy/ and three empty targets.
type systemd struct {
	*sink.Sink
	t *testing.T
	// enter runs the command that follows it beside systemd.
	enter string
}

const serviceLog = "/tmp/otelrdma.log"

func startSystemd(t *testing.T) *systemd {
	guest.Sh(t, `mkdir -p /etc/systemd/system/otelrdma.service.d /etc/default /usr/bin /usr/libexec/otelrdma /var/tmp /sys/fs/cgroup/init
		ln -sf /bin/otelrdma /usr/bin/
		cp /deploy/systemd/enable-optional-counters /usr/libexec/otelrdma/
		cd /etc/systemd/system
		cp /deploy/systemd/*.service .
		for target in default basic sysinit; do echo '[Unit]' >$target.target; done
		printf '[Service]\nStandardOutput=truncate:%s\n' >otelrdma.service.d/log.conf`, serviceLog)
	guest.Undo(t, "rm -r /etc/systemd")
	first := exec.Command("/bin/sh", "-ec", `echo 0 >/sys/fs/cgroup/init/cgroup.procs
		mount --make-rprivate /; mount -t proc proc /proc; mount -t tmpfs run /run
		container=lab exec /bin/systemd --system --log-target=console --log-color=no --log-level=warning --show-status=no`)
	first.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS, Setsid: true}
	guest.Must(t, first.Start())
	t.Cleanup(func() {
		_ = first.Process.Kill()
		_ = first.Wait()
	})
	s := &systemd{Sink: testkit.Receiver(t), t: t, enter: "nsenter -m -p -t " + strconv.Itoa(first.Process.Pid)}
	guest.Until(t, "systemd is up", func() bool {
		return exec.Command("/bin/sh", "-c", s.enter+" systemctl is-active default.target").Run() == nil
	})
	return s
}

// serve starts and stops the service, and returns its last export and what it said after its greeting.
func (s *systemd) serve(settings ...string) (testkit.Points, string) {
	s.t.Helper()
	settings = append(settings, "OTEL_EXPORTER_OTLP_ENDPOINT="+s.URL, "OTEL_METRIC_EXPORT_INTERVAL=5000",
		"OTELRDMA_READ_TIMEOUT=20s", "OTELRDMA_WITHOUT_METRICS="+unsteady)
	guest.Must(s.t, os.WriteFile("/etc/default/otelrdma", []byte(strings.Join(settings, "\n")), 0o640))
	before := len(s.Exports())
	guest.Sh(s.t, "rm -f %s; %[2]s systemctl daemon-reload; %[2]s systemctl start otelrdma", serviceLog, s.enter)
	guest.Until(s.t, "the service has exported", func() bool { return len(s.Exports()) > before })
	if result := guest.Sh(s.t, "%[1]s systemctl stop otelrdma; %[1]s systemctl show -P Result otelrdma", s.enter); result != "success" {
		s.t.Errorf("the service ended with %s", result)
	}
	exports := s.Exports()[before:]
	if len(exports) == 0 {
		s.t.Fatal("nothing was exported")
	}
	return exports[len(exports)-1].Points, guest.Sh(s.t, "sed '/ exports to /d' %s", serviceLog)
}

func TestUnitsUnderSystemd(t *testing.T) {
	everything(t)
	s := startSystemd(t)
	spawn(t, systemdPod(podTwo), s.enter+" lab.test hold loader rxe0 2 4096")
	asRoot := func(flags string) testkit.Points {
		points, _ := show(t, s.enter+" otelrdma show "+flags+steady)
		return points
	}

	guest.Sh(t, "%s systemctl start otelrdma-optional-counters", s.enter)
	points, messages := s.serve()
	wantWhatRootGets(t, asRoot(""), points, messages, "nothing")
	points.Want(t, "port.counter.enabled mlx5_1 cc_rx_ce_pkts -> 1")

	if age := points.One(t, "reader.age port mlx5_0"); age.Float == 0 {
		t.Error("the last export read everything again, so the unit has set no slow interval")
	}

	// What the sandbox forbids must not end the process.
	points, messages = s.serve("OTELRDMA_EBPF=true", "OTELRDMA_PER_CPU=true")
	points.Want(t, "mlx5.out_of_buffer mlx5_1 -> 6")
	if !strings.Contains(messages, "CAP_SYS_ADMIN") {
		t.Errorf("without the drop-in it said:\n%s", messages)
	}

	guest.Sh(t, "cp /deploy/systemd/privileged.conf /etc/systemd/system/otelrdma.service.d/")
	points, messages = s.serve()
	wantWhatRootGets(t, asRoot("--ebpf --owners"), points, messages, "nothing")
	points.Want(t, "owner.resource.count qp loader "+podTwo+" -> 2", "nfs.server.completions read error -> 0")
}

func TestDropInReachesADeviceInAPod(t *testing.T) {
	guest.AddPort(t, guest.InfiniBand)
	exclusiveMode(t)
	s := startSystemd(t)
	spawn(t, systemdPod(podOne), s.enter+" unshare -n sh -c 'mkdir /run/netns; ln -s /proc/$$/ns/net /run/netns/pod; echo; exec cat'")
	guest.Sh(t, "%s rdma dev set mlx5_0 netns pod; cp /deploy/systemd/privileged.conf /etc/systemd/system/otelrdma.service.d/", s.enter)
	points, messages := s.serve("OTELRDMA_EBPF=false")
	points.Want(t, "port.up mlx5_0 "+podOne+" -> 1", "port.packets receive "+podOne+" -> 0")
	if messages != "" {
		t.Error(messages)
	}
}

func TestDropInsForNeighborsAndOptics(t *testing.T) {
	guest.AddPort(t, guest.RoCE).PlugModule(transceivertest.Healthy(transceivertest.SFF8636).Memory())
	standIn := guest.LoadStandIn(t, 0)
	guest.LoadModules(t, "ib_umad")
	guest.Undo(t, "rmmod ib_umad")
	standIn.AddWithCable("cabled0")
	standIn.SetSwitch(0, 0x0c42a103000a00ff, 23, "leaf1")
	s := startSystemd(t)

	// The guest has no udev, so the test does what the rule says.
	rule := regexp.MustCompile(`KERNEL=="(.+)", GROUP="(.+)", MODE="(.+)"`).FindStringSubmatch(guest.ReadFile(t, "/deploy/systemd/70-otelrdma-umad.rules"))
	guest.Sh(t, "echo %[2]s:x:900: >/etc/group; chgrp %[2]s /dev/infiniband/%[1]s; chmod %[3]s /dev/infiniband/%[1]s", rule[1], rule[2], rule[3])
	guest.Undo(t, "rm /etc/group")
	guest.Sh(t, "cd /deploy/systemd; cp optics.conf neighbors-*.conf /etc/systemd/system/otelrdma.service.d/")

	// A socket for LLDP that could not be opened on the RoCE port would leave a message.
	points, messages := s.serve("OTELRDMA_DEVICES=mlx5_0,cabled0", "OTELRDMA_METRICS=rdma.port.neighbor.info,rdma.port.module.*")
	points.Want(t, "port.neighbor.info cabled0 leaf1 -> 1", "port.module.temperature mlx5_0 -> 41.5")
	if messages != "" {
		t.Error(messages)
	}
}
