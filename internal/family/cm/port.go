package cm

import (
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// Every connection begins with a request, so as a rule a collection reads only a port's two counts of those. Once one
// has moved, each collection reads all files until none moves any more. What comes without a request, such as the end of
// a connection, is found after one of these intervals.
const (
	// usedInterval is for a port that has sent or received a request.
	usedInterval = time.Minute
	// idleInterval is for any other. Of such a port of a virtual function only the requests are read, and only this often.
	idleInterval = 5 * time.Minute
)

// requestCounts are the requests that a port has sent and received.
type requestCounts struct{ sent, received uint64 }

// port is what was last read of one port's counters.
type port struct {
	device *device
	number int
	dir    string // ends with a slash

	// gone is set once the files are, as when ib_cm is unloaded.
	gone bool
	// object identifies the files. ib_cm makes them anew whenever its counters start again (cm_add_one in cm.c).
	object uint64

	requests requestCounts
	// counters has an element for each of the reader's files. They mean nothing until hasValues is set.
	counters  []counter
	hasValues bool
	readAt    time.Time
	// moving is set if the last read of all files found a change, or failed.
	moving bool
}

// counter is what was last read of one file.
type counter struct {
	value uint64
	err   error
	// origin is Zero if the counter was at zero and has not been reported since, so that all of its first rise counts.
	origin series.Origin
	// hasCounted keeps its series going if the counter starts again.
	hasCounted bool
}

func (p *port) markZero() {
	for i := range p.counters {
		p.counters[i].origin = series.Zero
	}
}

func (p *port) isIdle() bool { return p.requests == requestCounts{} }

// update reads as much as is needed to bring the port up to date.
func (r *reader) update(p *port, now time.Time) {
	interval := usedInterval
	if p.isIdle() {
		interval = idleInterval
	}
	isDue := p.moving || r.host.IsDue(p.readAt, now, interval)
	isUnusedFunction := p.device.virtual && !p.hasValues
	if isUnusedFunction && !isDue {
		return
	}

	requests, err := r.readRequests(p)
	switch {
	case err != nil || requests != p.requests:
		p.requests = requests
		r.readAll(p, now)
	case isUnusedFunction:
		p.markZero()
		p.readAt = now
	case isDue:
		r.readAll(p, now)
	}
}

func (r *reader) readRequests(p *port) (counts requestCounts, err error) {
	counts.sent, err = r.readNumber(p.dir + sentDir + "/" + request)
	if err != nil {
		return counts, err
	}
	counts.received, err = r.readNumber(p.dir + receivedDir + "/" + request)
	return counts, err
}

func (r *reader) readAll(p *port, now time.Time) {
	object, err := r.host.Kernel().Identify(p.dir + sentDir)
	if fault.IsAbsent(err) {
		p.gone = true
		return
	}
	if err == nil {
		p.object = object
	}

	p.moving = false
	for i, f := range r.files {
		c := &p.counters[i]
		value, err := r.readNumber(p.dir + f.path)
		c.err = err
		if err != nil {
			p.moving = p.moving || !fault.IsAbsent(err)
			continue
		}
		p.moving = p.moving || value != c.value
		c.value = value
		if value == 0 {
			c.origin = series.Zero
		} else {
			c.hasCounted = true
		}
	}
	p.hasValues = true
	p.readAt = now
}

func (r *reader) readNumber(path string) (uint64, error) {
	content, err := r.host.Read(path, r.buffer[:0])
	if err != nil {
		return 0, err
	}
	value, ok := text.Uint(string(content))
	if !ok {
		return 0, fault.Malformed("/"+path, "a number", string(content))
	}
	return value, nil
}

func (r *reader) report(out *collect.Output, p *port) {
	if !p.hasValues {
		return
	}
	ofPort := out.Labels().Text(semconv.DeviceNameKey, p.device.Name).Int(semconv.PortNumberKey, p.number)
	out.Begin(ofPort, "counters")
	identity := series.Identity{Object: p.object, Scope: p.device.scope}
	for i, f := range r.files {
		c := &p.counters[i]
		out.Fail(c.err)
		if c.err != nil || !c.hasCounted && !f.shownAtZero {
			continue
		}
		labels := ofPort.Text(semconv.DirectionKey, f.direction).Text(semconv.CMMessageTypeKey, f.messageType)
		out.Count(f.metric, labels, series.Reading{Value: c.value, Identity: identity, Origin: c.origin})
		c.origin = series.KernelTotal
	}
}
