//go:build lab

package lab

import (
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// longLifetime outlasts every test, so a neighbor with it never ends by expiry.
const longLifetime = 3600

// awaitAdvertised has the switch repeat itself, as a real one does, until it has been heard.
func (l *library) awaitAdvertised(cable *guest.Cable, name string) {
	l.t.Helper()
	query := lines("port.neighbor.info %s neighbor.name=%s id=%s port=%s", cable.Netdev, name, guest.SwitchAddress, cable.SwitchPort)
	guest.Until(l.t, name+" has been heard", func() bool {
		cable.Advertise(name, longLifetime)
		return l.points().Sum(query) == 1
	})
}

func (l *library) awaitNoNeighbor() {
	l.t.Helper()
	guest.Until(l.t, "the neighbor has gone", func() bool { return len(l.points().Select("port.neighbor.info")) == 0 })
}

func TestNeighborIsHeardOverEthernet(t *testing.T) {
	guest.WatchKernelLog(t)
	cable := guest.AddCable(t, "host0", "swp1")
	unrelated := guest.AddCable(t, "host1", "swp2")
	guest.AddSoftRoCE(t, "cabled0", cable.Netdev)
	startLibrary(t, instrument.WithDevices("cabled0")).want(noNeighbor)
	wantText(t, guest.Sh(t, "lab.test confine 65534 - - /bin/otelrdma show --devices cabled0 %s || true", neighborFlags), "CAP_NET_RAW")
	if cable.HasListener() {
		t.Error("something listens without the option")
	}

	l := startNeighbors(t, "cabled0")
	l.want(noNeighbor)
	if !cable.HasListener() || unrelated.HasListener() {
		t.Errorf("only %s should have joined the group:\n%s", cable.Netdev, guest.ReadFile(t, "/proc/net/dev_mcast"))
	}
	// These frames wait in the kernel for the next collection.
	unrelated.Advertise("stranger", longLifetime)
	cable.Advertise("leaf1", longLifetime)
	l.awaitNeighbor("cabled0 host0 leaf1 swp1 "+guest.SwitchAddress).Want(t, "sum port.neighbor.info -> 1")

	cable.Advertise("leaf1", 0)
	l.awaitNoNeighbor()

	l.awaitAdvertised(cable, "leaf2")
	cable.Advertise("leaf2", 1)
	l.awaitNoNeighbor()

	// The cable may have been moved, whichever end has lost the link.
	for _, end := range []string{cable.SwitchPort, cable.Netdev} {
		l.awaitAdvertised(cable, "leaf3")
		guest.Sh(t, "/bin/ip link set %[1]s down; /bin/ip link set %[1]s up", end)
		l.want(noNeighbor)
	}
	l.awaitAdvertised(cable, "leaf4")

	l.log.Want(t)
	guest.Must(t, l.Shutdown(t.Context()))
	guest.Until(t, "the socket is closed", func() bool { return !cable.HasListener() })
	if sent := cable.FramesFromHost(); sent != 0 {
		t.Errorf("the host has sent %d frames", sent)
	}
}

func TestNeighborOfEachMemberOfABond(t *testing.T) {
	guest.WatchKernelLog(t)
	active := guest.AddCable(t, "host0", "swp1")
	backup := guest.AddCable(t, "host1", "swp2")
	guest.Sh(t, "modprobe bonding max_bonds=0; /bin/ip link add bond0 type bond mode active-backup miimon 100")
	guest.Undo(t, "/bin/ip link delete bond0")
	guest.Sh(t, "for member in host0 host1; do /bin/ip link set $member down; /bin/ip link set $member master bond0; done; /bin/ip link set bond0 up")
	guest.AddSoftRoCE(t, "cabled0", "bond0")

	l := startNeighbors(t, "cabled0")
	l.awaitAdvertised(active, "leaf1")
	l.awaitAdvertised(backup, "leaf2")
	l.want("sum port.neighbor.info -> 2")

	guest.Sh(t, "/bin/ip link set host1 nomaster")
	l.want("sum port.neighbor.info -> 1", "port.neighbor.info leaf1 -> 1")
	guest.Until(t, "the socket is closed", func() bool { return !backup.HasListener() })
	l.log.Want(t)
}
