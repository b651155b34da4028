package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
)

// newSlowSource returns a source for what is too costly to ask a netdev at every collection. It takes the RTNL lock,
// and reads at once and then every five minutes. Its values stand in between, and so does a failure.
//
// To have it read sooner, as when the link has changed, its parent makes a new one with the same key.
func (p *port) newSlowSource(key string, read func(*collect.Output) error) *collect.Source {
	var timer refreshTimer
	source := p.newSecondarySource(key, func(out *collect.Output) error {
		if !timer.isDue(p.kernelHost()) {
			out.Defer()
			return nil
		}
		// mlx5 ignores the firmware's errors in these calls, and would pass zeros or old values off as new.
		if p.driver == mlx5 && p.firmwareRefuses.Load() {
			return errFirmwareRefuses
		}
		timer.restart()
		return read(out)
	})
	source.Interval = refreshInterval
	return source
}

// errFirmwareRefuses is an error of absence, since the refusal itself has been reported with the port's counters.
var errFirmwareRefuses = fault.Absent("the netdev's settings and slow counters", "not read while the firmware refuses the port's counters", "")
