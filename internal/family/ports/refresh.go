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

func (t *refreshTimer) isDue(h *host.Host) bool {
	return h.IsDue(t.lastRead, time.Now(), refreshInterval)
}

// restart notes that the value is being read now.
func (t *refreshTimer) restart() { t.lastRead = time.Now() }

// expire makes the value due, because it may have changed or could not be read.
func (t *refreshTimer) expire() { t.lastRead = time.Time{} }

// costlyRefreshInterval takes the place of refreshInterval for a value that costs firmware commands. Such a value must
// not be read more often than a long slow interval allows.
func (s *shared) costlyRefreshInterval() time.Duration { return max(refreshInterval, s.slow.interval) }

// isCostlyRefreshDue is [refreshTimer.isDue] for such a value.
func (v *view) isCostlyRefreshDue(t *refreshTimer) bool {
	return v.kernelHost().IsDue(t.lastRead, time.Now(), v.costlyRefreshInterval())
}

// savesCommands reports whether a value may be worked out from others, in place of asking the firmware for it. A command
// that reads only once would save too little to matter, and a recording must have all that its replay will read.
func (v *view) savesCommands() bool { return v.kernelHost().IsLive() && !v.OneShot }
