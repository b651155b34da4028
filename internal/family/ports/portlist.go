package ports

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// portPlan is all that a port's sources need to know of its place in the device. When it changes they are made anew.
type portPlan struct {
	topology.Port
	// attachment is what a port of an embedded switch had behind it when its role was decided.
	attachment topology.Attachment
	// onlyPort means that the device has no other physical port.
	onlyPort bool
	// readsOwners is set for one port, whose answer shows that the device may be asked for its owners.
	readsOwners bool
}

// portList has the sources of a device's ports.
type portList struct {
	*device
	driver  *driver
	plans   []portPlan
	sources []*collect.Source

	// The rest is for an embedded switch, whose ports change their roles as functions come and go.
	embedded    *topology.Switch
	readers     []*rdma.Port
	attachments []topology.Attachment
	certainty   topology.Certainty
	surveyedAt  time.Time
	// asker is the source that asks new netdevs what they are, or nil while there are none.
	asker *collect.Source
}

func (d *device) newPortList(numbers []int, driver *driver, description rdma.Identity) *portList {
	list := &portList{device: d, driver: driver}
	switch {
	case description.SubDevice:
		// Its ports would count the parent's traffic again, and each would repeat the parent's errors.
	case description.Switchdev && len(numbers) > 0:
		list.embedded = topology.NewSwitch(d.kernelHost(), d.rdma.Name())
		for _, number := range numbers {
			list.readers = append(list.readers, d.rdma.Port(number))
			list.attachments = append(list.attachments, topology.Attachment{Number: number})
		}
	default:
		list.plan(topology.PlainPorts(numbers))
	}
	return list
}

// addTo names the ports as children of the device's read. It fails if there are ports, and none can be read yet.
func (l *portList) addTo(out *collect.Output) error {
	if l.embedded != nil {
		if err := l.keepRolesCurrent(out); err != nil {
			return err
		}
	}
	for _, source := range l.sources {
		out.Child(source)
	}
	if l.asker != nil {
		out.Child(l.asker)
	}
	return nil
}

func (l *portList) keepRolesCurrent(out *collect.Output) error {
	if l.portsChanged.Swap(false) || l.plans == nil {
		l.surveyedAt = time.Time{}
	}
	if l.due(&l.surveyedAt) {
		if err := l.survey(); err != nil {
			return err
		}
	}
	switch l.certainty {
	case topology.UplinkUnknown:
		out.Note(noUplink(l.rdma.Name(), l.plans[0].Number))
	case topology.AsRecorded:
		out.Note(uplinkNotRecorded(l.rdma.Name()))
	}
	return nil
}

// survey asks what is behind each port, at one firmware command a port. A port that does not answer keeps what it had.
// Its own source reports that failure, and asks for another survey when it has an answer again.
func (l *portList) survey() error {
	var failure error
	for i, reader := range l.readers {
		status, err := reader.Status()
		if err == nil {
			l.attachments[i] = attachmentOf(l.attachments[i].Number, status)
		} else if !fault.IsAbsent(err) {
			failure = err
		}
	}

	// Asking a netdev takes the RTNL lock. The first time there is nothing to read without the answers. Later, the
	// ports that are known must not wait for that lock.
	first := l.plans == nil
	l.asker = nil
	if unasked := l.embedded.Unasked(l.attachments); first {
		failure = cmp.Or(failure, l.embedded.Ask(unasked))
	} else if len(unasked) > 0 {
		l.asker = l.newAsker(unasked)
	}

	ports, certainty := l.embedded.Ports(l.attachments)
	if first && certainty == topology.UplinkUnknown && failure != nil {
		return failure // the port that failed may be the uplink, and the traffic must not start out on another
	}
	l.certainty = certainty
	l.plan(ports)
	return nil
}

func (l *portList) newAsker(unasked []topology.Attachment) *collect.Source {
	embedded, d := l.embedded, l.device
	return d.source("names of its ports", d.underRTNL(), func(out *collect.Output) error {
		err := embedded.Ask(unasked)
		out.Fail(err)
		if err == nil {
			d.portsChanged.Store(true)
		}
		return errNothingOfItsOwn
	})
}

func attachmentOf(number int, status rdma.Status) topology.Attachment {
	attachment := topology.Attachment{Number: number, Vacant: status.Netdev == "" && status.State != rdma.StateActive}
	if !status.NetdevElsewhere {
		attachment.Netdev = status.Netdev
	}
	return attachment
}

// plan keeps the sources of the ports whose place has not changed.
func (l *portList) plan(ports []topology.Port) {
	physical := 0
	for _, port := range ports {
		if port.Role.IsPhysical() {
			physical++
		}
	}
	owners := slices.IndexFunc(ports, func(port topology.Port) bool { return port.OwnsCounters })
	plans, sources := make([]portPlan, len(ports)), make([]*collect.Source, len(ports))
	for i, port := range ports {
		plans[i] = portPlan{Port: port, onlyPort: physical == 1, readsOwners: i == owners}
		if l.embedded != nil {
			plans[i].attachment = l.attachments[i]
		}
		if i < len(l.plans) && l.plans[i] == plans[i] {
			sources[i] = l.sources[i]
		} else {
			sources[i] = l.newPort(plans[i], l.driver)
		}
	}
	l.plans, l.sources = plans, sources
}

// close may be called on a nil list. The engine closes the ports' own sources.
func (l *portList) close() {
	if l == nil {
		return
	}
	for _, reader := range l.readers {
		reader.Close()
	}
}
