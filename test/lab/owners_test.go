//go:build lab

package lab

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// hold is a helper program that owns RDMA objects. Its arguments are NAME DEVICE QUEUE-PAIRS REGION-BYTES. It prints a
// line once it has made the objects, and exits when its standard input is closed.
func hold(arguments []string) error {
	if err := os.WriteFile("/proc/self/comm", []byte(arguments[0]), 0); err != nil {
		return err
	}
	// As in most programs, the objects are made by a thread with a name of its own.
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		_ = os.WriteFile("/proc/thread-self/comm", []byte("worker"), 0)
		done <- holdObjects(arguments)
	}()
	return <-done
}

// The main goroutine keeps the main thread. Otherwise hold's second goroutine could run there, and rename the whole process.
func init() { runtime.LockOSThread() }

func holdObjects(arguments []string) error {
	pairs, _ := strconv.Atoi(arguments[2])
	size, _ := strconv.Atoi(arguments[3])
	verbs := guest.OpenVerbs(arguments[1])
	var last uint32
	for range pairs {
		last = verbs.QueuePair()
	}
	if size > 0 {
		verbs.Region(size)
	}
	if verbs.Err != nil {
		return verbs.Err
	}
	fmt.Println(last)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// spawn runs a script in a cgroup until stop is called or the test ends. It waits for the first line of output, and returns it.
func spawn(t testing.TB, cgroup, script string) (first string, stop func()) {
	command := exec.Command("/bin/sh", "-ec", lines("mkdir -p %[1]s; echo $$ >%[1]s/cgroup.procs; exec %s", cgroup, script))
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	guest.Must(t, err)
	output, err := command.StdoutPipe()
	guest.Must(t, err)
	guest.Must(t, command.Start())
	stop = sync.OnceFunc(func() {
		_ = input.Close()
		_ = command.Wait()
	})
	t.Cleanup(stop)
	first, err = bufio.NewReader(output).ReadString('\n')
	guest.Must(t, err)
	return strings.TrimSpace(first), stop
}

const (
	podOne = "11111111-2222-3333-4444-555555555555"
	podTwo = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
)

var containerID = strings.Repeat("0123456789abcdef", 4)

// systemdPod returns the cgroup that Kubernetes, with its systemd driver, would give a container of this pod.
func systemdPod(uid string) string {
	return "/sys/fs/cgroup/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + containerID + ".scope"
}

// addKubeletsLogs makes what the kubelet would for the container of podOne, in directories that only root may list.
func addKubeletsLogs(t *testing.T) {
	guest.Sh(t, `mkdir -p /var/log/containers /var/log/pods/ml_llm-0_%[1]s/pytorch
		chmod 750 /var/log/containers /var/log/pods
		ln -s /var/log/pods/ml_llm-0_%[1]s/pytorch/0.log /var/log/containers/llm-0_ml_pytorch-%[2]s.log`, podOne, containerID)
	guest.Undo(t, "rm -rf /var/log/containers /var/log/pods")
}

func TestOwnersHaveTheNamesOfTheirPods(t *testing.T) {
	const (
		configHash = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
		trainer    = "owner.resource.count qp trainer k8s.namespace.name=ml k8s.pod.name=llm-0 k8s.container.name=pytorch -> 3"
	)
	guest.SoftRoCE(t)
	addKubeletsLogs(t)
	spawn(t, systemdPod(podOne), "lab.test hold trainer rxe0 3 0")
	l := startLibrary(t, instrument.WithDevices("rxe0"), instrument.WithOwners())
	l.want(trainer)

	_, messages := show(t, "lab.test confine 65534 - - /bin/otelrdma show --owners --devices rxe0")
	if strings.Count(messages, "\n") != 1 || !strings.Contains(messages, "/var/log/containers: permission denied") {
		t.Errorf("want one message that names the directory, got:\n%s", messages)
	}

	// A static pod starts, and has no link yet. The first pod's logs are removed while it runs.
	guest.Sh(t, "rm -r /var/log/containers/* /var/log/pods/*; mkdir /var/log/pods/kube-system_opensm-lab_%s", configHash)
	spawn(t, "/sys/fs/cgroup/kubepods/pod"+configHash+"/"+strings.Repeat("f", 64), "lab.test hold opensm rxe0 1 0")
	l.until("owner.resource.count qp opensm k8s.namespace.name=kube-system k8s.pod.name=opensm-lab", 1)
	l.want(trainer)
	l.log.Want(t)
}

func TestOwners(t *testing.T) {
	guest.SoftRoCE(t)
	guest.Sh(t, "mkdir -p /v1; mount -t cgroup -o none,name=v1 v1 /v1")
	guest.Undo(t, "umount /v1")
	spawn(t, systemdPod(podOne), "lab.test hold trainer rxe0 3 1048576")
	_, stop := spawn(t, systemdPod(podOne), "lab.test hold trainer rxe0 2 4096")
	spawn(t, "/v1/kubepods/burstable/pod"+podTwo+"/"+containerID, "lab.test hold loader rxe0 1 8192")
	spawn(t, "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_4242/step_0/user/task_0", "lab.test hold solver rxe0 4 0")
	want := lines(`
		owner.resource.count rxe0 number=1 qp trainer %[1]s %[3]s -> 5
		owner.resource.count cq trainer -> 2
		owner.resource.count mr trainer -> 2
		owner.memory.usage trainer %[1]s -> 1052672
		owner.resource.count qp loader %[2]s %[3]s -> 1
		owner.resource.count qp solver job.id=4242 -> 4
		sum owner.resource.count rxe0 qp -> %[4]s`, podOne, podTwo, containerID, guest.Sh(t, "rdma resource show qp | grep -c rxe0"))

	l := startLibrary(t, instrument.WithOwners())
	l.want(want)
	// In a private cgroup namespace, the cgroup paths of other processes begin with "/..".
	points, _ := show(t, "mkdir -p /sys/fs/cgroup/agent; echo $$ >/sys/fs/cgroup/agent/cgroup.procs; LAB_CGROUP_NAMESPACE=1 lab.test confine 65534 - - /bin/otelrdma show --owners")
	points.Want(t, want)
	points, messages := show(t, "unshare -m -p -f sh -ec 'mount -t proc proc /proc; exec otelrdma show --owners'")
	points.Want(t, "owner.* trainer -> none")
	if strings.Count(messages, "hostPID") != 1 {
		t.Errorf("in a PID namespace of its own: %s", messages)
	}
	stop()
	l.want("owner.resource.count qp trainer -> 3", "owner.memory.usage trainer -> 1048576")
	l.log.Want(t)
}

// openVerbs opens a device in the test's own process, whose name is lab.test, until the test ends.
func openVerbs(t *testing.T, device string) *guest.Verbs {
	t.Helper()
	verbs := guest.OpenVerbs(device)
	guest.Must(t, verbs.Err)
	t.Cleanup(verbs.Close)
	return verbs
}

// statesByRDMATool returns expectations of how many queue pairs a device has in each state, as iproute2 lists them.
func statesByRDMATool(t *testing.T, device string) string {
	t.Helper()
	listing := guest.Sh(t, "rdma resource show qp | grep 'link %s/'", device)
	var want []string
	for _, state := range []string{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"} {
		value := "none"
		if count := strings.Count(listing, " state "+state+" "); count > 0 {
			value = strconv.Itoa(count)
		}
		want = append(want, fmt.Sprintf("sum owner.queue_pairs %s %s -> %s", device, strings.ToLower(state), value))
	}
	return strings.Join(want, "\n")
}

func TestQueuePairWhoseConnectionFails(t *testing.T) {
	guest.SoftRoCE(t)
	spawn(t, systemdPod(podOne), "lab.test hold trainer rxe0 3 0")
	verbs := openVerbs(t, "rxe0")
	send := verbs.ConnectToNobody()
	verbs.ConnectToNobody()
	guest.Must(t, verbs.Err)
	l := startLibrary(t, instrument.WithDevices("rxe0"), instrument.WithOwners())
	l.until("owner.queue_pairs lab.test rts", 2)
	l.want(statesByRDMATool(t, "rxe0"), "owner.queue_pairs lab.test err -> none", "owner.queue_pairs trainer init "+podOne+" -> 3")

	send()
	guest.Must(t, verbs.Err)
	l.until("owner.queue_pairs lab.test err", 1)
	l.want(statesByRDMATool(t, "rxe0"), "owner.queue_pairs lab.test rts number=1 -> 1", "owner.resource.count lab.test qp -> 2")
	l.log.Want(t)
}

func TestQueuePairStatesOfMLX5(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	verbs := openVerbs(t, "mlx5_0")
	verbs.QueuePair()
	verbs.QueuePair()
	verbs.QueuePairInError()
	verbs.Region(4096)
	guest.Must(t, verbs.Err)
	points, _ := show(t, "otelrdma show --devices mlx5_0 --owners")
	points.Want(t, statesByRDMATool(t, "mlx5_0"), "owner.queue_pairs lab.test init -> 2", "owner.queue_pairs lab.test err -> 1")

	// The kernel ends its list at the first queue pair that the firmware refuses to describe.
	port.Fail(guest.QueryQP)
	points, messages := show(t, "otelrdma show --devices mlx5_0 --owners")
	points.Want(t, "owner.queue_pairs -> none", "owner.resource.count qp -> none",
		"owner.resource.count lab.test cq -> 1", "owner.memory.usage lab.test -> 4096", "reader.errors mlx5_0 -> 1")
	if !strings.Contains(messages, "queue pairs of mlx5_0") {
		t.Errorf("the messages do not name the cause: %s", messages)
	}
	port.Release()
}

// newestCounterSet returns the block of the model that holds the counter set with the highest number.
func newestCounterSet(t *testing.T) string {
	t.Helper()
	return "q" + guest.Sh(t, "rdma statistic qp show | sed -n 's/.* cntn \\([0-9]*\\) .*/\\1/p' | sort -n | tail -n 1")
}

func TestCounterSets(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	guest.Sh(t, "rdma statistic qp set link mlx5_0/1 auto type,pid on")
	port.Set("q1.out_of_buffer=100 congestion.np_cnp_sent=5")
	_, stop := spawn(t, systemdPod(podOne), "lab.test hold trainer mlx5_0 2 0")
	port.Set("%[1]s.out_of_buffer=7 %[1]s.packet_seq_err=1", newestCounterSet(t))
	spawn(t, systemdPod(podTwo), "lab.test hold loader mlx5_0 1 4096")
	port.Set("%[1]s.out_of_buffer=20 %[1]s.packet_seq_err=2", newestCounterSet(t))
	port.HoldQP()
	port.Set("%[1]s.out_of_buffer=3000 %[1]s.packet_seq_err=4", newestCounterSet(t))

	// The kernel adds the counter sets' values to the port's own counters, and keeps them in that sum after a set has gone.
	const ofPort = "mlx5.out_of_buffer -> 3127\nmlx5.packet_seq_err -> 7\nreader.errors -> none"
	a := startAgent(t, "otelrdma run --devices mlx5_0 --owners")
	a.next().Want(t, ofPort, lines(`
		owner.hw_counter out_of_buffer trainer rc %s -> 7
		owner.hw_counter packet_seq_err trainer -> 1
		owner.hw_counter out_of_buffer loader rc %s -> 20
		owner.hw_counter packet_seq_err loader -> 2
		owner.hw_counter out_of_buffer ibv_rc_pingpong -> 3000
		owner.hw_counter packet_seq_err ibv_rc_pingpong -> 4
		owner.hw_counter np_cnp_sent -> none
		owner.memory.usage loader -> 4096`, podOne, podTwo))
	stop()
	a.fresh().Want(t, ofPort, "owner.* trainer -> none", "owner.hw_counter out_of_buffer loader -> 20")
}

func TestManyQueuePairsDelayNothing(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	spawn(t, systemdPod(podOne), "lab.test hold trainer mlx5_0 2000 0")
	port.Delay(guest.QueryQP, 20*time.Millisecond) // The kernel asks about each one as it lists them, which then takes 40 s.
	l := startLibrary(t, onlyMLX5, instrument.WithOwners(), instrument.WithReadTimeout(2*time.Second))
	for round := 1; round <= 3; round++ {
		port.Set("ib.symbol_error_counter=%d", round)
		l.want(lines("port.symbol_error -> %d", round), "owner.* -> none", "reader.up mlx5_0 -> 1")
	}
	port.Release()
	l.until("owner.resource.count qp trainer", 2000)
	l.log.Want(t)
}
