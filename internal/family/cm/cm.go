// Package cm turns the counters of the kernel's connection manager, ib_cm, into metrics.
//
// They are words in memory, which are read without a lock or a call to the driver (cm_show_counter in
// drivers/infiniband/core/cm.c). No read can hang, so one source serves all devices. There are 44 files for each port,
// though, and most never move. So none is kept open, and port.go reads as few as it can.
package cm

import (
	"slices"
	"strconv"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

var errNoCounters = fault.Absent("CM", "no port has the connection manager's counters",
	"they come with the module ib_cm, on InfiniBand and RoCE; in a container, mount the host's /sys and set the root")

func sources(env *collect.Env) []*collect.Source {
	if !env.WantsFamily(semconv.FamilyCM) {
		return nil
	}
	r := &reader{env: env, host: host.Of(env.Host), files: wantedFiles(env)}
	return []*collect.Source{{Key: "cm", Family: semconv.FamilyCM, Read: r.read}}
}

// reader is the state of the family's one source.
type reader struct {
	env   *collect.Env
	host  *host.Host
	files []file
	// buffer has room for any count.
	buffer [32]byte

	// listing is the last list of all devices, and devices has those of them that the filters allow.
	listing []host.Entry
	devices []*device
}

// device is an RDMA device under one name.
type device struct {
	host.Entry
	virtual bool
	// scope changes when the name passes to a device that had another, and whose counters so have another past.
	scope uint64

	// ports has those that had counters at the time searchedAt.
	ports      []*port
	searchedAt time.Time
}

func (r *reader) read(out *collect.Output) error {
	listing, err := r.host.List(topology.DeviceClass)
	if err != nil && !fault.IsAbsent(err) {
		return err
	}
	if !slices.Equal(listing, r.listing) {
		r.setDevices(listing)
	}

	now := time.Now()
	found := false
	for _, d := range r.devices {
		if r.isSearchDue(d, now) {
			err := r.findPorts(d, now)
			out.Begin(nil, "ports")
			out.Fail(err)
			found = found || err != nil
		}
		for _, p := range d.ports {
			r.update(p, now)
		}
		d.ports = slices.DeleteFunc(d.ports, func(p *port) bool { return p.gone })
		for _, p := range d.ports {
			r.report(out, p)
			found = true
		}
	}
	if !found {
		return errNoCounters
	}
	return nil
}

// setDevices keeps the state of each device that has been neither renamed nor registered anew.
func (r *reader) setDevices(listing []host.Entry) {
	byName := make(map[string]*device, len(r.devices))
	for _, d := range r.devices {
		byName[d.Name] = d
	}
	wasListed := make(map[uint64]bool, len(r.listing))
	for _, entry := range r.listing {
		wasListed[entry.ID] = true
	}

	r.listing = listing
	r.devices = nil
	for _, entry := range listing {
		if !r.env.Devices.Allows(entry.Name) {
			continue
		}
		previous := byName[entry.Name]
		if previous != nil && previous.ID == entry.ID {
			r.devices = append(r.devices, previous)
			continue
		}
		d := &device{Entry: entry}
		_, d.virtual = topology.DeviceFunction(r.host, entry.Name).Parent()
		if wasListed[entry.ID] {
			d.scope = entry.ID
		} else if previous != nil {
			d.scope = previous.scope
		}
		r.devices = append(r.devices, d)
	}
}

// isSearchDue notices at once that ib_cm has been loaded, except on virtual functions, of which there may be hundreds.
// It tries only the first port, since an embedded switch has as many.
func (r *reader) isSearchDue(d *device, now time.Time) bool {
	if r.host.IsDue(d.searchedAt, now, idleInterval) {
		return true
	}
	return len(d.ports) == 0 && !d.virtual && r.host.Exists(d.portsDir()+"/1/"+sentDir)
}

func (d *device) portsDir() string { return topology.DeviceClass + "/" + d.Name + "/ports" }

// findPorts adds the ports that have counters and are not known yet.
func (r *reader) findPorts(d *device, now time.Time) error {
	entries, err := r.host.List(d.portsDir())
	if fault.IsAbsent(err) {
		return nil // The device is just coming or going.
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name)
		if err != nil || number < 0 || slices.ContainsFunc(d.ports, func(p *port) bool { return p.number == number }) {
			continue
		}
		dir := d.portsDir() + "/" + entry.Name + "/"
		if !r.host.Exists(dir + sentDir) {
			continue
		}
		p := &port{device: d, number: number, dir: dir, counters: make([]counter, len(r.files))}
		if !d.searchedAt.IsZero() {
			p.markZero() // The counters were not there at the last search.
		}
		d.ports = append(d.ports, p)
	}
	d.searchedAt = now
	return nil
}
