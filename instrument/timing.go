package instrument

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/observe"
)

// This file has the options that make something be read less or more often than the SDK collects.

// WithSlowInterval spares the adapter's firmware. What is costly to read and rarely moves is then read at most this
// often: a port's error and multicast counters, its state, its ethtool statistics and the temperatures. Their last
// values stand in between, and rdma.reader.age says how old those are. Traffic and the driver's hardware counters are
// still read at every collection.
//
// A link that goes down or flaps has everything read at once. An error counter that has moved is read at every
// collection, until it has been quiet for the interval. The default, 0, reads everything at every collection.
func WithSlowInterval(interval time.Duration) Option {
	return option(func(s *observe.Settings) { s.SlowInterval = interval })
}

// WithPeaks samples each port's traffic this often, from 10 ms to 30 s, to show the bursts that a collection's average
// hides. It adds rdma.port.io.peak, the highest rate of the last minute, and rdma.port.utilization, a histogram of all
// samples, which needs package [github.com/otelrdma/otelrdma/instrument/histogram]. Every reader sees the same values,
// whichever of them collected last. A burst has to last for two periods to be sure of a sample of its own.
//
// This is the one option that works between collections. It takes a goroutine for each device, and up to two firmware
// commands for each sample of a port. [Start] then reads the host once, to find the ports. The default, 0, samples nothing.
func WithPeaks(period time.Duration) Option {
	return option(func(s *observe.Settings) { s.PeakPeriod = period })
}
