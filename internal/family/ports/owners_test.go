package ports_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

func TestOwnersHaveTheirOwnBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		k.AddNetlink("odd", 1, "", "out_of_buffer 1")
		k.Sockets.Processes.Set("7", testkit.Value(host.Process{Name: "train\x1b[2J\xff", Cgroups: "4:memory:/slurm/uid_1/job_12/step_0\n"}))
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Holdings: []nldev.Holding{
			{Owner: nldev.Owner{PID: 7}, Type: "qp", Port: 1, Count: 20000},
			{Owner: nldev.Owner{Module: "ib_core"}, Type: "qp", Port: 1, Count: 1},
			{Type: "mr", Count: 2, Bytes: 4096},
		}}))
		k.Hook("netlink/owners/1", func() error {
			time.Sleep(10 * time.Second)
			return nil
		})
		c := testkit.NewCollector(t, k, testkit.Everything)
		for _, step := range []struct {
			wait time.Duration
			want string
		}{
			{250 * time.Millisecond, "owner.* -> none"},
			{0, "owner.resource.count qp job.id=12 train\x1b[2J\\xff -> 20000\nowner.resource.count [ib_core] -> 1\nowner.memory.usage -> 4096"},
		} {
			began := time.Now()
			if c.Want(step.want, "port.up -> 1", "reader.up odd -> 1"); time.Since(began) != step.wait {
				t.Errorf("waited %v, want %v", time.Since(began), step.wait)
			}
			time.Sleep(time.Minute)
		}
		c.Log.Want(t)
	})
}

func TestCounterSetBringsNothingToItsNextHolder(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.AddNetlink("odd", 1, "", "out_of_buffer 1")
	for pid, name := range map[string]string{"7": "first", "8": "second", "9": "second"} {
		k.Sockets.Processes.Set(pid, testkit.Value(host.Process{Name: name}))
	}
	c := testkit.NewCollector(t, k, testkit.Everything)
	const several = 0
	for _, step := range []struct {
		pid           uint32
		counted, want string
	}{{7, "100", "first -> 100"}, {several, "1000", "-> 0"}, {several, "1030", "-> 30"}, {8, "1040", "second -> 0"}, {9, "1045", "second -> 5"}} {
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Sets: []nldev.CounterSet{
			{ID: 4, Port: 1, Owner: nldev.Owner{PID: step.pid}, QPType: 2, Counters: testkit.Counters("out_of_buffer " + step.counted)},
		}}))
		c.Want("owner.hw_counter " + step.want)
	}
}

// hostWithSets has the processes first, second and third. list sets what the kernel answers: the value of each
// counter set by its ID, which is also the number of the process that holds it.
func hostWithSets() (k *testkit.Kernel, list func(tooLarge bool, values map[uint32]int)) {
	k = hostWithHolders()
	for i, name := range []string{"first", "second", "third"} {
		k.Sockets.Processes.Set(fmt.Sprint(i+1), testkit.Value(host.Process{Name: name}))
	}
	return k, func(tooLarge bool, values map[uint32]int) {
		ownership := nldev.Ownership{Holdings: []nldev.Holding{{Owner: nldev.Owner{PID: 1}, Type: "qp", Count: 3000}}, SetTooLarge: tooLarge}
		for _, id := range slices.Sorted(maps.Keys(values)) {
			ownership.Sets = append(ownership.Sets, nldev.CounterSet{
				ID: id, Port: 1, Owner: nldev.Owner{PID: id}, QPType: 2, Counters: testkit.Counters(fmt.Sprint("out_of_buffer ", values[id])),
			})
		}
		k.Sockets.Ownership.Set("1", testkit.Value(ownership))
	}
}

func TestSetsBeyondALargeOneAreHeld(t *testing.T) {
	k, list := hostWithSets()
	list(false, map[uint32]int{1: 100, 2: 200, 3: 300})
	// Counting from zero shows a series that has started again.
	c := testkit.NewCollector(t, k, withOwners, testkit.FromZero)
	for _, step := range []struct {
		tooLarge             bool
		values               map[uint32]int
		first, second, third string
	}{
		{false, map[uint32]int{1: 101, 2: 202, 3: 303}, "1", "2", "3"},
		{true, nil, "1", "2", "3"},
		{true, map[uint32]int{1: 111}, "11", "2", "3"},
		{true, map[uint32]int{2: 222}, "none", "22", "3"}, // the list has passed the first set's place, so that is gone
		{false, map[uint32]int{2: 222, 3: 333}, "none", "22", "33"},
		{false, map[uint32]int{2: 222}, "none", "22", "none"},
	} {
		list(step.tooLarge, step.values)
		c.Want("owner.hw_counter first -> "+step.first, "owner.hw_counter second -> "+step.second, "owner.hw_counter third -> "+step.third,
			"owner.resource.count qp -> 3000", "reader.up mlx5_0 -> 1")
	}
	c.Want("reader.errors mlx5_0 -> 3")
	c.Log.Want(t, "counter sets of mlx5_0: one has too many queue pairs")
}

func TestSetThatWasOutOfReachIsNotTakenForNew(t *testing.T) {
	k, list := hostWithSets()
	list(true, map[uint32]int{2: 200})
	c := testkit.NewCollector(t, k, withOwners, testkit.FromZero)
	list(false, map[uint32]int{1: 7, 2: 200, 3: 300})
	c.Want("owner.hw_counter first -> 7", "owner.hw_counter third -> 0")
}

func TestLargeSetSurvivesARecording(t *testing.T) {
	k, list := hostWithSets()
	list(true, map[uint32]int{1: 100})
	replay := redactedReplay(t, k)
	testkit.NewCollector(t, replay, withOwners).Want("owner.resource.count qp -> 3000", "owner.hw_counter -> 100")
	wantOwnerFinding(t, replay, doctor.Problem, "too many queue pairs", "auto type,pid on")
}

func TestPCIeLinkAndInterrupts(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.Put(testkit.DeviceDir("odd")+"/device", "current_link_speed 8.0 GT/s PCIe", "max_link_speed 16.0 GT/s PCIe", "current_link_width 255", "max_link_width 16",
		"msi_irqs/40 msix", "msi_irqs/41 msix", "msi_irqs/42 msix")
	k.Put("sys", "devices/system/cpu/possible 0-1,4", "kernel/irq/40/actions mlx5_async0@pci:0000:01:00.0", "kernel/irq/40/per_cpu_count 9,9,9",
		"kernel/irq/41/actions mlx5_comp0@pci:0000:01:00.0", "kernel/irq/41/per_cpu_count 0,0,4294967295",
		"kernel/irq/42/actions mlx5_comp1@pci:0000:01:00.0", "kernel/irq/42/per_cpu_count 0,0,1")
	testkit.NewCollector(t, k).Want("device.pcie.link.speed -> 8000000000", "device.pcie.link.width -> none", "device.pcie.link.max_width -> 16", "device.interrupts -> none")
	c := testkit.NewCollector(t, k, testkit.PerCPU)
	c.Want("device.interrupts number=4 -> 4294967296", "device.interrupts number=0 -> 0", "device.interrupts number=1 -> none")
	k.Put("sys", "kernel/irq/41/per_cpu_count 0,0,9")
	c.WantConfirmed("device.interrupts number=4 -> 4294967306")
}
