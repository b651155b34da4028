package ports

import (
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// notablePauseShare is the share of the time from which pauses count as trouble. A busy lossless fabric always has a
// few, and the shipped alerts begin at three times as many.
const notablePauseShare = 0.01

// lastStatistics has those of a netdev's statistics that are exported, as they were last read. One call gives all of
// them, so a single error that moves has them all read at every collection.
type lastStatistics struct {
	slowValue
	values []ethtool.Statistic
}

// netdevKey names a netdev for as long as it is neither renamed nor made anew.
type netdevKey struct {
	name string
	id   uint64
}

func (p *port) lastStatisticsOf(netdev netdevKey) *lastStatistics {
	if p.lastStatistics[netdev] == nil {
		if p.lastStatistics == nil {
			p.lastStatistics = map[netdevKey]*lastStatistics{}
		}
		p.lastStatistics[netdev] = new(lastStatistics)
	}
	return p.lastStatistics[netdev]
}

// expireStatistics is called when a link has changed. It has the statistics of these netdevs read at once, and forgets
// those of all others.
func (p *port) expireStatistics(netdevs []string) {
	for key, last := range p.lastStatistics {
		last.expire()
		if !slices.Contains(netdevs, key.name) || key.id != ethtool.ID(p.host, key.name) {
			delete(p.lastStatistics, key)
		}
	}
}

// update takes the result of a call. After one that gave nothing of use, the next collection calls again.
func (l *lastStatistics) update(slow *slowRounds, table statisticsTable, values []ethtool.Statistic) {
	var known []ethtool.Statistic
	for _, value := range values {
		if table[value.Name] != nil {
			known = append(known, value)
		}
	}
	if len(known) == 0 {
		l.expire()
		return
	}
	slow.noteRead(&l.slowValue, l.showsTrouble(table, known))
	l.values = known
}

// showsTrouble reports whether an error counter has moved since the last values, or the link has been paused much.
func (l *lastStatistics) showsTrouble(table statisticsTable, values []ethtool.Statistic) bool {
	before := make(map[string]uint64, len(l.values))
	for _, value := range l.values {
		before[value.Name] = value.Value
	}
	return slices.ContainsFunc(values, func(value ethtool.Statistic) bool {
		old, wasThere := before[value.Name]
		if !wasThere || old == value.Value {
			return false
		}
		s := table[value.Name]
		if s.metric.Name == semconv.PauseTime {
			pausedNanoseconds := float64(value.Value-old) * float64(s.scale)
			return pausedNanoseconds > notablePauseShare*float64(time.Since(l.readAt))
		}
		return slices.Contains(errorMetrics, s.metric.Name)
	})
}
