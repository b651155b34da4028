package nvme

import (
	"errors"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
)

// controller is what is known of one entry of /sys/class/nvme.
type controller struct {
	entry host.Entry
	dir   string

	// These never change, and are empty until they have been read. Only a controller over RDMA has more than a transport.
	transport   string
	endpoints   endpoints
	subsystem   string
	isDiscovery bool

	state      state
	namespaces []*namespace
	// newOrigin is that of a namespace which was not in the last listing.
	newOrigin series.Origin
	// hadChanceOfSearch is set once it has been a path in a read that could ask for a search.
	hadChanceOfSearch bool

	// outages counts the times that it was seen to go down. It may come back through another device.
	outages int
	// place stays while the path is down, when it has no connection by which to tell.
	place place
	// searchedAt is zero if no search has had its present connections. searchFailure says why the last one found no place.
	searchedAt    time.Time
	searchFailure error
}

// namespace is a block device of a controller.
type namespace struct {
	entry  host.Entry
	dir    string
	origin series.Origin
}

// isPath is false for a controller that is making its first connection, which may be refused and is no fault of the host.
func (c *controller) isPath() bool {
	return c.subsystem != "" && !c.isDiscovery && c.state != leaving
}

// update reads what can change, and what has not been read yet. If it fails, the state is unknown.
func (c *controller) update(h *host.Host) (err error) {
	before := c.state
	c.state = unknown
	if c.transport == "" {
		c.transport, err = h.Text(c.dir + "/transport")
	}
	if err != nil || c.transport != "rdma" || c.isDiscovery {
		return err
	}
	if c.endpoints.server == "" {
		c.endpoints, err = readEndpoints(h, c.dir)
		if err != nil {
			return err
		}
	}

	current, err := readState(h, c.dir)
	if err != nil {
		return err
	}
	if err := c.listNamespaces(h); err != nil {
		return err
	}
	// The namespaces stay while a path is down, and so show that it has been up.
	hasReachedTarget := current == up || len(c.namespaces) > 0
	if c.subsystem == "" && hasReachedTarget {
		c.subsystem, c.isDiscovery, err = readSubsystem(h, c.dir)
		if err != nil {
			return err
		}
	}

	c.state = current
	if current == down && before != down {
		c.outages++
		c.searchedAt = time.Time{}
	}
	return nil
}

func (c *controller) listNamespaces(h *host.Host) error {
	entries, err := h.List(c.dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry host.Entry) bool { return !isBlockDevice(entry) })
	origin := c.newOrigin
	c.newOrigin = series.Zero
	if slices.EqualFunc(entries, c.namespaces, func(entry host.Entry, n *namespace) bool { return entry == n.entry }) {
		return nil
	}

	known := make(map[host.Entry]*namespace, len(c.namespaces))
	for _, n := range c.namespaces {
		known[n.entry] = n
	}
	c.namespaces = make([]*namespace, len(entries))
	for i, entry := range entries {
		c.namespaces[i] = known[entry]
		if c.namespaces[i] == nil {
			c.namespaces[i] = &namespace{entry: entry, dir: c.dir + "/" + entry.Name, origin: origin}
		}
	}
	return nil
}

// disownTraffic keeps what the path has carried so far out of any series that it begins later, on another device.
func (c *controller) disownTraffic() {
	for _, n := range c.namespaces {
		n.origin = series.Unknown
	}
}

// takeAnswer keeps the known place if a search that failed gives no reason to doubt it.
func (c *controller) takeAnswer(a answer, now time.Time) {
	if errors.Is(a.failure, errWentDown) {
		return
	}
	isStillThere := !c.searchedAt.IsZero() && !a.hasLeft
	if a.failure == nil || !isStillThere {
		c.place = a.place
	}
	c.searchFailure = a.failure
	c.searchedAt = now
}
