package ports_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

func TestCounterSetBringsNothingToItsNextHolder(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.AddNetlink("odd", 1, "", "out_of_buffer 1")
	for pid, name := range map[string]string{"7": "first", "8": "second", "9": "second"} {
		k.Sockets.Processes.Set(pid, testkit.Value(host.Process{Name: name}))
	}
	c := testkit.NewCollector(t, k, testkit.Everything)
	const several = 0 // A set that several processes share has no PID.
	steps := []struct {
		pid           uint32
		counted, want string
	}{
		{7, "100", "first -> 100"},
		{several, "1000", "-> 0"},
		{several, "1030", "-> 30"},
		{8, "1040", "second -> 0"},
		{9, "1045", "second -> 5"}, // Another process of the same name is the same holder.
	}
	for _, step := range steps {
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
		ownership := nldev.Ownership{
			Holdings:    []nldev.Holding{{Owner: nldev.Owner{PID: 1}, Type: "qp", Count: 3000}},
			SetTooLarge: tooLarge,
		}
		for _, id := range slices.Sorted(maps.Keys(values)) {
			ownership.Sets = append(ownership.Sets, nldev.CounterSet{
				ID:       id,
				Port:     1,
				Owner:    nldev.Owner{PID: id},
				QPType:   2,
				Counters: testkit.Counters(fmt.Sprint("out_of_buffer ", values[id])),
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
	steps := []struct {
		tooLarge             bool
		values               map[uint32]int
		first, second, third string
	}{
		{false, map[uint32]int{1: 101, 2: 202, 3: 303}, "1", "2", "3"},
		{true, nil, "1", "2", "3"},
		{true, map[uint32]int{1: 111}, "11", "2", "3"},
		{true, map[uint32]int{2: 222}, "none", "22", "3"}, // The list has passed the first set's ID, so that set is gone.
		{false, map[uint32]int{2: 222, 3: 333}, "none", "22", "33"},
		{false, map[uint32]int{2: 222}, "none", "22", "none"},
	}
	for _, step := range steps {
		list(step.tooLarge, step.values)
		c.Want("owner.hw_counter first -> "+step.first, "owner.hw_counter second -> "+step.second, "owner.hw_counter third -> "+step.third,
			"owner.resource.count qp -> 3000", "reader.up mlx5_0 -> 1")
	}
	c.Want("reader.errors mlx5_0 -> 3")
	c.Log.Want(t, "counter sets of mlx5_0: a counter set has too many queue pairs")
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

func TestSetCounterOfAllOnesIsHeld(t *testing.T) {
	k, _ := hostWithSets()
	setCounter := func(value string) {
		set := nldev.CounterSet{ID: 1, Port: 1, Owner: nldev.Owner{PID: 1}, Counters: testkit.Counters("out_of_buffer " + value)}
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{
			Holdings: []nldev.Holding{{Owner: set.Owner, Type: "qp", Count: 1}},
			Sets:     []nldev.CounterSet{set},
		}))
	}
	setCounter("100")
	// Counting from zero shows a series that has started again.
	c := testkit.NewCollector(t, k, withOwners, testkit.FromZero)
	steps := []struct{ reading, total string }{{"110", "10"}, {allOnes, "10"}, {"130", "30"}}
	for _, step := range steps {
		setCounter(step.reading)
		c.Want("owner.hw_counter first -> " + step.total)
	}
	c.Log.Want(t, "all ones")
}
