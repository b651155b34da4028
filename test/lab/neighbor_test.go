//go:build lab

package lab

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// This file tests neighbors on InfiniBand. The datagrams pass through the kernel's own ib_umad and ib_mad to the stand-in's switch.

const (
	askForInfo        = "class=0x81 method=0x01 attribute=0x11 hops=1"
	askForDescription = "class=0x81 method=0x01 attribute=0x10 hops=1"

	neighborFlags = " --neighbors --metrics " + semconv.PortNeighborInfo + " --read-timeout 20s"
	noNeighbor    = "port.neighbor.info -> none"
)

// These are the kernel's numbers for a port's state and its physical state.
const (
	stateDown, stateInit, stateActive = 1, 2, 4
	physicalPolling, physicalLinkUp   = 2, 5
)

// cabledHost has the stand-in's mlx5_0, whose cable leads to port 23 of leaf1.
type cabledHost struct {
	*guest.StandIn
	t *testing.T
	// checked is the number of mlx5_0's datagrams that wantSent has seen.
	checked int
}

// startCabledHost leaves ib_umad to the test. To unload that at the end shows that nothing has kept a node open.
func startCabledHost(t *testing.T) *cabledHost {
	h := &cabledHost{StandIn: guest.LoadStandIn(t, 0), t: t}
	guest.Undo(t, "rmmod ib_umad")
	h.AddWithCable("mlx5_0")
	h.SetSwitch(0, 0x0c42a103000a00ff, 23, "leaf1")
	return h
}

// wantSent checks all that mlx5_0 has sent since the last call.
func (h *cabledHost) wantSent(want ...string) {
	h.t.Helper()
	all := h.Datagrams(0)
	if got := all[h.checked:]; !slices.Equal(got, want) {
		h.t.Errorf("sent %q, want %q", got, want)
	}
	h.checked = len(all)
}

func startNeighbors(t *testing.T, devices string) *library {
	return startLibrary(t, instrument.WithNeighbors(), instrument.WithDevices(devices), instrument.WithMetrics(semconv.PortNeighborInfo, "rdma.reader.*"))
}

// awaitNeighbor collects until there is such a neighbor, since a collection does not wait for a slow query.
func (l *library) awaitNeighbor(words string) testkit.Points {
	l.t.Helper()
	l.until("port.neighbor.info "+words, 1)
	return l.points()
}

// askSmpquery returns a field of an attribute of the node that is one hop from mlx5_0.
func askSmpquery(t *testing.T, attribute, field string) string {
	t.Helper()
	output := guest.Sh(t, "smpquery -C mlx5_0 -P 1 -D %s 0,1", attribute)
	match := regexp.MustCompile(`(?m)^` + field + `:\.*(.*)$`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("no %s in:\n%s", field, output)
	}
	return match[1]
}

func TestNeighborIsAskedOnceForEachLinkUp(t *testing.T) {
	h := startCabledHost(t)
	h.AddVFWithCable("mlx5_1", 0)
	log := guest.OpenKernelLog(t)
	l := startNeighbors(t, "mlx5_*")
	guest.Until(t, "the module is missed", func() bool {
		l.want(noNeighbor)
		messages := l.log.Take()
		return len(messages) == 1 && strings.Contains(messages[0].Error(), "load the module ib_umad")
	})
	if _, err := os.Stat("/sys/module/ib_umad"); err == nil {
		t.Error("ib_umad has been loaded")
	}

	guest.LoadModules(t, "ib_umad")
	startLibrary(t, instrument.WithDevices("mlx5_*")).want(noNeighbor)
	// The check runs before each job, and may share its settings with the agent.
	wantText(t, guest.Sh(t, "OTELRDMA_NEIGHBORS=true otelrdma check --devices mlx5_0 --timeout 20s || true"), "1 of 1 ports active")
	h.wantSent()

	found := l.awaitNeighbor("mlx5_0 number=1").One(t, "port.neighbor.info")
	h.wantSent(askForInfo, askForDescription)
	guid := "0x" + strings.ReplaceAll(found.Attribute(semconv.NeighborIDKey), ":", "")
	got := []string{guid, found.Attribute(semconv.NeighborPortKey), found.Attribute(semconv.NeighborNameKey)}
	want := []string{askSmpquery(t, "nodeinfo", "Guid"), askSmpquery(t, "nodeinfo", "LocalPort"), askSmpquery(t, "nodedesc", "Node Description")}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, and smpquery %q", got, want)
	}
	h.checked = len(h.Datagrams(0))

	// None of these is a new link, so the switch's new name goes unseen.
	h.SetSwitch(0, 0x0c42a103000b00ff, 7, "leaf2")
	h.SetLinkErrors(0, 0, 1)
	guest.Sh(t, "rdma dev set mlx5_0 name mlx5_7")
	l.awaitNeighbor("mlx5_7 leaf1 0c42:a103:000a:00ff neighbor.port=23")
	h.wantSent()

	// The link has gone and come back between two collections.
	h.SetLinkErrors(0, 1, 1)
	l.awaitNeighbor("leaf2 0c42:a103:000b:00ff neighbor.port=7").Want(t, "sum port.neighbor.info -> 1")
	h.wantSent(askForInfo, askForDescription)

	h.SetLink(0, stateDown, physicalPolling)
	l.want(noNeighbor)
	h.SetLinkErrors(0, 2, 1)
	h.SetSwitch(0, 0x0c42a103000c00ff, 8, "leaf3")
	h.SetLink(0, stateInit, physicalLinkUp)
	l.awaitNeighbor("leaf3")
	h.SetLink(0, stateActive, physicalLinkUp)
	l.want("port.neighbor.info leaf3 -> 1", "reader.errors -> none")
	h.wantSent(askForInfo, askForDescription)

	l.log.Want(t)
	if sent := h.Datagrams(1); len(sent) > 0 {
		t.Errorf("the virtual function has sent %q", sent)
	}
	if open := countDescriptors(t, "/dev/infiniband/"); open > 0 {
		t.Errorf("%d nodes are still open", open)
	}
	if log.Logged("infiniband") {
		t.Errorf("the kernel has logged:\n%s", guest.Sh(t, "dmesg | tail"))
	}
}

func TestSilentNeighborIsLeftAloneUntilTheLinkHasBeenDown(t *testing.T) {
	h := startCabledHost(t)
	guest.LoadModules(t, "ib_umad")
	h.SilenceSwitch(0, true)
	l := startNeighbors(t, "mlx5_0")
	l.until("reader.errors", 1)
	l.log.Want(t, "neighbor of mlx5_0 port 1: the other end did not answer")

	h.SilenceSwitch(0, false)
	for range 3 {
		l.want(noNeighbor, "reader.errors -> 1", "reader.up mlx5_0 port -> 1")
	}
	h.wantSent(askForInfo)

	h.SetLink(0, stateDown, physicalPolling)
	l.want(noNeighbor)
	h.SetLink(0, stateActive, physicalLinkUp)
	l.awaitNeighbor("leaf1")
	h.wantSent(askForInfo, askForDescription)
}

func TestNeighborNeedsPermissionAndStaysTextInARecording(t *testing.T) {
	h := startCabledHost(t)
	guest.LoadModules(t, "ib_umad")
	const flags = neighborFlags + " --devices mlx5_0"
	wantText(t, guest.Sh(t, "lab.test confine 65534 - - /bin/otelrdma show %s || true", flags), "permission denied", "/dev/infiniband/umad*")
	h.wantSent()

	// A container's copy of a node can be outdated, and lead to another device.
	output := guest.Sh(t, `node=/dev/infiniband/$(basename /sys/class/infiniband/mlx5_0/device/infiniband_mad/umad*)
		mount --bind /dev/null $node
		otelrdma show %s || true
		umount $node`, flags)
	wantText(t, output, "is not the device that sysfs describes")
	h.wantSent()

	// It fills all 64 bytes, so no NUL ends it.
	filler := strings.Repeat("x", 48)
	h.SetSwitch(0, 0x0c42a103000a00ff, 23, "\x1b[2J\"secret\"\n\xff%s"+filler)
	file := t.TempDir() + "/recording"
	guest.Sh(t, "otelrdma record %s -n 2 --interval 100ms %s", file, flags)
	h.wantSent(askForInfo, askForDescription)
	replayed, messages := show(t, "otelrdma show --root "+file+flags)
	want := `\x1b[2J"secret"\x0a\xff%s` + filler
	if name := replayed.One(t, "port.neighbor.info").Attribute(semconv.NeighborNameKey); name != want || messages != "" {
		t.Errorf("got %q, want %q\n%s", name, want, messages)
	}
	h.wantSent()
}
