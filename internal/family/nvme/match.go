package nvme

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// route is where some of the module's connections lead, with the port at which they begin.
type route struct {
	nldev.Route
	place place
}

var (
	errNoConnection = fault.Absent("RDMA netlink", "no device has a connection to its target", "run in the host's network namespace")
	errSeveral      = fault.Absent("RDMA netlink", "several devices have connections to its target", "connect each controller with --host-traddr")
)

// placesOf returns every place that may be that of a controller which is up. all has the controller too.
func placesOf(q question, all []question, routes []route) []place {
	routes = slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return !q.mayTake(r) })

	// A controller that lets the kernel choose its source address may share a target with others that have chosen theirs.
	// A connection that none of those can have made is then its own.
	own := slices.DeleteFunc(slices.Clone(routes), func(r route) bool {
		return slices.ContainsFunc(all, func(other question) bool { return other.connection != q.connection && other.mayTake(r) })
	})
	if len(own) > 0 {
		routes = own
	}

	var places []place
	for _, r := range routes {
		if !slices.Contains(places, r.place) {
			places = append(places, r.place)
		}
	}
	return places
}

// mayTake reports whether a controller with these endpoints can have made a connection on the route.
func (e endpoints) mayTake(r route) bool {
	return e.target == r.Target && (!e.source.IsValid() || e.source == r.Source)
}

// onlyPlace never guesses.
func onlyPlace(candidates []place) (place, error) {
	switch len(candidates) {
	case 0:
		return nowhere, errNoConnection
	case 1:
		return candidates[0], nil
	}
	return nowhere, errSeveral
}
