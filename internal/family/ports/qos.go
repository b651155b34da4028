package ports

import (
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/semconv"
)

// qos is what a netdev's DCB settings say. What is not known is empty.
type qos struct{ priorities, trust string }

// qosReader reads the DCB settings of one physical Ethernet netdev.
//
// The checks compare the ports' settings, and each port's are read at a time of its own. If all were changed alike,
// the first to be read again would stand out among the others' old values. So a reader that finds a change reports
// nothing yet, and has all ports read together in the next collection.
type qosReader struct {
	*port
	netdev string
	// isCommonRead is set for the first read of a source that was made for that.
	isCommonRead bool
}

func (p *port) newQoS(netdev string, isCommonRead bool) *collect.Source {
	r := &qosReader{port: p, netdev: netdev, isCommonRead: isCommonRead}
	return p.newSeldomSource("QoS of "+netdev, r.read)
}

func (r *qosReader) read(out *collect.Output) error {
	settings, err := netdev.QoSSettings.Ask(r.kernelHost(), r.netdev)
	if err != nil {
		return fault.Wrap("DCB settings of "+r.netdev, err)
	}
	now := r.describe(settings)
	if r.noteChange(now) {
		r.qosChanges.Add(1)
		return nil
	}
	if now != (qos{}) {
		labels := r.labels(out).Text(semconv.InterfaceKey, r.netdev)
		out.Level(r.metrics.qos, labels.Text(semconv.PFCPrioritiesKey, now.priorities).Text(semconv.TrustKey, now.trust), 1)
	}
	return nil
}

// noteChange reports whether the settings have changed without the other ports' being read too. In a recording or a
// copy of sysfs, all are read at every collection.
func (r *qosReader) noteChange(now qos) bool {
	last, wasRead := r.lastQoS[r.netdev]
	if r.lastQoS == nil {
		r.lastQoS = map[string]qos{}
	}
	r.lastQoS[r.netdev] = now
	isAlone := !r.isCommonRead && r.kernelHost().IsLive()
	r.isCommonRead = false
	return wasRead && now != last && isAlone
}

func (r *qosReader) describe(settings netdev.QoS) qos {
	described := qos{priorities: listPriorities(settings.PFC)}
	switch {
	case settings.MapsDSCP:
		described.trust = "dscp"
	case r.driver == mlx5:
		// mlx5 has entries for DSCP exactly while it trusts that (drivers/net/ethernet/mellanox/mlx5/core/en_dcbnl.c).
		// With other drivers, their absence proves nothing.
		described.trust = "pcp"
	}
	return described
}

// listPriorities returns the numbers of the bits that are set, as in "3,4". It returns "" if mask is nil.
func listPriorities(mask *uint8) string {
	if mask == nil {
		return ""
	}
	if *mask == 0 {
		return "none"
	}
	var numbers []string
	for priority := range 8 {
		if *mask&(1<<priority) != 0 {
			numbers = append(numbers, strconv.Itoa(priority))
		}
	}
	return strings.Join(numbers, ",")
}
