package ports_test

import (
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestQueuePairsByState(t *testing.T) {
	k := hostWithHolders("/a", "/b")
	// Those holdings have no states, like the ones in an old recording.
	testkit.NewCollector(t, k, withOwners).Want("owner.resource.count qp solver -> 3", "owner.queue_pairs -> none")

	k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Holdings: []nldev.Holding{
		{Owner: nldev.Owner{PID: 10}, Type: "cq", Count: 1},
		{Owner: nldev.Owner{PID: 10}, Type: "qp", Port: 1, Count: 36, States: nldev.StateCounts{1, 2, 3, 4, 5, 6, 7, 8}},
		{Owner: nldev.Owner{PID: 11}, Type: "qp", Port: 1, Count: 100, States: nldev.StateCounts{6: 100}},
	}}))
	for _, kernel := range []host.Kernel{k, redactedReplay(t, k)} {
		testkit.NewCollector(t, kernel, withOwners).Want(`
			owner.queue_pairs reset -> 1
			owner.queue_pairs init -> 2
			owner.queue_pairs rtr -> 3
			owner.queue_pairs rts -> 4
			owner.queue_pairs sqd -> 5
			owner.queue_pairs sqe -> 6
			owner.queue_pairs err number=1 -> 107
			owner.queue_pairs unknown -> 8
			owner.resource.count qp -> 136`)
	}
}

func TestFailedQueryOfAQueuePairLeavesTheRest(t *testing.T) {
	k := hostWithHolders("/a")
	owner := nldev.Owner{PID: 10}
	region := nldev.Holding{Owner: owner, Type: "mr", Count: 1, Bytes: 4096}
	k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{
		Holdings: []nldev.Holding{{Owner: owner, Type: "qp", Count: 1, States: nldev.StateCounts{3: 1}}, region},
		Sets:     []nldev.CounterSet{{ID: 1, Port: 1, Owner: owner, QPType: 2, Counters: testkit.Counters("out_of_buffer 5")}},
	}))
	c := testkit.NewCollector(t, k, withOwners)
	c.Want("owner.queue_pairs rts -> 1", "owner.hw_counter solver -> 5")

	k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Holdings: []nldev.Holding{region}, QueryFailure: syscall.ENOSYS}))
	c.Want("owner.queue_pairs -> none", "owner.resource.count qp -> none", "owner.memory.usage solver -> 4096",
		"owner.hw_counter solver -> 5", "reader.errors mlx5_0 -> 1", "reader.up mlx5_0 -> 1")
	c.Log.Want(t, "queue pairs of mlx5_0")

	replayed := testkit.NewCollector(t, redactedReplay(t, k), withOwners)
	replayed.Want("owner.memory.usage -> 4096")
	replayed.Log.Want(t, "queue pairs of mlx5_0")
}
