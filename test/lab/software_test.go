//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/test/guest"
)

// The kernel warns with these words whenever it is asked about a software port whose netdev has no speed.
const speedWarning = "speed is unknown"

func TestSoftRoCELogsNothing(t *testing.T) {
	guest.SoftRoCE(t)
	guest.Sh(t, "/bin/ip link add quiet0 type dummy; /bin/ip link set quiet0 up; rdma link add rxe9 type rxe netdev quiet0")
	guest.Undo(t, "rdma link delete rxe9; /bin/ip link delete quiet0")
	log := guest.OpenKernelLog(t)
	l := startLibrary(t)

	for _, step := range []struct{ command, operstate string }{
		{"carrier off", "down"}, {"carrier on", "up"}, {"down", "down"}, {"up", "up unknown"},
	} {
		guest.Sh(t, "/bin/ip link set quiet0 %s", step.command)
		guest.Until(t, "the link has changed", func() bool {
			return strings.Contains(step.operstate, strings.TrimSpace(guest.ReadFile(t, "/sys/class/net/quiet0/operstate")))
		})
		// The expected values are the driver's own. Asking for them also shows that this kernel does warn.
		guest.Sh(t, "sleep 0.3") // The kernel itself queries the port after each change, from a work queue.
		log.Logged(speedWarning)
		driver := func(file string) string {
			number, _, _ := strings.Cut(guest.ReadFile(t, "/sys/class/infiniband/rxe9/ports/1/"+file), ":")
			return number
		}
		state := driver("state")
		physicalState := driver("phys_state")
		rate := driver("rate")
		if !log.Logged(speedWarning) || !strings.Contains(rate, "(1X") {
			t.Fatalf("%s: the driver did not warn, or its rate %q has not one lane", step.command, rate)
		}
		want := []string{
			"port.state rxe9 -> " + state,
			"port.physical_state rxe9 -> " + physicalState,
			"port.info rxe9 Ethernet quiet0 link_width=1 -> 1",
			"port.speed rxe9 -> none",
		}
		l.want(want...)
		if log.Logged(speedWarning) {
			t.Errorf("%s: a collection made the kernel warn", step.command)
		}
		if step.command != "carrier off" {
			continue
		}

		guest.Undo(t, "rm -f /tmp/quiet.otelrdma /tmp/redacted.otelrdma")
		guest.Sh(t, "otelrdma doctor %[1]s || true; otelrdma record /tmp/quiet.otelrdma -n 1 %[1]s; otelrdma record /tmp/redacted.otelrdma --redact -n 1 %[1]s",
			"--read-timeout 20s")
		for _, script := range []string{"otelrdma show", "otelrdma show --root /tmp/quiet.otelrdma"} {
			points, _ := show(t, script)
			points.Want(t, want...)
		}
		redacted, _ := show(t, "otelrdma show --root /tmp/redacted.otelrdma")
		redacted.Want(t, "sum port.physical_state -> 7") // rxe0 has a link (5), and rxe9 is polling (2).
		if log.Logged(speedWarning) {
			t.Error("show, doctor or record made the kernel warn")
		}
	}
	l.log.Want(t)
}

// A container that has the host's /sys and /proc but its own network must not take its own d0 for the host's.
func TestSoftRoCEFromAnotherNetworkNamespace(t *testing.T) {
	guest.SoftRoCE(t)
	root := t.TempDir()
	guest.Sh(t, "mkdir %[1]s/sys %[1]s/proc; mount --bind /sys %[1]s/sys; mount --bind /proc %[1]s/proc", root)
	guest.Undo(t, "umount %[1]s/sys %[1]s/proc", root)
	// The kernel itself queries each port when a namespace is made, so that is done before the log is watched.
	guest.Sh(t, "mkdir -p /var/run; /bin/ip netns add container")
	guest.Undo(t, "/bin/ip netns delete container")
	log := guest.OpenKernelLog(t)

	for prefix, elsewhere := range map[string]bool{"": false, "/bin/ip netns exec container": true} {
		points, _ := show(t, prefix+" /bin/otelrdma show --root "+root)
		points.Want(t, "port.up rxe0 -> 1", "port.info rxe0 d0 -> 1")
		findings := guest.Sh(t, "%s /bin/otelrdma doctor --read-timeout 20s --root %s || true", prefix, root)
		if strings.Contains(findings, "netdev is in another network namespace") != elsewhere {
			t.Errorf("%q: doctor says\n%s", prefix, findings)
		}
	}
	if log.Logged(speedWarning) {
		t.Error("the kernel warned")
	}
}
