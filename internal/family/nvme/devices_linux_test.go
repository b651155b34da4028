package nvme_test

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestWhichDeviceCarriesAPath(t *testing.T) {
	const from1, from2 = ",host_traddr=192.0.2.1", ",host_traddr=192.0.2.2"
	for _, tc := range []struct {
		name string
		// These are the addresses of nvme0 and nvme1, and the target of mlx5_2's connections. mlx5_1's lead to target.
		first, second, secondTarget string
		want                        string
		notes                       []string
	}{
		{"two addresses", toTarget, "traddr=192.0.2.8,trsvcid=4420", "192.0.2.8:4420", "nvme0 mlx5_1 -> 1, nvme1 mlx5_2 -> 1", nil},
		{"two port numbers", toTarget, "traddr=192.0.2.9,trsvcid=4421", "192.0.2.9:4421", "nvme0 mlx5_1 -> 1, nvme1 mlx5_2 -> 1", nil},
		{"IPv6 in another spelling", toTarget, "traddr=FE80:0::9%eth2,trsvcid=4420", "[fe80::9]:4420", "nvme1 fe80::9%eth2 mlx5_2 -> 1", nil},
		{"both have chosen a source", toTarget + from2, toTarget + from1, target, "nvme0 mlx5_2 -> 1, nvme1 mlx5_1 -> 1", nil},
		{"one has", toTarget, toTarget + from1, target, "nvme0 mlx5_2 -> 1, nvme1 mlx5_1 -> 1", nil},
		{"neither has, on one device", toTarget, toTarget, "192.0.2.7:1", "nvme0 mlx5_1 -> 1, nvme1 mlx5_1 -> 1", nil},
		{"neither has, on two", toTarget, toTarget, target, "mlx5_1 -> none, mlx5_2 -> none, nvme0 -> 1", []string{"several devices"}},
		{"no connection matches", toTarget, "traddr=192.0.2.8,trsvcid=4420", "192.0.2.7:1", "mlx5_2 -> none, nvme1 -> 1", []string{"of nvme1: not known"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			k := newHost()
			k.AddNVMe("nvme0", scratch, tc.first)
			k.AddNVMe("nvme1", scratch, tc.second)
			k.SetNVMeConnections(2, "192.0.2.2", tc.secondTarget)
			c := testkit.NewCollector(t, k, onlyNVMe)
			c.Want("nvme.path.up "+strings.ReplaceAll(tc.want, ", ", "\nnvme.path.up "), "reader.errors -> none")
			c.Log.Want(t, tc.notes...)
		})
	}
}

func TestAPathKeepsItsDeviceWhileItIsDown(t *testing.T) {
	k := newHost()
	c := testkit.NewCollector(t, k.AsLive(), onlyNVMe)
	c.Points()
	k.Put(nvme0, "state connecting")
	k.SetNVMeConnections(1, "")
	c.Want("nvme.path.up mlx5_1 -> 0", "nvme.path.requests mlx5_1 write -> 100", "nvme.path.namespaces -> none")

	k.Put(nvme0, "state live")
	k.SetNVMeConnections(1, "192.0.2.1", target)
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 50, 101)
	c.Want("nvme.path.up mlx5_1 -> 1", "nvme.path.requests mlx5_1 write -> 101")

	// It comes back through another device, which has carried nothing of the past.
	k.Put(nvme0, "state connecting")
	k.SetNVMeConnections(1, "")
	c.Points()
	k.Put(nvme0, "state live")
	k.SetNVMeConnections(2, "192.0.2.2", target)
	c.Want("nvme.* mlx5_1 -> none", "nvme.path.up mlx5_2 -> 1", "nvme.path.requests mlx5_2 write -> 0")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 50, 104)
	c.Want("nvme.path.requests write -> 3")
	c.Log.Want(t)
}

func TestAPathThatIsDownAtTheStart(t *testing.T) {
	k := newHost()
	// The connections that are there are another controller's.
	k.Put(nvme0, "state connecting")
	c := testkit.NewCollector(t, k.AsLive(), onlyNVMe)
	c.Want("nvme.path.up -> 0", "nvme.path.requests write -> 100", "nvme.* mlx5_1 -> none")
	c.Log.Want(t, "RDMA device of nvme0: not known, so its series have none: it has not been up")
	k.Put(nvme0, "state live")
	c.Want("nvme.path.up mlx5_1 -> 1", "nvme.path.up -> 1", "nvme.path.requests mlx5_1 write -> 0")
}

func TestAPathThatGoesDownDuringTheSearchGetsNoOthersDevice(t *testing.T) {
	k := newHost()
	k.Hook("cm_routes/1/*", func() error {
		k.Put(nvme0, "state connecting")
		return nil
	})
	testkit.NewCollector(t, k, onlyNVMe).Want("nvme.path.up -> 0", "nvme.* mlx5_1 -> none")
}

func TestTheSearchIsRepeatedOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newHost()
		c := testkit.NewCollector(t, k.AsLive(), onlyNVMe)
		c.Points()
		k.ForgetReads()
		k.SetNVMeConnections(1, "")
		k.SetNVMeConnections(2, "192.0.2.2", target)
		c.Want("nvme.path.up mlx5_1 -> 1")
		// They are the two lists, the state, and the namespace's two files.
		if reads := k.Reads(""); reads != 5 {
			t.Errorf("a steady collection makes %d reads", reads)
		}
		time.Sleep(5 * time.Minute)
		c.Want("nvme.path.up mlx5_2 -> 1")

		// A search that fails takes nothing from a path that has stayed up.
		k.Fail("cm_routes/1/*", syscall.EIO)
		time.Sleep(5 * time.Minute)
		c.Want("nvme.path.up mlx5_2 -> 1")
		k.Hook("cm_routes/1/*", nil)

		k.Move(testkit.DeviceDir("mlx5_2"), "storage")
		k.Sockets.Devices.Set(recording.All, testkit.Value([]nldev.Device{{Name: "storage", Index: 2}}))
		c.Want("nvme.path.up storage -> 1", "nvme.* mlx5_2 -> none")
		c.Log.Want(t)
	})
}

func TestASearchThatHangsCostsOnlyTheDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newHost()
		release := k.Hang(t, "cm_routes/2/*")
		c := testkit.NewCollector(t, k.AsLive(), onlyNVMe)
		c.Want("nvme.path.up -> 1", "nvme.* mlx5_1 -> none")
		time.Sleep(time.Minute)
		k.Put(nvme0, "state connecting")
		c.Want("nvme.path.up -> 0", "nvme.path.requests write -> 100", "reader.up nvme -> 1")
		if reads := k.Reads("cm_routes/2"); reads != 1 {
			t.Errorf("%d reads are stuck", reads)
		}

		release()
		synctest.Wait()
		k.Put(nvme0, "state live")
		c.Points()
		c.Want("nvme.path.up mlx5_1 -> 1")
	})
}

func TestWithoutNetlink(t *testing.T) {
	k := newHost()
	k.Fail("devices/all", syscall.EAFNOSUPPORT)
	c := testkit.NewCollector(t, k, onlyNVMe)
	c.Want("nvme.path.up -> 1", "nvme.path.requests write -> 100", "nvme.* mlx5_1 -> none", "reader.up nvme -> 1")
	c.Log.Want(t, "allow AF_NETLINK")
}

func TestAPathIsLeftOutWithItsDevice(t *testing.T) {
	for _, tc := range []struct {
		filter collect.Filter
		want   string
	}{
		{collect.Filter{Exclude: []string{"mlx5_1"}}, "none"},
		{collect.Filter{Include: []string{"mlx5_2"}}, "none"},
		{collect.Filter{Include: []string{"mlx5_1"}}, "100"},
	} {
		c := testkit.NewCollector(t, newHost().AsLive(), onlyNVMe, func(c *collect.Config) { c.Devices = tc.filter })
		c.Want("nvme.path.requests write -> " + tc.want)
		c.Log.Want(t)
	}
}

func TestNoFilterHidesAPathWhoseDeviceIsNotKnown(t *testing.T) {
	for _, filter := range []collect.Filter{{Include: []string{"mlx5_1"}}, {Exclude: []string{"mlx5_2"}}} {
		k := newHost()
		k.Put(nvme0, "state connecting")
		c := testkit.NewCollector(t, k.AsLive(), func(c *collect.Config) {
			c.Families.Include = []string{"nvme", "check"}
			c.Devices = filter
		})
		c.Want("nvme.path.up -> 0", "check.failing nvme_path failed -> 1")
		c.Log.Want(t, "RDMA device of nvme0: not known")
	}
}

func TestWhatAnExcludedDeviceHasCarriedGoesToNoOther(t *testing.T) {
	k := newHost()
	c := testkit.NewCollector(t, k.AsLive(), onlyNVMe, func(c *collect.Config) { c.Devices.Exclude = []string{"mlx5_1"} })
	c.Want("nvme.* -> none")
	k.Put(nvme0, "state connecting")
	k.SetNVMeConnections(1, "")
	c.Want("nvme.* -> none")

	k.Put(nvme0, "state live")
	k.SetNVMeConnections(2, "192.0.2.2", target)
	c.Want("nvme.path.requests mlx5_2 write -> 0")
	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 50, 104)
	c.Want("nvme.path.requests mlx5_2 write -> 4")
}

func TestAPathThatComesUpDuringASearchKeepsItsTraffic(t *testing.T) {
	k := newHost()
	k.Hook("cm_routes/1/*", func() error {
		k.Hook("cm_routes/1/*", nil)
		k.AddNVMe("nvme1", scratch, "traddr=192.0.2.8,trsvcid=4420")
		k.SetNVMeTraffic("nvme1", "nvme0c1n1", 0, 7)
		k.SetNVMeConnections(2, "192.0.2.2", "192.0.2.8:4420")
		return nil
	})
	c := testkit.NewCollector(t, k.AsLive(), onlyNVMe)
	c.Points()
	c.Want("nvme.path.requests nvme1 mlx5_2 write -> 7")
}
