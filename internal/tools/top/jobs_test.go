package top

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const (
	podUID       = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
	slurmCgroup  = "0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0"
	pbsCgroup    = "4:cpuset:/pbs_jobs.service/jobid/88.head"
	containerID  = "5ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec25ec2"
	podCgroup    = "0::/kubepods/pod" + podUID + "/" + containerID
	readyToSend  = 3
	inErrorState = 6
)

func withOwners(c *collect.Config) { c.Owners = true }

// ownedNode is a gpuNode that netlink knows. mlx5_0 has the index 1, and so on.
func ownedNode(cards int) *testkit.Kernel {
	k := gpuNode(cards)
	for i := range cards {
		k.AddNetlink(fmt.Sprint("mlx5_", i), uint32(i+1), "", "out_of_buffer 0")
		hold(k, i)
	}
	return k
}

func addProcess(k *testkit.Kernel, pid uint32, name, cgroup string) nldev.Owner {
	k.Sockets.Processes.Set(fmt.Sprint(pid), testkit.Value(host.Process{Name: name, Cgroups: cgroup}))
	return nldev.Owner{PID: pid}
}

func queuePairsOf(owner nldev.Owner, working, inError uint64) nldev.Holding {
	return nldev.Holding{Owner: owner, Type: "qp", Port: 1, Count: working + inError, States: nldev.StateCounts{readyToSend: working, inErrorState: inError}}
}

func memoryOf(owner nldev.Owner, bytes uint64) nldev.Holding {
	return nldev.Holding{Owner: owner, Type: "mr", Count: 1, Bytes: bytes}
}

// hold sets what is held of a card, besides the queue pair that the kernel has on any.
func hold(k *testkit.Kernel, card int, holdings ...nldev.Holding) {
	holdings = append(holdings, queuePairsOf(nldev.Owner{Module: "ib_core"}, 1, 0))
	k.Sockets.Ownership.Set(strconv.Itoa(card+1), testkit.Value(nldev.Ownership{Holdings: holdings}))
}

// send makes a card send so many gigabits after those of AddMLX5. The counter is in words of 32 bits.
func send(k *testkit.Kernel, device string, gigabits int) {
	k.Put(testkit.PortDir(device), fmt.Sprint("counters/port_xmit_data ", 1000+gigabits*1e9/32))
}

func TestViewByJob(t *testing.T) {
	k := ownedNode(4)
	rank0 := addProcess(k, 10, "python3", slurmCgroup)
	rank1 := addProcess(k, 11, "python3", slurmCgroup)
	solver := addProcess(k, 20, "solver", pbsCgroup)
	server := addProcess(k, 30, "vllm", podCgroup)
	hold(k, 0, queuePairsOf(rank0, 1200, 0), memoryOf(rank0, 3e9))
	hold(k, 1, queuePairsOf(rank1, 34, 0), memoryOf(rank1, 1e9), queuePairsOf(solver, 6, 2))
	hold(k, 2, queuePairsOf(server, 4, 0))
	hold(k, 3, queuePairsOf(nldev.Owner{Module: "rdma_cm"}, 7, 0), memoryOf(nldev.Owner{Module: "nvme_rdma"}, 5e6))
	w := watch(t, k, withOwners)
	send(k, "mlx5_0", 300)
	send(k, "mlx5_1", 50)
	k.Put(testkit.PortDir("mlx5_1"), "counters/symbol_error 5")
	k.Put(testkit.PortDir("mlx5_2"), "rate 100 Gb/sec (1X NDR)")

	want := `JOB OR POD, AND ITS DEVICES             QPS IN ERROR  MEMORY   RECEIVE  TRANSMIT
pbs 88.head (solver)                      8      ! 2       -     ≤0b/s   ≤50Gb/s
  mlx5_1                                  8      ! 2       -     ≤0b/s   ≤50Gb/s
    shared with slurm 4711
    ! rising on mlx5_1/1: symbol_error 5/s (+5)
slurm 4711 (python3)                   1234        0     4GB     ≤0b/s  ≤350Gb/s
  mlx5_0                               1200        0     3GB      0b/s   300Gb/s
  mlx5_1                                 34        0     1GB     ≤0b/s   ≤50Gb/s
    shared with pbs 88.head
    ! rising on mlx5_1/1: symbol_error 5/s (+5)
pod aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee (vllm)
  in all                                  4        0       -      0b/s      0b/s
  mlx5_2                                  4        0       -      0b/s      0b/s
    ! failed: mlx5_2/1: runs at 100 Gb/s, where most of its kind have 400 Gb/s
the kernel (nvme_rdma, rdma_cm)           7        0     5MB      0b/s      0b/s
  mlx5_3                                  7        0     5MB      0b/s      0b/s

`
	if got := textOf(w.after(time.Second).Screen(Jobs, 80)); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}

	// A total that lacks one device would be too small.
	k.Fail(testkit.PortDir("mlx5_1")+"/counters/port_xmit_data", syscall.EINVAL)
	w.after(time.Second).want(Jobs, "slurm 4711 (python3) 1234 0 4GB ≤0b/s -\n")
}

func TestPodIsOneHolderUnderItsName(t *testing.T) {
	k := ownedNode(1)
	k.NamePod(podUID, "ml", "llm-0")
	k.NameContainer(containerID, podnames.Names{Namespace: "ml", Pod: "llm-0", Container: "main"})
	// The name of the second one's container is not known.
	hold(k, 0, queuePairsOf(addProcess(k, 10, "vllm", podCgroup), 2, 0),
		queuePairsOf(addProcess(k, 11, "sh", strings.ReplaceAll(podCgroup, "5ec2", "0123")), 3, 0))
	watch(t, k, withOwners).want(Jobs, "\npod ml/llm-0 (main:vllm, sh) 5 0", "not "+podUID, "not shared with")
}

func TestJobsOwnErrors(t *testing.T) {
	k := ownedNode(1)
	job := addProcess(k, 10, "python3", slurmCgroup)
	other := addProcess(k, 20, "solver", pbsCgroup)
	count := func(n int) {
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{
			Holdings: []nldev.Holding{queuePairsOf(job, 1, 0), queuePairsOf(other, 1, 0)},
			Sets:     []nldev.CounterSet{{ID: 1, Port: 1, Owner: job, QPType: 2, Counters: testkit.Counters(fmt.Sprint("packet_seq_err ", n))}},
		}))
	}
	count(100)
	w := watch(t, k, withOwners)
	count(104)
	w.after(time.Second).want(Jobs, "shared with pbs 88.head\n! rising on its own queue pairs: packet_seq_err 4/s (+4)\n", "shared with slurm 4711\n\n")
	w.want(Ports, "not rising")
}

func TestPodHasTheDeviceThatWasMovedIntoIt(t *testing.T) {
	k := testkit.FullHost()
	w := watch(t, k, testkit.Everything)
	w.want(Jobs, "pod 5ec25ec2-0000-0000-0000-000000000000 (secret)", "\nsecret_moved - - - ")
}

func TestViewByJobSaysWhyItLacksSomething(t *testing.T) {
	k := ownedNode(1)
	watch(t, k).want(Jobs, "Owners are off", "otelrdma top --owners")
	watch(t, k, withOwners).want(Jobs, "No process is known to hold a device", "DEVX")
	watch(t, k, withOwners, func(c *collect.Config) { c.Essential = true }).want(Jobs, "left out by --essential-metrics")

	hold(k, 0, queuePairsOf(nldev.Owner{PID: 77}, 3, 0))
	watch(t, k, withOwners).want(Jobs, "unknown processes 3 0", "hostPID")

	k.Fail("netlink/owners/1", syscall.EPERM)
	watch(t, k, withOwners).want(Jobs, "owners of mlx5_0: operation not permitted")
}

func TestNamesOfOwnersStayText(t *testing.T) {
	k := ownedNode(1)
	hold(k, 0, queuePairsOf(addProcess(k, 10, "a\x1b[2J%s", ""), 1, 0), queuePairsOf(addProcess(k, 11, "b\a", slurmCgroup), 1, 0))
	watch(t, k, withOwners).want(Jobs, `shared with process a\x1b[2J%s`, `slurm 4711 (b\x07)`, "not \x1b", "not \a")
}
