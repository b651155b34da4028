package ports_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const (
	anyPCIFunction = "sys/bus/pci/devices"
	nvidiaDriver   = "proc/driver/nvidia"
)

func TestWhenGPUsAreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, first, second := hostWithGPUs()
		k.SetGPUUUID(second, "GPU-????????-????-????-????-????????????")
		c := testkit.NewCollector(t, k.AsLive())
		c.Want("device.gpu.info near0 "+firstUUID+" -> 1", "sum device.gpu.info -> 4")
		wantReads(t, k, first+"/vendor", 1)
		wantReads(t, k, nvidiaDriver, 2)

		k.ForgetReads()
		k.SetGPUUUID(second, secondUUID)
		time.Sleep(4 * time.Minute)
		c.Want("sum device.gpu.info -> 4", "device.gpu.info "+secondUUID+" -> none", "sum reader.age -> 0")
		wantReads(t, k, anyPCIFunction, 0)
		wantReads(t, k, "pci_ancestry", 0)
		wantReads(t, k, nvidiaDriver, 0)

		time.Sleep(time.Minute)
		c.Want("device.gpu.info near1 "+secondUUID+" -> 1", "sum device.gpu.info -> 4")
		wantReads(t, k, first+"/vendor", 1)
		wantReads(t, k, nvidiaDriver, 1)

		// A new device brings a scan at once, and only its own GPU is woken.
		k.ForgetReads()
		k.Remove(testkit.DeviceDir("far"))
		k.AddMLX5("near2")
		third := k.PlaceNearGPU("near2", "0000:1a:00.0")
		c.Want("device.gpu.info near2 "+third+" -> 1", "device.gpu.info near0 "+firstUUID+" -> 1", "sum device.gpu.info -> 3")
		wantReads(t, k, nvidiaDriver, 1)

		// A card that was replaced has the old one's address, but not its UUID.
		const newUUID = "GPU-5ec25ec2-9999-9999-9999-999999999999"
		k.Remove(anyPCIFunction + "/" + first)
		k.PlaceFunction("pci0000:70/0000:70:01.0/"+first, 0, testkit.NVIDIAGPU)
		k.SetGPUUUID(first, newUUID)
		time.Sleep(5 * time.Minute)
		c.Want("device.gpu.info near0 "+newUUID+" -> 1", "device.gpu.info "+firstUUID+" -> none")
		c.Log.Want(t)
	})
}

func TestGPUsAreNotReadWithoutNeed(t *testing.T) {
	k, _, _ := hostWithGPUs()
	onlyChecks := func(c *collect.Config) { c.Metrics.Include = []string{"rdma.check.failing"} }
	testkit.NewCollector(t, k, onlyChecks).Want("device.gpu.info -> none")
	wantReads(t, k, nvidiaDriver, 0)

	k.ForgetReads()
	k.AddDevice("rxe0", "")
	onlySoftware := func(c *collect.Config) { c.Devices.Include = []string{"rxe0"} }
	testkit.NewCollector(t, k, onlySoftware).Want("port.up rxe0 -> 1")
	wantReads(t, k, anyPCIFunction, 0)
}

func TestHungGPUDriverCostsOnlyTheUUID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, _, second := hostWithGPUs()
		release := k.Hang(t, nvidiaDriver+"/gpus/"+second+"/information")
		c := testkit.NewCollector(t, k.AsLive())
		for round := range 8 {
			began := time.Now()
			c.Want("sum device.gpu.info -> 4", "sum port.up -> 3", "sum reader.up -> 4")
			if waited := time.Since(began); round > 0 && waited > 0 {
				t.Errorf("collection %d waited %v", round, waited)
			}
			if slices.ContainsFunc(c.Statuses(), func(s collect.Status) bool { return s.CutOff || s.Unanswered }) {
				t.Errorf("collection %d: %+v", round, c.Statuses())
			}
			// A device that is registered anew must not get a second read stuck.
			k.Remove(testkit.DeviceDir("far"))
			k.AddMLX5("far")
			k.Put(testkit.DeviceDir("far"), "device/uevent PCI_SLOT_NAME=0000:29:00.0")
			time.Sleep(time.Minute)
		}
		c.Want("device.gpu.info near0 " + firstUUID + " -> 1")
		wantReads(t, k, nvidiaDriver, 2)
		c.Log.Want(t, "UUIDs of NVIDIA's GPUs")

		release()
		synctest.Wait()
		c.Want("device.gpu.info near1 "+secondUUID+" -> 1", "sum device.gpu.info -> 4")
	})
}

func TestGPUsAddNoAllocationToASteadyCollection(t *testing.T) {
	allocations := func(exclude ...string) float64 {
		k, _, second := hostWithGPUs()
		k.Remove(nvidiaDriver + "/gpus/" + second)
		c := testkit.NewCollector(t, k.AsLive(), func(c *collect.Config) {
			c.Metrics.Include = []string{"rdma.device.info", "rdma.device.gpu.info"}
			c.Metrics.Exclude = exclude
		})
		c.Points()
		return testing.AllocsPerRun(50, func() { c.Collect(t.Context(), func(*collect.Point) {}) })
	}
	// The scheduler allocates for each goroutine that it starts, and there may be one more for each of the two sources.
	if with, without := allocations(), allocations("rdma.device.gpu.info"); with > without+2 {
		t.Errorf("%v allocations with the GPUs, and %v without", with, without)
	}
}
