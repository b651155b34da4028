package top

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestOwnerWithQueuePairsInErrorComesFirst(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddNetlink("mlx5_0", 1, "", "out_of_buffer 1")
	var holdings []nldev.Holding
	for i, name := range []string{"fourth", "third", "second", "first"} {
		pid := i + 1
		count := uint64(10 * pid)
		k.Sockets.Processes.Set(strconv.Itoa(pid), testkit.Value(host.Process{Name: name}))
		holdings = append(holdings, nldev.Holding{Owner: nldev.Owner{PID: uint32(pid)}, Type: "qp", Count: count, States: nldev.StateCounts{3: count}})
	}
	c := testkit.NewCollector(t, k, testkit.Everything)
	wantLine := func(want Line) {
		t.Helper()
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Holdings: holdings}))
		var m Model
		m.Update(c.Points(), time.Unix(0, 0))
		if screen := m.Overview(80); !slices.Contains(screen, want) {
			t.Errorf("got %v, want the line %v", screen, want)
		}
	}
	wantLine(Line{Text: "QPs    first 40, second 30, third 20", Style: family.Plain})
	holdings[0].States = nldev.StateCounts{3: 8, 6: 2}
	wantLine(Line{Text: "QPs  ! fourth 10 (2 in error), first 40, second 30", Style: family.Alarm})
}
