//go:build lab

package lab

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/test/guest"
)

// exclusiveMode makes each RDMA device belong to one network namespace, until the test ends.
func exclusiveMode(t *testing.T) {
	// The kernel refuses while a namespace of an earlier test is still being torn down.
	guest.Until(t, "the mode is exclusive", func() bool { return exec.Command("rdma", "system", "set", "netns", "exclusive").Run() == nil })
	t.Cleanup(func() {
		guest.Until(t, "the mode is shared", func() bool { return exec.Command("rdma", "system", "set", "netns", "shared").Run() == nil })
	})
}

func TestDeviceMovesBetweenPods(t *testing.T) {
	port := guest.AddPorts(t, guest.InfiniBand, 2)[1]
	exclusiveMode(t)
	guest.Must(t, os.MkdirAll("/run/netns", 0o755))
	startPod := func(name, uid string) (stop func()) {
		pid, stop := spawn(t, systemdPod(uid), "unshare -n sh -c 'echo $$; exec cat'")
		guest.Must(t, os.Symlink("/proc/"+pid+"/ns/net", "/run/netns/"+name))
		return stop
	}
	stopOne := startPod("one", podOne)
	stopTwo := startPod("two", podTwo)

	port.Set("vport.received_ib_unicast.packets=1000 q1.out_of_buffer=50")
	p := podOf(t, "/deploy/kubernetes/daemonset-owners.yaml")
	a := startAgent(t, p.script(append(p.arguments, "--devices=mlx5_*")))
	a.fresh().Want(t, "port.packets mlx5_1 receive -> 1000")

	guest.Sh(t, "rdma dev set mlx5_1 netns one")
	a.fresh().Want(t, "port.packets mlx5_1 receive -> 0", "port.up mlx5_1 "+podOne+" -> 1")
	port.Set("vport.received_ib_unicast.packets=1200 q1.out_of_buffer=57")
	a.fresh().Want(t, "port.packets receive "+podOne+" -> 200", "mlx5.out_of_buffer "+podOne+" -> 7", "port.packets mlx5_0 receive -> 0")

	// Process ids wrap, so a process that enters the pod's namespace later can have a lower id than the pod's own process.
	// The device must still be attributed to the pod.
	guest.Sh(t, "echo 1 >/proc/sys/kernel/ns_last_pid")
	_, leave := spawn(t, "/sys/fs/cgroup/visitor", "nsenter -n/run/netns/one sh -c 'echo $$; exec cat'")
	a.fresh().Want(t, "port.packets receive "+podOne+" -> 200")
	leave()

	guest.Sh(t, "nsenter -n/run/netns/one rdma dev set mlx5_1 netns two")
	a.fresh().Want(t, "port.* "+podOne+" -> none", "port.packets receive "+podTwo+" -> 0")
	port.Set("vport.received_ib_unicast.packets=1205")
	a.fresh().Want(t, "port.packets receive "+podTwo+" -> 5")

	points, messages := show(t, "lab.test confine 65534 - - /bin/otelrdma show --owners --devices 'mlx5_*'")
	if strings.Count(messages, "CAP_SYS_PTRACE") != 1 {
		t.Errorf("without privilege: %s", messages)
	} else {
		points.Want(t, "port.up -> 1")
	}

	// Both a PID namespace and the mount option hidepid hide the host's processes.
	for _, hide := range []string{
		"-p -f sh -ec 'mount -t proc proc /proc; exec",
		"sh -ec 'mount -t proc -o hidepid=invisible proc /proc; exec lab.test confine 65534 - -",
	} {
		if _, messages := show(t, "unshare -m "+hide+" /bin/otelrdma show --owners'"); strings.Count(messages, "does not show the host's processes") != 1 {
			t.Errorf("unshare %s: %s", hide, messages)
		}
	}

	// The device returns to the host's namespace only when nothing uses the pod's any more.
	stopOne()
	stopTwo()
	guest.Until(t, "the device is back", func() bool { return strings.Contains(guest.Sh(t, "rdma dev"), "mlx5_1") })
	a.fresh().Want(t, "port.* "+podTwo+" -> none", "port.packets mlx5_1 receive -> 1205")
}
