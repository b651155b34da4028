package host

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
)

func TestPauses(t *testing.T) {
	for worked, want := range map[bool][]int{
		// The seventh pause ends 301 seconds after the last success.
		true:  {0, 0, 15, 30, 60, 120, 76, 240, 240, 240, 240, 240},
		false: {0, 0, 15, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600},
	} {
		synctest.Test(t, func(t *testing.T) {
			var b Backoff
			if worked {
				b.Succeeded()
			}
			seconds := make([]int, len(want))
			for i := range seconds {
				if err := b.Failed(fault.Wrap("file", syscall.EIO)); isBackedOff(err) {
					t.Fatal("a real attempt is marked as backed off")
				}
				for isBackedOff(b.Waiting()) {
					time.Sleep(time.Second)
					seconds[i]++
				}
			}
			if !slices.Equal(seconds, want) {
				t.Errorf("worked before: %v; pauses of %v s, want %v", worked, seconds, want)
			}
		})
	}
}

func isBackedOff(err error) bool {
	failure, ok := errors.AsType[*fault.Error](err)
	return ok && failure.BackedOff
}
