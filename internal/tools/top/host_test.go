package top

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// watched is top on a scripted host, with a clock that the test moves.
type watched struct {
	Model
	t         *testing.T
	collector *testkit.Collector
	now       time.Time
}

// watch starts at noon, and has made the first collection.
func watch(t *testing.T, k host.Kernel, options ...func(*collect.Config)) *watched {
	patient := func(c *collect.Config) { c.ReadTimeout = time.Minute }
	// This makes a collection wait for the owners too.
	complete := func(c *collect.Config) { c.OneShot = true }
	w := &watched{t: t, now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)}
	w.collector = testkit.NewCollector(t, k, slices.Concat([]func(*collect.Config){patient, complete, Configure}, options)...)
	return w.after(0)
}

// after collects once more, so much later.
func (w *watched) after(wait time.Duration) *watched {
	w.now = w.now.Add(wait)
	c := Collect(w.t.Context(), w.collector.Engine)
	c.At = w.now
	w.Update(c)
	return w
}

func textOf(lines []Line) string {
	var screen strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&screen, strings.TrimRight(line.Text, " "))
	}
	return screen.String()
}

// want looks for each fragment in a view, in which any run of spaces counts as one. A fragment that begins with "not "
// must be missing.
func (w *watched) want(view View, fragments ...string) {
	w.t.Helper()
	screen := textOf(w.Screen(view, 80))
	var squeezed strings.Builder
	for line := range strings.Lines(screen) {
		fmt.Fprintln(&squeezed, strings.Join(strings.Fields(line), " "))
	}
	for _, fragment := range fragments {
		sought, mustLack := strings.CutPrefix(fragment, "not ")
		if strings.Contains(squeezed.String(), sought) == mustLack {
			w.t.Errorf("want %q:\n%s", fragment, screen)
		}
	}
}

// addCard adds an InfiniBand card of 400 Gb/s.
func addCard(k *testkit.Kernel, name, pciAddress string) {
	k.AddMLX5(name)
	k.Put(testkit.DeviceDir(name), "board_id MT_0000000838", "device/uevent PCI_SLOT_NAME="+pciAddress)
	k.Put(testkit.PortDir(name), "rate 400 Gb/sec (4X NDR)")
}

// gpuNode has mlx5_0 at 0000:10:00.0, mlx5_1 at 0000:11:00.0, and so on.
func gpuNode(cards int) *testkit.Kernel {
	k := testkit.NewKernel()
	for i := range cards {
		addCard(k, fmt.Sprint("mlx5_", i), fmt.Sprintf("0000:%d:00.0", 10+i))
	}
	return k
}

func addVirtualFunction(k *testkit.Kernel, name, pciAddress string) {
	addCard(k, name, pciAddress)
	k.Put(testkit.DeviceDir(name), "device/physfn -> ../0000:10:00.0")
	k.Put(testkit.PortDir(name), "rate 25 Gb/sec (1X EDR)")
}

// makeBond makes a device's port run over a bond of eth0 and eth1.
func makeBond(k *testkit.Kernel, device string) {
	k.Put(testkit.PortDir(device), "link_layer Ethernet", "gid_attrs/ndevs/0 bond0")
	k.Put("sys/class/net", "bond0/bonding/slaves eth0 eth1", "bond0/speed 200000", "eth0/speed 100000", "eth1/speed 100000",
		"eth0/bonding_slave/mii_status up", "eth1/bonding_slave/mii_status up")
}
