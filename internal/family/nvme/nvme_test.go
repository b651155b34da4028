package nvme_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

const (
	scratch  = "nqn.2026-01.org.example:scratch"
	toTarget = "traddr=192.0.2.9,trsvcid=4420"
	target   = "192.0.2.9:4420"
)

var nvme0 = testkit.NVMeDir("nvme0")

func onlyNVMe(c *collect.Config) { c.Families.Include = []string{"nvme"} }

// newHost has the devices mlx5_1 and mlx5_2, with those indexes. The controller nvme0 uses the first.
func newHost() *testkit.Kernel {
	k := testkit.NewKernel()
	for index, name := range []string{"mlx5_1", "mlx5_2"} {
		k.AddMLX5(name)
		k.AddNetlink(name, uint32(index+1), "", "")
	}
	k.AddNVMe("nvme0", scratch, toTarget)
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 50, 100)
	k.SetNVMeConnections(1, "192.0.2.1", target)
	return k
}

func TestAPathHasItsTrafficAndItsDeviceAtOnce(t *testing.T) {
	k := newHost()
	k.SetNVMeTraffic("nvme0", "nvme0n2", 1, 2) // A private namespace has no multipath device.
	k.Put(nvme0, "nvme0c0n1/ana_state non-optimized", "ng0n2/dev 1")
	c := testkit.NewCollector(t, k, onlyNVMe)
	c.Want(`
		nvme.path.up ` + scratch + ` nvme0 192.0.2.9 mlx5_1 number=1 -> 1
		nvme.path.requests mlx5_1 read -> 51
		nvme.path.requests write -> 102
		nvme.path.io read -> 208896
		nvme.path.io write -> 417792
		nvme.path.namespaces non-optimized -> 1
		sum nvme.path.namespaces -> 2
		nvme.* -> 7 points`)
	c.Log.Want(t)
	if reads := k.Reads("hwmon"); reads > 0 {
		t.Errorf("%d reads that would reach the target", reads)
	}
}

func TestWhatIsNoPath(t *testing.T) {
	k := testkit.NewKernel()
	k.Put(nvme0, "transport pcie", "state live")
	k.Put(testkit.NVMeDir("nvme1"), "transport tcp", "state live")
	k.AddNVMe("nvme2", "nqn.2014-08.org.nvmexpress.discovery", toTarget)
	k.Remove(testkit.NVMeDir("nvme2") + "/cntrltype")
	k.AddNVMe("nvme3", "nqn.2026-01.org.example:directory", toTarget)
	k.Put(testkit.NVMeDir("nvme3"), "cntrltype discovery")
	k.AddNVMe("nvme4", "(efault)", toTarget)
	k.Put(testkit.NVMeDir("nvme4"), "state connecting")
	k.AddNVMe("nvme5", scratch, toTarget)
	k.SetNVMeTraffic("nvme5", "nvme5n1", 1, 1)
	k.Put(testkit.NVMeDir("nvme5"), "state deleting (no IO)")
	c := testkit.NewCollector(t, k, onlyNVMe)
	c.Want("nvme.* -> none", "reader.up -> none")
	c.Log.Want(t)

	k.ForgetReads()
	k.Put(testkit.NVMeDir("nvme4"), "state live", "subsysnqn "+scratch)
	c.Want("nvme.path.up nvme4 "+scratch+" -> 1", "nvme.path.up -> 1", "nvme.path.io read -> 0")
	if reads := k.Reads("nvme0") + k.Reads("nvme1") + k.Reads("nvme2") + k.Reads("nvme3"); reads > 0 {
		t.Errorf("%d reads of controllers that are known to be no paths", reads)
	}
}

func TestNamespacesComeAndGo(t *testing.T) {
	k := newHost()
	c := testkit.NewCollector(t, k, onlyNVMe, testkit.FromZero)
	c.Want("nvme.path.requests write -> 0")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 50, 110)
	k.SetNVMeTraffic("nvme0", "nvme0c0n2", 0, 5)
	c.Want("nvme.path.requests write -> 15")

	// One is made anew under its name, and passes its old count.
	k.Remove(nvme0 + "/nvme0c0n2")
	k.SetNVMeTraffic("nvme0", "nvme0c0n2", 0, 6)
	c.Want("nvme.path.requests write -> 21")

	k.Remove(nvme0 + "/nvme0c0n1")
	k.Remove(nvme0 + "/nvme0c0n2")
	c.Want("nvme.path.requests write -> 21", "nvme.path.up -> 1", "nvme.path.namespaces -> none")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 0, 1)
	c.Want("nvme.path.requests write -> 22")
	c.Log.Want(t)
}

func TestANumberThatIsUsedAgainIsAnotherPath(t *testing.T) {
	k := newHost()
	c := testkit.NewCollector(t, k, onlyNVMe, testkit.FromZero)
	c.Points()
	k.AddNVMe("nvme0", "nqn.2026-01.org.example:home", "traddr=192.0.2.8,trsvcid=4420")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 70, 200)
	k.SetNVMeConnections(1, "")
	k.SetNVMeConnections(2, "192.0.2.2", "192.0.2.8:4420")
	c.Want("nvme.* "+scratch+" -> none", "nvme.path.requests nvme0 192.0.2.8 mlx5_2 write -> 200")
	c.Log.Want(t)
}

func TestAFileThatFailsCostsOnlyItsOwnValues(t *testing.T) {
	k := newHost()
	k.SetNVMeTraffic("nvme0", "nvme0c0n2", 0, 1000)
	c := testkit.NewCollector(t, k, onlyNVMe)
	c.Want("nvme.path.requests write -> 1100")

	k.Put(nvme0, "nvme0c0n2/stat 1 2 3", "nvme0c0n1/ana_state asleep")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 50, 101)
	c.Want("nvme.path.requests write -> 1101", "nvme.path.up -> 1", "nvme.path.namespaces -> none")
	c.Log.Want(t, `expected an ANA state, found "asleep" | /sys/class/nvme/nvme0/nvme0c0n2/stat: expected a block device's statistics`)

	k.Put(nvme0, "state unknown state", "nvme0c0n1/ana_state optimized")
	c.Want("nvme.path.up -> none", "nvme.path.requests write -> 1101", "reader.up nvme -> 0")
	c.Log.Want(t, "expected a controller's state")

	k.Put(nvme0, "state live")
	k.SetNVMeTraffic("nvme0", "nvme0c0n2", 0, 1002)
	c.Want("nvme.path.requests mlx5_1 write -> 1103", "reader.up nvme -> 1")

	k.Fail("sys/class/nvme", syscall.EIO)
	c.Want("nvme.path.requests write -> 1103", "reader.up nvme -> 0")
}

func TestChecks(t *testing.T) {
	k := newHost()
	k.AddNVMe("nvme1", scratch, "traddr=192.0.2.8,trsvcid=4420")
	k.SetNVMeTraffic("nvme1", "nvme0c1n1", 0, 0)
	k.SetNVMeConnections(2, "192.0.2.2", "192.0.2.8:4420")
	nvme1 := testkit.NVMeDir("nvme1")
	k.Put(nvme0, "nvme0c0n1/ana_state optimized")
	k.Put(nvme1, "nvme0c1n1/ana_state inaccessible")
	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Essential = true })
	c.Want("check.failing -> none")

	k.Put(nvme0, "state connecting")
	c.Want("check.failing nvme_path mlx5_1 warning -> 1", "check.failing nvme_access mlx5_2 failed -> 1", "sum check.failing -> 2")
	for _, state := range []string{"change", "optimized"} {
		k.Put(nvme1, "nvme0c1n1/ana_state "+state)
		c.Want("check.failing nvme_path mlx5_1 warning -> 1", "sum check.failing -> 1")
	}
	k.Put(nvme1, "state resetting")
	c.Want("sum check.failing nvme_path failed -> 2", "sum check.failing -> 2")
}

func TestDoctorSaysWhatIsMissingOfAPathThatIsDown(t *testing.T) {
	k := newHost()
	k.AddNVMe("nvme1", scratch, toTarget)
	k.Put(nvme0, "state connecting")
	var got []string
	for _, f := range doctor.Examine(t.Context(), testkit.NewCollector(t, k, onlyNVMe).Engine) {
		got = append(got, fmt.Sprint(f.Verdict, " ", f.Message))
	}
	want := []string{"ok read, 10 series", "note RDMA device of nvme0: not known", "note nvme0 is down"}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzControllerFiles(f *testing.F) {
	seeds := []string{"1 2 3 4 5 6 7 8 9", toTarget + ",host_traddr=192.0.2.1", "traddr=fe80::1%eth0,trsvcid=1", "live", "connecting", "inaccessible"}
	testkit.Fuzz(f, seeds, func(k *testkit.Kernel, content string) {
		k.AddNetlink("mlx5_1", 1, "", "")
		k.SetNVMeConnections(1, "192.0.2.1", target)
		// Each file is given the content on a controller of its own, whose other files are good.
		for i, name := range []string{"transport", "address", "state", "subsysnqn", "cntrltype", "nvme0n1/stat", "nvme0n1/ana_state"} {
			dir := testkit.NVMeDir(fmt.Sprint("nvme", i))
			k.Put(dir, "transport rdma", "state live", "subsysnqn "+scratch, "address "+toTarget, "nvme0n1/stat 1 1 1 1 1 1 1 1")
			k.Write(dir+"/"+name, content)
		}
	})
}
