package nvme

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file finds the device that carries each path. Every queue of a controller is a connection of the module
// nvme_rdma (nvme_rdma_alloc_queue in drivers/nvme/host/rdma.c), and RDMA netlink lists those for each device. It does
// not say whose they are, so they are matched by their addresses; match.go does that.

const (
	module = "nvme_rdma"
	// searchInterval is how often the search is repeated, since a path can reconnect unseen between two collections.
	searchInterval = 5 * time.Minute
)

// place is a port of an RDMA device.
type place struct {
	device string
	// deviceID changes when the name passes to another device.
	deviceID uint64
	port     int
}

// nowhere is the place of a path whose device is not known. It gives no labels.
var nowhere = place{port: -1}

// isIntact reports whether the device is still there under its name.
func (p place) isIntact(h *host.Host) bool {
	return p == nowhere || p.deviceID == deviceID(h, p.device)
}

// deviceID returns 0 if there is no such device.
func deviceID(h *host.Host, name string) uint64 {
	id, err := h.Kernel().Identify(topology.DeviceClass + "/" + name)
	if err != nil {
		return 0
	}
	return id
}

func (r *reader) isSearchDue(paths []*controller, now time.Time) bool {
	return slices.ContainsFunc(paths, func(c *controller) bool {
		isOld := r.host.IsDue(c.searchedAt, now, searchInterval)
		return c.state == up && (isOld || !c.place.isIntact(r.host))
	})
}

// connection names a controller between two of its outages, so that a late answer is not taken for a later connection's.
type connection struct {
	entry   host.Entry
	outages int
}

func (c *controller) connection() connection { return connection{c.entry, c.outages} }

// question is a copy of what the search needs to know of one controller over RDMA.
type question struct {
	connection
	endpoints
	dir   string
	known place
	// wanted is set for a path that is up. The others are there only because they may have connections too.
	wanted bool
}

// answer has either a place, or the reason why there is none.
type answer struct {
	place   place
	failure error
	// hasLeft says that the known place is no longer right.
	hasLeft bool
}

// locator is the source that searches. Netlink waits for a lock that is held while a driver registers a device, and so
// can hang with any device. The paths' values are then still read.
type locator struct {
	host   *host.Host
	source *collect.Source
	lane   schedule.Lane

	// mu guards what the two sources pass each other. It is never held during a search.
	mu        sync.Mutex
	questions []question
	answers   map[connection]answer
}

func newLocator(h *host.Host) *locator {
	l := &locator{host: h}
	l.source = &collect.Source{
		Key:         "RDMA devices of the paths",
		Family:      semconv.FamilyNVMe,
		Schedule:    schedule.Settings{Lane: &l.lane},
		Dispensable: true,
		Read:        l.read,
	}
	return l
}

// ask has the next read search for all paths that are up.
func (l *locator) ask(controllers []*controller) {
	var questions []question
	for _, c := range controllers {
		if c.transport == "rdma" {
			questions = append(questions, question{c.connection(), c.endpoints, c.dir, c.place, c.isPath() && c.state == up})
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.questions = questions
}

func (l *locator) takeQuestions() []question {
	l.mu.Lock()
	defer l.mu.Unlock()
	questions := l.questions
	l.questions = nil
	return questions
}

// takeAnswers returns nil unless a search has ended since the last call.
func (l *locator) takeAnswers() map[connection]answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	answers := l.answers
	l.answers = nil
	return answers
}

var errWentDown = errors.New("it went down during the search")

func (l *locator) read(out *collect.Output) error {
	questions := l.takeQuestions()
	if questions == nil {
		out.Defer()
		return nil
	}
	routes, err := l.listRoutes()
	answers := map[connection]answer{}
	for _, q := range questions {
		if !q.wanted {
			continue
		}
		a := answer{place: nowhere, failure: err, hasLeft: !q.known.isIntact(l.host)}
		if current, _ := readState(l.host, q.dir); current != up {
			// Its own connections may have been missing, and those that match would then be another's.
			a.failure = errWentDown
		} else if err == nil {
			candidates := placesOf(q, questions, routes)
			a.place, a.failure = onlyPlace(candidates)
			a.hasLeft = !slices.Contains(candidates, q.known)
		}
		answers[q.connection] = a
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers = answers
	out.RepeatParent()
	return nil
}

// listRoutes asks about every device, even one that the filters leave out: its paths must be left out with it, and
// must not be taken for another device's. No driver has to ask its firmware for that.
func (l *locator) listRoutes() ([]route, error) {
	devices, err := nldev.Devices.Ask(l.host, host.All{})
	if err != nil {
		return nil, fault.Wrap("RDMA netlink", err).WithRemedy("run on the live host, and allow AF_NETLINK sockets")
	}
	var routes []route
	for _, d := range devices {
		found, err := nldev.Routes.Ask(l.host, nldev.ModuleOnDevice{Device: d.Index, Module: module})
		// A device that has just gone has no connections. Those of any other could be the ones that are sought.
		if err != nil && !fault.IsAbsent(err) && deviceID(l.host, d.Name) != 0 {
			return nil, fault.Wrap("connections of "+d.Name, err)
		}
		for _, r := range found {
			routes = append(routes, route{r, place{d.Name, deviceID(l.host, d.Name), int(r.Port)}})
		}
	}
	return routes, nil
}
