//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// carried expects that a path has carried so many blocks of 4 KiB.
func carried(path string, writes, reads int) string {
	return lines(`
		nvme.path.requests %[1]s write -> %[2]d
		nvme.path.requests %[1]s read -> %[3]d
		nvme.path.io %[1]s write -> %[4]d
		nvme.path.io %[1]s read -> %[5]d`, path, writes, reads, 4096*writes, 4096*reads)
}

func TestNVMePathDropsAndReturns(t *testing.T) {
	guest.SoftRoCEPair(t)
	target := guest.NewNVMeTarget(t)
	overIPv4 := target.Listen(guest.FarAddress, 4420)
	overIPv6 := target.Listen(guest.FarAddress6, 4420)
	overIPv6.SetANAState("non-optimized")
	// The first path crosses the cable. The second stays within the far device.
	first := target.Connect(nearToFar)
	second := target.Connect("traddr=" + guest.FarAddress6)
	_, err := target.TryToConnect("nqn=nqn.2014-08.org.nvmexpress.discovery," + nearToFar)
	guest.Must(t, err)
	firstPath := lines("%s %s %s %s number=1", guest.NVMeSubsystem, first, guest.FarAddress, near)
	secondPath := lines("%s %s %s %s number=1", guest.NVMeSubsystem, second, guest.FarAddress6, far)
	disk := first.Disk(t, 0)

	l := startLibrary(t, instrument.WithFamilies("nvme", "check"), instrument.WithCountFromZero())
	guest.Direct(t, disk, 30, 20, 4096)
	l.want(carried(firstPath, 30, 20), carried(secondPath, 0, 0), "nvme.path.up -> 2 points", "sum nvme.path.up -> 2", "check.failing -> none",
		"nvme.path.namespaces optimized "+firstPath+" -> 1", "nvme.path.namespaces non-optimized "+secondPath+" -> 1")

	overIPv4.Close()
	l.until("nvme.path.up "+firstPath, 0)
	guest.Direct(t, disk, 7, 5, 4096)
	l.want(carried(firstPath, 30, 20), carried(secondPath, 7, 5), "check.failing nvme_path warning "+near+" -> 1", "sum check.failing -> 1")

	// A collector that starts now cannot tell the device of the path that is down.
	points, messages := show(t, asNobody+"otelrdma show --families nvme")
	points.Want(t, lines("nvme.path.up %s -> 0", first), "nvme.* "+near+" -> none", "nvme.path.up "+secondPath+" -> 1")
	wantText(t, messages, lines("RDMA device of %s: not known", first))

	overIPv6.SetANAState("inaccessible")
	l.until("check.failing nvme_access failed "+far, 1)
	overIPv6.SetANAState("non-optimized")
	overIPv4.Open()
	l.until("nvme.path.up "+firstPath, 1)
	l.until("nvme.path.namespaces non-optimized", 1)
	guest.Direct(t, disk, 3, 0, 4096)
	points = l.want("sum nvme.path.requests write -> 40", "sum nvme.path.up -> 2", "check.failing -> none")
	if points.Sum("nvme.path.requests write "+firstPath) < 30 {
		t.Errorf("the path's total did not last through its outage:\n%s", points)
	}
	l.log.Want(t)
}

func TestNVMePathsToOneTargetAreToldApart(t *testing.T) {
	guest.SoftRoCEPair(t)
	target := guest.NewNVMeTarget(t)
	target.Listen(guest.FarAddress, 4420)
	chosen := target.Connect(nearToFar)
	unchosen := target.Connect("traddr=" + guest.FarAddress)
	want := lines("nvme.path.up %s %s -> 1\nnvme.path.up %s %s -> 1", chosen, near, unchosen, far)

	guest.Sh(t, asNobody+"otelrdma record /tmp/nvme-redacted --redact -n 1 --families nvme,cm --read-timeout 20s")
	guest.Undo(t, "rm /tmp/nvme-redacted")
	points, messages := show(t, "otelrdma show --families nvme,cm --root /tmp/nvme-redacted")
	points.Want(t, want, lines("port.cm.messages %s transmit req -> %d", near, guest.NVMeQueues))
	content := guest.Sh(t, "zcat </tmp/nvme-redacted")
	if messages != "" || strings.Contains(content, "scratch") || strings.Contains(content, "198.51.100") {
		t.Errorf("%s\n%s", messages, content)
	}
}

func TestNVMeWithoutMultipath(t *testing.T) {
	guest.DisableNVMeMultipath(t)
	guest.SoftRoCEPair(t)
	target := guest.NewNVMeTarget(t)
	target.Listen(guest.FarAddress, 4420)
	controller := target.Connect(nearToFar)
	path := lines("%s %s", controller, near)
	disk := controller.Disk(t, 0)
	wantText(t, controller.Namespaces()[0], lines("/%sn1", controller))

	l := startLibrary(t, instrument.WithFamilies("nvme"), instrument.WithCountFromZero())
	guest.Direct(t, disk, 10, 4, 4096)
	l.want(carried(path, 10, 4))

	// The kernel reads a new disk's partition table, so from here on only the writes are known.
	target.AddNamespace(2)
	guest.Direct(t, controller.Disk(t, 1), 5, 0, 4096)
	l.want("nvme.path.requests write -> 15", "nvme.path.namespaces -> 2")
	target.RemoveNamespace(1)
	l.until("nvme.path.namespaces", 1)
	l.want("nvme.path.requests write -> 15")

	controller.Delete(t)
	l.want("nvme.* -> none", "reader.up -> none")
	l.log.Want(t)
}
