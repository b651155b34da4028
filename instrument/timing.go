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
