package ports

import "github.com/otelrdma/otelrdma/internal/collect"

// readSeldom makes a source read at once and then every five minutes. Its values stand in between, and so does a failure.
// To have it read sooner, as when the link has changed, its parent makes a new one with the same key.
//
// A recording or a copy of sysfs is read at every collection, for the reasons given at the host's IsDue.
func (v *view) readSeldom(source *collect.Source) *collect.Source {
	if v.kernelHost().IsLive() {
		source.Schedule.Interval = v.costlyRefreshInterval()
	}
	return source
}

// newSeldomSource returns such a source for what is too costly to ask a netdev at every collection. It takes the RTNL lock.
func (p *port) newSeldomSource(key string, read func(*collect.Output) error) *collect.Source {
	return p.readSeldom(p.newSecondarySource(key, func(out *collect.Output) error {
		// mlx5 ignores the firmware's errors in these calls, and would pass zeros or old values off as new.
		// The refusal has been reported with the port's counters.
		if p.driver == mlx5 && p.firmwareRefuses.Load() {
			out.Defer()
			return nil
		}
		return read(out)
	}))
}
