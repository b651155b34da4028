package ports

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
)

// refreshInterval is how often a value is read that hardly ever changes.
const refreshInterval = 5 * time.Minute

// refreshTimer says when such a value is to be read again. With the zero value, it is due at once.
type refreshTimer struct {
	lastRead time.Time
}

// isDue is always true for a recording or a copy of sysfs. Reading those costs the firmware nothing, and the next
// moment of a recording may have been taken much later.
func (t *refreshTimer) isDue(h *host.Host) bool {
	return t.lastRead.IsZero() || time.Since(t.lastRead) >= refreshInterval || !h.IsLive()
}

// restart notes that the value is being read now.
func (t *refreshTimer) restart() { t.lastRead = time.Now() }

// expire makes the value due, because it may have changed or could not be read.
func (t *refreshTimer) expire() { t.lastRead = time.Time{} }
