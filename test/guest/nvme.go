//go:build lab

package guest

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// NVMeSubsystem is the name of the one subsystem that an [NVMeTarget] has.
const NVMeSubsystem = "nqn.2026-01.org.example:scratch"

// NVMeQueues is how many connections a controller from [NVMeTarget.Connect] makes: one for commands, and one for I/O.
const NVMeQueues = 2

const (
	nvmetDir     = "/sys/kernel/config/nvmet"
	subsystemDir = nvmetDir + "/subsystems/" + NVMeSubsystem
)

// DisableNVMeMultipath loads the host's driver anew without its multipath, until the test ends.
func DisableNVMeMultipath(t testing.TB) {
	unload := func() {
		// The newest module is listed first. A controller that has been deleted may hold one for a moment.
		const script = "grep -o '^nvme[a-z_]*' /proc/modules | xargs -r rmmod"
		Until(t, "NVMe's modules are unloaded", func() bool { return exec.Command("/bin/sh", "-c", script).Run() == nil })
	}
	unload()
	t.Cleanup(unload)
	Sh(t, "modprobe nvme_core multipath=N")
}

// NVMeTarget is the kernel's own target for NVMe over RDMA. It is set up through configfs, as
// drivers/nvme/target/configfs.c describes.
type NVMeTarget struct {
	t     testing.TB
	ports int
}

// NewNVMeTarget makes a subsystem that has a RAM disk as its first namespace, until the test ends.
func NewNVMeTarget(t testing.TB) *NVMeTarget {
	Sh(t, `modprobe brd rd_nr=1 rd_size=16384
		modprobe -a nvme_rdma nvmet_rdma
		[ -e %s ] || mount -t configfs configfs /sys/kernel/config`, nvmetDir)
	Must(t, os.Mkdir(subsystemDir, 0o755))
	Undo(t, "rmdir %[1]s/namespaces/* %[1]s", subsystemDir)
	WriteFile(t, subsystemDir+"/attr_allow_any_host", "1")
	target := &NVMeTarget{t: t}
	target.AddNamespace(1)
	return target
}

// AddNamespace offers the RAM disk once more, under this number.
func (n *NVMeTarget) AddNamespace(number int) {
	dir := fmt.Sprint(subsystemDir, "/namespaces/", number)
	Must(n.t, os.Mkdir(dir, 0o755))
	WriteFile(n.t, dir+"/device_path", "/dev/ram0")
	WriteFile(n.t, dir+"/enable", "1")
}

// RemoveNamespace takes a namespace away. The hosts notice a moment later.
func (n *NVMeTarget) RemoveNamespace(number int) {
	Must(n.t, os.Remove(fmt.Sprint(subsystemDir, "/namespaces/", number)))
}

// NVMePort is an address and a port number at which the target listens.
type NVMePort struct {
	t   testing.TB
	dir string
}

// Listen offers the subsystem at an address.
func (n *NVMeTarget) Listen(address string, port int) *NVMePort {
	n.ports++
	p := &NVMePort{t: n.t, dir: fmt.Sprint(nvmetDir, "/ports/", n.ports)}
	Must(n.t, os.Mkdir(p.dir, 0o755))
	Undo(n.t, "rm -f %[1]s/subsystems/*; rmdir %[1]s", p.dir)
	family := "ipv6"
	if netip.MustParseAddr(address).Is4() {
		family = "ipv4"
	}
	WriteFile(n.t, p.dir+"/addr_adrfam", family)
	WriteFile(n.t, p.dir+"/addr_trtype", "rdma")
	WriteFile(n.t, p.dir+"/addr_traddr", address)
	WriteFile(n.t, p.dir+"/addr_trsvcid", fmt.Sprint(port))
	p.Open()
	return p
}

// Open undoes Close.
func (p *NVMePort) Open() { Must(p.t, os.Symlink(subsystemDir, p.dir+"/subsystems/"+NVMeSubsystem)) }

// Close ends the port's connections, and has new ones refused.
func (p *NVMePort) Close() { Must(p.t, os.Remove(p.dir+"/subsystems/"+NVMeSubsystem)) }

// SetANAState sets what the port tells its hosts about the access to its namespaces, such as "inaccessible".
func (p *NVMePort) SetANAState(state string) { WriteFile(p.t, p.dir+"/ana_groups/1/ana_state", state) }

// NVMeController is the name of a host's controller, such as "nvme0".
type NVMeController string

// Connect makes a controller for the subsystem, which lasts until the test ends. It tries to connect again each second
// once it has lost its target. options must have traddr.
func (n *NVMeTarget) Connect(options string) NVMeController {
	controller, err := n.TryToConnect("nqn=" + NVMeSubsystem + ",nr_io_queues=1,queue_size=16,reconnect_delay=1," + options)
	Must(n.t, err)
	Until(n.t, "the controller has found its namespace", func() bool { return len(controller.Namespaces()) > 0 })
	return controller
}

// TryToConnect gives the kernel the options of a new controller, as "nvme connect" does.
func (n *NVMeTarget) TryToConnect(options string) (NVMeController, error) {
	fabrics, err := os.OpenFile("/dev/nvme-fabrics", os.O_RDWR, 0)
	Must(n.t, err)
	defer fabrics.Close()
	if _, err := fabrics.WriteString("transport=rdma," + options); err != nil {
		return "", err
	}
	var instance int
	_, err = fmt.Fscanf(fabrics, "instance=%d", &instance)
	Must(n.t, err)
	controller := NVMeController(fmt.Sprint("nvme", instance))
	n.t.Cleanup(func() { controller.Delete(n.t) })
	return controller, nil
}

func (c NVMeController) dir() string { return "/sys/class/nvme/" + string(c) }

// Delete disconnects the controller, if it is still there.
func (c NVMeController) Delete(t testing.TB) {
	if _, err := os.Stat(c.dir()); err == nil {
		WriteFile(t, c.dir()+"/delete_controller", "1")
	}
}

// Namespaces returns the directories of the controller's block devices.
func (c NVMeController) Namespaces() []string {
	dirs, _ := filepath.Glob(c.dir() + "/nvme*") // It fails only for a bad pattern.
	return dirs
}

// Disk waits for the device file of the controller's namespace with that index, and returns its path.
func (c NVMeController) Disk(t testing.TB, index int) string {
	Until(t, "the controller has the namespace", func() bool { return len(c.Namespaces()) > index })
	// With multipath, nvme0c1n1 is reached through nvme0n1.
	name := strings.Replace(filepath.Base(c.Namespaces()[index]), "c"+strings.TrimPrefix(string(c), "nvme")+"n", "n", 1)
	disk := "/dev/" + name
	// The kernel may look for partitions later, and that would be among the test's reads. Once it has begun, an open waits for it.
	Until(t, "the kernel has begun to read the disk", func() bool {
		return strings.Fields(ReadFile(t, c.Namespaces()[index]+"/stat"))[0] != "0"
	})
	Until(t, "the disk can be opened", func() bool {
		file, err := os.Open(disk)
		return err == nil && file.Close() == nil
	})
	return disk
}
