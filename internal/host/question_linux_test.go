package host

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/fault"
)

var (
	openedSockets int
	testSocket    = &Socket{
		Requires: "module",
		Open: func(*Live) (int, error) {
			openedSockets++
			return unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		},
	}
	// doubled leaves its socket unfit for reuse if the number is negative.
	doubled = Declare(Declaration[int, []int]{
		Live: func(live *Live, number int, last []int) ([]int, error) {
			err := live.Use(testSocket, func(Descriptor) (bool, error) { return number >= 0, nil })
			return append(last[:0], 2*number), err
		},
		Section: "doubled",
		Key:     NumberKey[int],
	})
)

func liveWithModule(t *testing.T) *Host {
	root := t.TempDir()
	if err := os.Mkdir(root+"/module", 0o750); err != nil {
		t.Fatal(err)
	}
	openedSockets = 0
	return NewHost(NewLive(root), 0)
}

func TestAskingAllocatesNothing(t *testing.T) {
	h := liveWithModule(t)
	h.Kernel().Hold()
	defer h.Kernel().Release()
	var answer []int
	var err error
	allocations := testing.AllocsPerRun(100, func() { answer, err = doubled.AskAgain(h, 21, answer) })
	if allocations > 0 || err != nil || !slices.Equal(answer, []int{42}) {
		t.Errorf("%v, %v with %v allocations", answer, err, allocations)
	}
}

func TestSocketsAreSharedOnlyWithinACollection(t *testing.T) {
	h := liveWithModule(t)
	ask := func(wantOpened int, numbers ...int) {
		t.Helper()
		openedSockets = 0
		for _, number := range numbers {
			if _, err := doubled.Ask(h, number); err != nil {
				t.Fatal(err)
			}
		}
		if openedSockets != wantOpened {
			t.Errorf("%d sockets were opened for %v, want %d", openedSockets, numbers, wantOpened)
		}
	}
	ask(2, 1, 2)
	h.Kernel().Hold()
	ask(1, 1, 2, 3)
	ask(1, -1, 2, 3)
	h.Kernel().Release()
	ask(1, 1)
}

func TestNoSocketIsOpenedWithoutItsModule(t *testing.T) {
	for _, k := range []Kernel{NewLive(t.TempDir()), Tree{Root: t.TempDir()}} {
		openedSockets = 0
		if _, err := doubled.Ask(NewHost(k, 0), 1); !fault.IsAbsent(err) || openedSockets != 0 {
			t.Errorf("%T: %v after opening %d sockets", k, err, openedSockets)
		}
	}
}

func TestSectionsAreUnique(t *testing.T) {
	for _, section := range []string{"doubled", "files", ""} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("a second %q was declared", section)
				}
			}()
			Declare(Declaration[All, int]{Section: section})
		}()
	}
}
