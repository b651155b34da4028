// Package nvme turns the host's side of NVMe over RDMA into metrics. A path is one controller, which connects the host
// to one subsystem at one address.
//
// There are two sources. The first reads sysfs, and has all the values. No file there says which RDMA device a path
// uses, so the second finds that out now and then, from the connection manager's connections; see devices.go.
package nvme

import (
	"errors"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

var errNoPaths = fault.Absent("NVMe", "no subsystem is connected over RDMA", "connect one with 'nvme connect --transport rdma'")

func sources(env *collect.Env) []*collect.Source {
	if !env.WantsFamily(semconv.FamilyNVMe) {
		return nil
	}
	r := &reader{
		env:        env,
		host:       host.Of(env.Host),
		up:         collect.Named(semconv.NVMePathUp),
		namespaces: collect.Named(semconv.NVMePathNamespaces),
		io:         collect.Named(semconv.NVMePathIO),
		requests:   collect.Named(semconv.NVMePathRequests),
		locator:    newLocator(host.Of(env.Host)),
	}
	return []*collect.Source{{Key: "nvme", Family: semconv.FamilyNVMe, Read: r.read}}
}

// reader is the state of the source that reads sysfs.
type reader struct {
	env                          *collect.Env
	host                         *host.Host
	up, namespaces, io, requests *collect.Metric
	locator                      *locator

	// controllers has those of all transports, as of the last listing. A number that is used again has a new entry.
	controllers map[host.Entry]*controller
	// newOrigin is that of a controller which was not in the last listing.
	newOrigin series.Origin
	// buffer has room for the usual statistics of a block device.
	buffer [256]byte
}

func (r *reader) read(out *collect.Output) error {
	controllers, err := r.listControllers()
	if err != nil {
		return err
	}

	now := time.Now()
	answers := r.locator.takeAnswers()
	var paths []*controller
	hasFailures := false
	for _, c := range controllers {
		err := c.update(r.host)
		if err != nil && !fault.IsAbsent(err) { // What is absent belongs to a controller that is just coming or going.
			out.Begin(nil, "controllers")
			out.Fail(err)
			hasFailures = true
		}
		if answer, found := answers[c.connection()]; found {
			c.takeAnswer(answer, now)
		}
		if c.isPath() {
			paths = append(paths, c)
		}
	}
	if len(paths) == 0 && !hasFailures {
		return errNoPaths
	}

	// A read that has got answers is as a rule the second of its collection, and must not bring about a third.
	maySearch := answers == nil
	if maySearch && r.isSearchDue(paths, now) {
		r.locator.ask(controllers)
	}
	out.Child(r.locator.source)
	for _, c := range paths {
		if r.isSelected(c) {
			r.report(out, c)
		} else {
			c.disownTraffic()
		}
		c.hadChanceOfSearch = c.hadChanceOfSearch || maySearch
	}
	return nil
}

// isSelected keeps a path whose device is not known, whatever the filter. To a command that has just started that is
// every path which is down, and a check must not pass for lack of those.
func (r *reader) isSelected(c *controller) bool {
	return c.place == nowhere || r.env.Devices.Allows(c.place.device)
}

func (r *reader) listControllers() ([]*controller, error) {
	entries, err := r.host.List(classDir)
	if err != nil && !fault.IsAbsent(err) {
		return nil, err
	}
	known := r.controllers
	r.controllers = make(map[host.Entry]*controller, len(entries))
	controllers := make([]*controller, len(entries))
	for i, entry := range entries {
		c := known[entry]
		if c == nil {
			c = &controller{entry: entry, dir: classDir + "/" + entry.Name, place: nowhere, newOrigin: r.newOrigin}
		}
		r.controllers[entry] = c
		controllers[i] = c
	}
	r.newOrigin = series.Zero
	return controllers, nil
}

func (r *reader) report(out *collect.Output, c *controller) {
	labels := out.Labels().
		Text(semconv.NVMeSubsystemKey, c.subsystem).
		Text(semconv.NVMeControllerKey, c.entry.Name).
		Text(semconv.ServerAddressKey, c.endpoints.server).
		Text(semconv.DeviceNameKey, c.place.device).
		Int(semconv.PortNumberKey, c.place.port)
	if c.place == nowhere {
		out.Note(c.whyNoDevice())
	}

	out.Begin(labels, "state")
	if c.state != unknown {
		out.Flag(r.up, labels, c.state == up)
	}
	// The states of a path that is down are those from before.
	if r.env.Wants(r.namespaces) && c.state == up {
		r.reportAccess(out, labels, c)
	}
	// The search that a new path has brought about is followed by another read. What the path has counted so far must
	// go into the series that have its device.
	awaitsDevice := c.state == up && !c.hadChanceOfSearch
	if r.env.Wants(r.io, r.requests) && !awaitsDevice {
		r.reportTraffic(out, labels, c)
	}
}

// reportAccess reports nothing unless all states could be read, since a part must not pass for the whole.
func (r *reader) reportAccess(out *collect.Output, labels *collect.Labels, c *controller) {
	states := make([]string, len(c.namespaces))
	for i, n := range c.namespaces {
		var err error
		states[i], err = readANAState(r.host, n.dir, r.buffer[:0])
		if err != nil {
			out.Fail(err)
			return
		}
	}
	for _, state := range states {
		out.Level(r.namespaces, labels.Text(semconv.NVMeANAStateKey, state), 1)
	}
}

// reportTraffic adds the namespaces up. Each is a part of its own, so that the totals go on when one comes or goes.
func (r *reader) reportTraffic(out *collect.Output, labels *collect.Labels, c *controller) {
	out.Begin(labels, "traffic")
	if c.state == unknown {
		out.Hold() // Its namespaces were not listed.
		return
	}
	count := func(t traffic, reading series.Reading) {
		add := func(metric *collect.Metric, operation string, value, scale uint64) {
			reading.Value = value
			reading.Scale = scale
			out.Count(metric, labels.Text(semconv.OperationKey, operation), reading)
		}
		add(r.requests, "read", t.reads, 1)
		add(r.requests, "write", t.writes, 1)
		add(r.io, "read", t.sectorsRead, sectorSize)
		add(r.io, "write", t.sectorsWritten, sectorSize)
	}
	if len(c.namespaces) == 0 {
		count(traffic{}, series.Reading{}) // A series would end with its last part.
	}
	for _, n := range c.namespaces {
		t, err := readTraffic(r.host, n.dir, r.buffer[:0])
		if err != nil {
			out.Fail(err)
			continue
		}
		count(t, series.Reading{Part: series.Part{Name: n.entry.Name}, Identity: series.Identity{Object: n.entry.ID}, Origin: n.origin})
		// Should the path move to another device, the new series must not begin with what the old ones have counted.
		n.origin = series.Unknown
	}
}

var (
	errDownFromStart = errors.New("it has not been up since it was first seen")
	errNotSearched   = errors.New("the search for it has not ended")
)

// whyNoDevice is a note and no failure, since all of the path's values are there.
func (c *controller) whyNoDevice() error {
	cause := c.searchFailure
	switch {
	case cause != nil:
	case c.state == up:
		cause = errNotSearched
	default:
		cause = errDownFromStart
	}
	return &fault.Error{
		Kind:    fault.ErrAbsent,
		Subject: "RDMA device of " + c.entry.Name,
		Cause:   errors.New("not known, so its series have none: " + fault.WithoutRemedy(cause)),
		Remedy:  fault.Remedy(cause),
	}
}
