// Package ethtool reads a netdev's driver statistics, as "ethtool -S" does. It needs no privilege.
// The kernel answers in ethtool_get_stats and ethtool_get_strings of net/ethtool/ioctl.c.
package ethtool

import (
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers"
)

// Statistic is a number under the driver's name for it.
type Statistic struct {
	Name  string
	Value uint64
}

// Reader reads one netdev of the caller's network namespace. It is not safe for concurrent use.
type Reader struct {
	host       *host.Host
	netdev     string
	replies    []nldev.Counter
	statistics []Statistic
	backoff    host.Backoff
}

// NewReader returns a Reader for the netdev with that name in /sys/class/net. It reads nothing yet.
func NewReader(h *readers.Host, netdev string) *Reader {
	return &Reader{host: host.Of(h), netdev: netdev}
}

// Statistics returns values that are valid until the next call. Each is under its right name even
// when the list changes meanwhile. A netdev that keeps failing is asked less and less often.
//
// The kernel holds its RTNL lock throughout, which stalls all network configuration on the host. On a
// virtual function under load the call is known to block.
func (r *Reader) Statistics() ([]Statistic, error) {
	if err := r.backoff.Waiting(); err != nil {
		return nil, err
	}
	var err error
	r.replies, err = statisticsQuestion.AskAgain(r.host, r.netdev, r.replies)
	if err != nil {
		return nil, r.backoff.Failed(fault.Wrap("ethtool statistics of "+r.netdev, err))
	}
	r.backoff.Succeeded()
	r.statistics = r.statistics[:0]
	for _, reply := range r.replies {
		// Some drivers indent their names, to shape the output of "ethtool -S".
		r.statistics = append(r.statistics, Statistic{Name: text.TrimString(reply.Name), Value: reply.Value})
	}
	return r.statistics, nil
}

// Members returns the netdevs that have the statistics of netdev: a bond's members, or else netdev itself.
func Members(h *readers.Host, netdev string) ([]string, error) {
	members, isBond, err := topology.BondMembers(host.Of(h), netdev)
	if !isBond && err == nil {
		return []string{netdev}, nil
	}
	return members, err
}

// ID returns a number that changes when netdev is re-created, or 0 if that is not known.
func ID(h *readers.Host, netdev string) uint64 {
	id, _ := host.Of(h).Kernel().Identify("sys/class/net/" + netdev)
	return id
}
