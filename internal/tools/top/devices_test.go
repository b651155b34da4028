package top

import (
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestDeviceIsGoneUntilItReturns(t *testing.T) {
	for name, option := range map[string]func(*collect.Config){
		"all metrics":      func(*collect.Config) {},
		"essential preset": func(c *collect.Config) { c.Essential = true },
		"without checks":   func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.*"} },
	} {
		t.Run(name, func(t *testing.T) {
			k := gpuNode(3)
			w := watch(t, k, option)
			k.Put(testkit.PortDir("mlx5_1"), "counters/symbol_error 9")
			w.after(time.Second)
			k.Remove(testkit.DeviceDir("mlx5_1"))
			w.after(time.Second).want(Ports, "! gone: mlx5_1\n",
				"\nmlx5_1 gone! since 12:00:02 (0s ago), was at 0000:11:00.0\n! rising on mlx5_1/1: symbol_error 4.5/s (+9)\nmlx5_2/1 up")
			w.after(time.Hour).want(Ports, "mlx5_1 gone! since 12:00:02 (1h0m0s ago)")
			w.want(Jobs, "! gone: mlx5_1")
			w.want(Checks, "! gone: mlx5_1")

			addCard(k, "mlx5_1", "0000:11:00.0")
			w.after(time.Second).want(Ports, "mlx5_1/1 up", "not gone")
			k.Remove("sys/class/infiniband")
			w.after(time.Second).want(Ports, "! gone: mlx5_0, mlx5_1, mlx5_2\n", "mlx5_1 gone! since 13:00:04", "not No RDMA")
		})
	}
}

func TestAskingForADeviceThatIsNotThere(t *testing.T) {
	onlyAnother := func(c *collect.Config) { c.Devices.Include = []string{"mlx5_9"} }
	watch(t, gpuNode(2), onlyAnother).after(time.Second).want(Ports, "No port was found on the devices that --devices names.")
}

func TestRenamedDeviceIsNotGone(t *testing.T) {
	k := gpuNode(2)
	k.AddDevice("rxe0", "")
	k.Put(testkit.DeviceDir("rxe0"), "node_guid 74ff:6aff:fece:2a31")
	w := watch(t, k)
	k.Move(testkit.DeviceDir("mlx5_0"), "rail0")
	k.Move(testkit.DeviceDir("rxe0"), "soft0")
	w.after(time.Second).want(Ports, "rail0/1 up", "soft0/1 up", "not gone")

	// This one comes back under another name.
	k.Remove(testkit.DeviceDir("mlx5_1"))
	w.after(time.Second).want(Ports, "! gone: mlx5_1")
	addCard(k, "rail1", "0000:11:00.0")
	w.after(time.Second).want(Ports, "rail1/1 up", "not gone")
}

func TestDeviceIsGoneThoughAnotherHasTakenItsName(t *testing.T) {
	k := gpuNode(2)
	w := watch(t, k)
	k.Remove(testkit.DeviceDir("mlx5_0"))
	k.Move(testkit.DeviceDir("mlx5_1"), "mlx5_0")
	w.after(time.Second).want(Ports, "mlx5_0/1 up", "was at 0000:10:00.0", "not 0000:11:00.0")
}

func TestVirtualFunctionsComeAndGo(t *testing.T) {
	k := gpuNode(1)
	addVirtualFunction(k, "mlx5_1", "0000:10:00.2")
	w := watch(t, k)
	w.want(Ports, "mlx5_1/1 up")
	k.Remove(testkit.DeviceDir("mlx5_1"))
	w.after(time.Second).want(Ports, "not mlx5_1", "not gone")
}

func TestDevicesThatJoinABondAreNotGone(t *testing.T) {
	k := gpuNode(2)
	addCard(k, "mlx5_2", "0000:10:00.1")
	w := watch(t, k)
	for _, name := range []string{"mlx5_0", "mlx5_1", "mlx5_2"} {
		k.Remove(testkit.DeviceDir(name))
	}
	w.after(time.Second)
	addCard(k, "mlx5_bond_0", "0000:10:00.0")
	makeBond(k, "mlx5_bond_0")
	w.after(time.Second).want(Ports, "mlx5_bond_0/1 up", "! gone: mlx5_1\n")

	// A bond that was there before does not explain why another function of its card is missing.
	addCard(k, "mlx5_3", "0000:10:00.2")
	w.after(time.Second)
	k.Remove(testkit.DeviceDir("mlx5_3"))
	w.after(time.Second).want(Ports, "! gone: mlx5_1, mlx5_3\n")
}

func TestDeviceThatCannotBeReadIsNotGone(t *testing.T) {
	for _, unreadable := range []string{"sys/class/infiniband", testkit.DeviceDir("mlx5_1") + "/ports"} {
		k := gpuNode(2)
		w := watch(t, k)
		k.Fail(unreadable, syscall.EIO)
		w.after(time.Second)
		w.after(time.Second).want(Ports, "not gone", "input/output error")
	}
}

func TestHungDevice(t *testing.T) {
	k := gpuNode(2)
	w := watch(t, k, func(c *collect.Config) { c.ReadTimeout = 100 * time.Millisecond })
	w.after(time.Second)
	k.Hang(t, testkit.PortDir("mlx5_1")+"/counters/*")
	hasSettled := func() bool {
		return len(w.last.findings) == 1 && hasCheck(w.last.findings, unresponsiveCheck) && w.last.findings[0].Device == "mlx5_1"
	}
	for deadline := time.Now().Add(time.Minute); !hasSettled() && time.Now().Before(deadline); {
		w.after(time.Second)
		time.Sleep(10 * time.Millisecond)
	}
	w.want(Ports, "! failed: mlx5_1: its firmware does not answer", "mlx5_1/1 HUNG!", "- - - -\n", "not gone")
}
