//go:build lab

package lab

import (
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// The kernel lists a counter set together with all its queue pairs, at 12 bytes each, in one datagram of 32 KiB. A set
// with 3,000 queue pairs therefore cannot be listed, and neither can the sets after it.
func TestCounterSetTooLargeToList(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	device := port.Device()
	guest.Sh(t, "rdma statistic qp set link %s/1 auto type,pid on", device)
	start := func(name string, queuePairs int) (stop func()) {
		_, stop = spawn(t, "/sys/fs/cgroup/"+name, lines("lab.test hold %s %s %d 0", name, device, queuePairs))
		return stop
	}
	// The firmware gives each process the lowest free set, from q4 on, and the kernel lists them in that order.
	start("before", 1)
	stopSmall := start("small", 1)
	start("after", 1)
	port.Set("q4.out_of_buffer=100 q6.out_of_buffer=200")
	// The timeout is long because a collection waits only an eighth of it for the owners. Counting from zero makes it
	// visible if a series has started again.
	l := startLibrary(t, instrument.WithOwners(), instrument.WithMetrics("rdma.owner.*"), instrument.WithCountFromZero(), instrument.WithReadTimeout(4*time.Minute))
	port.Set("q4.out_of_buffer=101 q6.out_of_buffer=202")
	l.want("owner.hw_counter out_of_buffer before -> 1", "owner.hw_counter out_of_buffer after -> 2")
	l.log.Want(t)

	stopSmall()
	stopLarge := start("large", 3000)
	port.Set("q4.out_of_buffer=110 q6.out_of_buffer=220")
	for range 2 {
		l.want(`
			owner.resource.count qp large -> 3000
			owner.resource.count qp after -> 1
			owner.hw_counter out_of_buffer before -> 10
			owner.hw_counter out_of_buffer after -> 2
			owner.hw_counter large -> none`)
	}
	l.log.Want(t, "too many queue pairs")

	var messages string
	cost := port.Cost(func() { _, messages = show(t, "otelrdma show --owners --metrics 'rdma.owner.*'") })
	// One query is for the set of the process "before". The kernel tries the large set four times: for the rest of that
	// datagram, for each of the two empty datagrams, and for one more that it prepares ahead.
	if cost["QUERY_Q_COUNTER"] != 1+4 || strings.Count(messages, "auto type,pid on") != 1 {
		t.Errorf("a collection cost %v, and said:\n%s", cost, messages)
	}
	t.Log("a collection cost", cost)

	stopLarge()
	l.want("owner.hw_counter out_of_buffer after -> 20", "owner.resource.count large -> none")
	l.log.Want(t)
}
