package ports

import (
	"cmp"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// embeddedSwitch follows the roles of the ports of a device in switchdev mode, which change as functions come and go.
// A role follows from two things: the netdev that is behind the port, and that netdev's phys_port_name.
type embeddedSwitch struct {
	*device
	roles *topology.Switch
	// ports and attachments have an element for each port.
	ports       []*rdma.Port
	attachments []topology.Attachment

	// hasRoles is set once findRoles has succeeded, and certainty is what it found last.
	hasRoles  bool
	certainty topology.Certainty
	timer     refreshTimer

	// portNameSource reads the phys_port_name of new netdevs. It is nil while there are none.
	portNameSource *collect.Source
}

func (d *device) newEmbeddedSwitch(portNumbers []int) *embeddedSwitch {
	s := &embeddedSwitch{device: d, roles: topology.NewSwitch(d.kernelHost(), d.rdma.Name())}
	for _, number := range portNumbers {
		s.ports = append(s.ports, d.rdma.Port(number))
		s.attachments = append(s.attachments, topology.Attachment{Number: number})
	}
	return s
}

// isDue reports whether findRoles is to be called although no port has seen a change.
func (s *embeddedSwitch) isDue() bool { return !s.hasRoles || s.isCostlyRefreshDue(&s.timer) }

// findRoles returns the ports with their present roles. It can fail only until it has first succeeded.
func (s *embeddedSwitch) findRoles() ([]topology.Port, error) {
	s.timer.restart()
	statusErr := s.readAttachments()
	namesErr := s.readOrSchedulePortNames()
	failure := cmp.Or(statusErr, namesErr)

	ports, certainty := s.roles.Ports(s.attachments)
	if !s.hasRoles && certainty == topology.UplinkUnknown && failure != nil {
		// The port that failed may be the uplink. Its traffic must not start out in the series of another port.
		return nil, failure
	}
	s.hasRoles = true
	s.certainty = certainty
	return ports, nil
}

// readAttachments asks what is behind each port, which costs one firmware command a port. It returns the last failure.
//
// A port that does not answer keeps its attachment. The source of that port's state reports the failure to the user,
// and sets rolesOutdated if a later answer differs.
func (s *embeddedSwitch) readAttachments() error {
	var failure error
	for i, port := range s.ports {
		status, err := port.Status()
		if err == nil {
			s.attachments[i] = attachmentOf(s.attachments[i].Number, status)
		} else if !fault.IsAbsent(err) {
			failure = err
		}
	}
	return failure
}

func attachmentOf(portNumber int, status rdma.Status) topology.Attachment {
	attachment := topology.Attachment{
		Number: portNumber,
		Vacant: status.Netdev == "" && status.State != rdma.StateActive,
	}
	// If the netdev is in another network namespace, its name may be that of some other interface in ours.
	if !status.NetdevElsewhere {
		attachment.Netdev = status.Netdev
	}
	return attachment
}

// readOrSchedulePortNames sees to it that each new netdev's phys_port_name is read, which takes the RTNL lock
// (phys_port_name_show in the kernel's net/core/net-sysfs.c).
//
// The first time, no port can be read without the names, so they are read at once. Later they are left to a source of
// their own, so that the ports whose roles are known do not wait for the lock.
func (s *embeddedSwitch) readOrSchedulePortNames() error {
	s.portNameSource = nil
	unnamed := s.roles.Unasked(s.attachments)
	if !s.hasRoles {
		return s.roles.Ask(unnamed)
	}
	if len(unnamed) > 0 {
		s.portNameSource = s.newPortNameSource(unnamed)
	}
	return nil
}

func (s *embeddedSwitch) newPortNameSource(unnamed []topology.Attachment) *collect.Source {
	// This runs concurrently with the device's own read. It uses only roles and rolesOutdated, which allow that.
	read := func(out *collect.Output) error {
		err := s.roles.Ask(unnamed)
		out.Fail(err)
		if err == nil {
			s.rolesOutdated.Store(true)
		}
		return nil
	}
	return s.newSecondarySource("names of its ports", read)
}

func (s *embeddedSwitch) noteUncertainUplink(out *collect.Output) {
	switch s.certainty {
	case topology.UplinkUnknown:
		out.Note(noUplink(s.rdma.Name(), s.attachments[0].Number))
	case topology.AsRecorded:
		out.Note(uplinkNotRecorded(s.rdma.Name()))
	}
}

func (s *embeddedSwitch) close() {
	for _, port := range s.ports {
		port.Close()
	}
}
