package ports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// This file has what the log and doctor say where something is missing although no read has failed. doctor shows an
// error of absence as a note, since the host just does not have the thing. It shows any other error as a problem.

const (
	sendRecording = "please report it with 'otelrdma record --redact', so that it can be supported"
	mountHostSys  = "mount the host's /sys read-only at /host/sys and set the root to /host"
)

// errNoCounters has one subject for all ports, so that the log has it only once.
var errNoCounters = &fault.Error{
	Subject: "port counters",
	Cause:   errors.New("sysfs has no counters/ directory, as is the case in a container's own /sys"),
	Remedy:  mountHostSys,
}

var errNetdevElsewhere = fault.Absent("ethtool statistics", "a port's netdev is in another network namespace",
	"run in the host's (hostNetwork), or leave out the ethtool family")

func noUplink(device string, port int) error {
	return &fault.Error{
		Subject: "uplink of " + device,
		Cause: fmt.Errorf("the device is in switchdev mode, and no port has a netdev that calls itself a physical port, "+
			"so there are no pause or link statistics and the device's traffic is given under port %d", port),
		Remedy: "run in the network namespace of the uplink (hostNetwork) with AF_NETLINK allowed; " +
			"a copy of /sys does not tell the uplink, but a new recording does",
	}
}

func uplinkNotRecorded(device string) error {
	return fault.Absent("uplink of "+device,
		"the recording does not say which port it is, so the first stands for it, as in the release that made it",
		"record the host anew")
}

func unknownStatistics(netdev string, count int) error {
	return fault.Absent("ethtool statistics of "+netdev,
		fmt.Sprintf("none of its %d is known, so the port has no pause or link error metrics", count), sendRecording)
}

func staleStatistics(netdev string) error {
	return &fault.Error{
		Subject: "ethtool statistics of " + netdev,
		Cause:   errors.New("not read, as the firmware refuses the port's other counters and the driver would repeat old values"),
		Remedy:  "look in the kernel's log for the command that fails",
	}
}

// noteUnsupportedAdapters names the host's adapters that have no RDMA device. They are the same in every network
// namespace, so only the view of our own looks for them.
func (v *view) noteUnsupportedAdapters(out *collect.Output) {
	if v.isOwn() && v.unsupportedTimer.isDue(v.kernelHost()) {
		v.unsupportedTimer.restart()
		v.unsupported = nil
		for _, adapter := range topology.UnsupportedAdapters(v.kernelHost()) {
			v.unsupported = append(v.unsupported, unsupportedAdapter(adapter))
		}
	}
	for _, note := range v.unsupported {
		out.Note(note)
	}
}

func unsupportedAdapter(adapter topology.UnsupportedAdapter) error {
	return fault.Absent(adapter.Product,
		fmt.Sprintf("this adapter (%s) is not supported, as its driver is no part of the kernel's RDMA subsystem", someOf(adapter.Devices)),
		"use its vendor's telemetry; there is no driver to load that would help")
}

// noteNoTraffic explains why a port has no traffic, although all of its counters could be read.
// hasNoCounters is set if it has no counter of either kind.
func (r *counterReader) noteNoTraffic(out *collect.Output, hardware []rdma.Counter, hasNoCounters bool) {
	const inContainer = "in a container, " + mountHostSys
	subject := fmt.Sprintf("traffic of %s port %d", r.rdma.Name(), r.Number)
	unknown := r.hardware.unknownNames(hardware)
	noteProblem := func(cause, remedy string) {
		if len(unknown) > 0 {
			cause += " (" + someOf(unknown) + ")"
		}
		out.Note(&fault.Error{Subject: subject, Cause: errors.New("the port gives none, as " + cause), Remedy: remedy})
	}
	noteAbsence := func(cause, remedy string) { out.Note(fault.Absent(subject, cause, remedy)) }

	switch {
	case r.driver.countsNoTraffic:
		noteAbsence("the driver "+r.driver.name+" does not count it", "its netdev's own statistics may")
		r.noteUnknownCounters(out, hardware)
	case r.driver == unknownDriver && hasNoCounters:
		noteProblem("its driver is unknown and shows no counters", inContainer+"; otherwise "+sendRecording)
	case r.driver == unknownDriver:
		noteProblem("its driver and its counters are unknown", sendRecording)
	case len(unknown) > 0:
		noteProblem("its counters do not have the names that are known for "+r.driver.name, sendRecording)
	case hasNoCounters:
		noteAbsence("this "+r.driver.name+" device shows no counters",
			"older kernels and virtual functions often have none; "+inContainer+", or allow AF_NETLINK")
	default:
		noteAbsence("this "+r.driver.name+" device does not count it",
			"a newer driver or firmware may; on a virtual function, see its parent")
	}
}

// noteUnknownCounters names the hardware counters that are exported as gauges because the driver's table lacks them.
func (r *counterReader) noteUnknownCounters(out *collect.Output, hardware []rdma.Counter) {
	unknown := r.hardware.unknownNames(hardware)
	if len(unknown) == 0 {
		return
	}
	// The subject is the driver, so that eight ports of one kind make one message.
	subject := "hardware counters of " + cmp.Or(r.driver.name, "an unknown driver")
	cause := "some are not known, so they feed no metric of their own and are exported as gauges (" + someOf(unknown) + ")"
	out.Note(fault.Absent(subject, cause, sendRecording))
}

// noteBoundSets says what per-QP counter sets cost. For each of a port's hardware counters, the kernel asks the firmware
// for every set anew (stat_get_doit_default_counter in core/nldev.c).
func (r *counterReader) noteBoundSets(out *collect.Output, counters int) {
	sets, _ := r.rdma.BoundSets() // This is only advice on cost, and without netlink no set can be seen.
	if sets == 0 {
		return
	}
	out.Note(fault.Absent("counter sets",
		fmt.Sprintf("%d are bound to queue pairs, and each adds %d firmware commands to every collection, %d in all", sets, counters, sets*counters),
		fmt.Sprintf("if nobody uses them: rdma statistic qp set link %s/%d auto off", r.rdma.Name(), r.Number)))
}

// someOf lists the first few names.
func someOf(names []string) string {
	const maxNames = 4
	list := strings.Join(names[:min(len(names), maxNames)], ", ")
	if len(names) > maxNames {
		list += fmt.Sprintf(" and %d more", len(names)-maxNames)
	}
	return list
}

// noteUnmatchedExclusions names the patterns that exclude no device. That is no error, since one setting may serve
// a whole fleet, but it may be a typing mistake.
func (v *view) noteUnmatchedExclusions(out *collect.Output, devices []*rdma.Device) {
	for _, pattern := range v.Devices.Exclude {
		matching := collect.Filter{Include: []string{pattern}}
		if !slices.ContainsFunc(devices, func(d *rdma.Device) bool { return matching.Allows(d.Name()) }) {
			out.Note(fault.Absent(fmt.Sprintf("the exclusion %q", pattern), "it matches no device of this host", "compare it with 'rdma dev'; it is a glob, as in mlx5_*"))
		}
	}
}
