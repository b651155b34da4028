package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// portPlan is all that a port's sources need to know of the port's place in its device. When it changes, they are made anew.
type portPlan struct {
	topology.Port
	// attachment is what a port of an embedded switch had behind it when its role was decided.
	attachment topology.Attachment
	// onlyPort is set if the device has just one physical port.
	onlyPort bool
	// readsForDevice is set for one port of each device. The sources of the device's owners and temperatures are children
	// of that port's counters, so that they are read only after the firmware has answered.
	readsForDevice bool
}

// portList has the sources of a device's ports.
type portList struct {
	*device
	driver *driver
	// plans and sources have an element for each port. For an embedded switch they are nil until its roles are known.
	plans   []portPlan
	sources []*collect.Source
	// embeddedSwitch is nil unless the device is in switchdev mode.
	embeddedSwitch *embeddedSwitch
}

func (d *device) newPortList(numbers []int, driver *driver, description rdma.Identity) *portList {
	list := &portList{device: d, driver: driver}
	switch {
	case description.SubDevice:
		// The list stays empty. These ports would count the parent's traffic again, and each would repeat its errors.
	case description.Switchdev && len(numbers) > 0:
		list.embeddedSwitch = d.newEmbeddedSwitch(numbers)
	default:
		list.setPorts(topology.PlainPorts(numbers))
	}
	return list
}

// addChildren names the ports as children of the device's read. It fails if there are ports, and none can be read yet.
func (l *portList) addChildren(out *collect.Output) error {
	if l.embeddedSwitch != nil {
		return l.addSwitchChildren(out)
	}
	l.addPorts(out)
	return nil
}

func (l *portList) addSwitchChildren(out *collect.Output) error {
	s := l.embeddedSwitch
	outdated := l.rolesOutdated.Swap(false)
	if outdated || s.isDue() {
		ports, err := s.findRoles()
		if err != nil {
			return err
		}
		l.setPorts(ports)
	}
	s.noteUncertainUplink(out)
	l.addPorts(out)
	if s.portNameSource != nil {
		out.Child(s.portNameSource)
	}
	return nil
}

func (l *portList) addPorts(out *collect.Output) {
	for _, source := range l.sources {
		out.Child(source)
	}
}

// setPorts makes a source for each port whose plan has changed. The others keep theirs, with its open files.
func (l *portList) setPorts(ports []topology.Port) {
	plans := l.plansFor(ports)
	sources := make([]*collect.Source, len(plans))
	for i, plan := range plans {
		if i < len(l.plans) && l.plans[i] == plan {
			sources[i] = l.sources[i]
		} else {
			sources[i] = l.newPort(plan, l.driver)
		}
	}
	l.plans = plans
	l.sources = sources
}

func (l *portList) plansFor(ports []topology.Port) []portPlan {
	physicalPorts := 0
	for _, port := range ports {
		if port.Role.IsPhysical() {
			physicalPorts++
		}
	}
	firstWithCounters := slices.IndexFunc(ports, func(port topology.Port) bool { return port.OwnsCounters })

	plans := make([]portPlan, len(ports))
	for i, port := range ports {
		plans[i] = portPlan{
			Port:           port,
			onlyPort:       physicalPorts == 1,
			readsForDevice: i == firstWithCounters,
		}
		if l.embeddedSwitch != nil {
			plans[i].attachment = l.embeddedSwitch.attachments[i]
		}
	}
	return plans
}

// close closes the list's own files. The engine closes the ports' sources.
func (l *portList) close() {
	if l.embeddedSwitch != nil {
		l.embeddedSwitch.close()
	}
}
