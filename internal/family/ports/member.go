package ports

import (
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// errNoStatistics keeps a netdev without statistics from showing as a reader that is up.
var errNoStatistics = fault.Absent("ethtool statistics", "the netdev has none that are known", "")

// claims give each netdev to one port, so that two devices on it do not count it twice.
type claims struct {
	mu     sync.Mutex
	owners map[string]*member
}

func (c *claims) claim(m *member) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if owner := c.owners[m.netdev]; owner == nil || owner.driver == rxe && m.driver != rxe {
		if c.owners == nil {
			c.owners = map[string]*member{}
		}
		c.owners[m.netdev] = m
	}
	return c.owners[m.netdev] == m
}

func (c *claims) release(m *member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.owners[m.netdev] == m {
		delete(c.owners, m.netdev)
	}
}

const (
	slowCall = 250 * time.Millisecond
	// A netdev that was slow twice in a row rests for this many times as long, so that it holds the lock 0.5% of the time.
	restFactor  = 200
	longestRest = 4 * time.Minute
)

// member reads the statistics of one physical netdev.
type member struct {
	*port
	netdev    string
	inBond    bool
	reader    *ethtool.Reader
	wasSlow   bool
	restUntil time.Time

	// sharesFirmware means that the netdev is of the function whose firmware answers for the port's counters.
	sharesFirmware bool
}

func (p *port) newMember(netdev string, id uint64, inBond bool) *collect.Source {
	m := &member{port: p, netdev: netdev, inBond: inBond, reader: ethtool.NewReader(p.host, netdev)}
	m.sharesFirmware = !inBond || topology.DeviceFunction(p.kernelHost(), p.rdma.Name()).HasNetdev(netdev)
	source := p.device.source(netdev, p.underRTNL(), m.read)
	source.Family = semconv.FamilyEthtool
	source.Identity = p.netdevIdentity(netdev, id)
	source.Close = func() { p.claims.release(m) }
	return source
}

func (m *member) read(out *collect.Output) error {
	if !m.claims.claim(m) {
		return errNoStatistics
	}
	// mlx5 drops the firmware's errors and gives the values that it last had (en_stats.c). Only another read shows that.
	if m.driver == mlx5 && m.sharesFirmware && m.refused.Load() {
		return staleStatistics(m.netdev)
	}
	began := time.Now()
	if began.Before(m.restUntil) {
		out.Defer()
		return nil
	}
	values, err := m.reader.Statistics()
	took := time.Since(began)
	if took > slowCall && m.wasSlow {
		m.restUntil = time.Now().Add(min(took*restFactor, longestRest))
	}
	m.wasSlow = took > slowCall

	known, gaveTraffic := m.report(out, values)
	if m.lacksTraffic.Load() && !gaveTraffic && (err == nil || fault.IsAbsent(err)) {
		out.Note(errNoCounters)
	}
	if err == nil && !known {
		m.restUntil = time.Now().Add(describeEvery) // not worth the lock
		// Soft-RoCE runs on any netdev, so nothing is expected of that.
		if len(values) > 0 && m.wantsStatistics && m.driver != rxe {
			out.Note(unknownStatistics(m.netdev, len(values)))
		}
		return errNoStatistics
	}
	return err
}
