package top

import (
	"slices"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/nldev"
)

func TestOwnerWithQueuePairsInErrorComesFirst(t *testing.T) {
	k := ownedNode(1)
	var holdings []nldev.Holding
	for i, name := range []string{"fourth", "third", "second", "first"} {
		pid := i + 1
		holdings = append(holdings, queuePairsOf(addProcess(k, uint32(pid), name, ""), uint64(10*pid), 0))
	}
	w := watch(t, k, withOwners)
	wantLine := func(want Line) {
		t.Helper()
		hold(k, 0, holdings...)
		if screen := w.after(time.Second).Screen(Ports, 80); !slices.Contains(screen, want) {
			t.Errorf("got %v, want the line %v", screen, want)
		}
	}
	wantLine(Line{Text: "QPs    first 40, second 30, third 20", Style: Plain})
	holdings[0] = queuePairsOf(holdings[0].Owner, 8, 2)
	wantLine(Line{Text: "QPs  ! fourth 10 (2 in error), first 40, second 30", Style: Alarm})
}
