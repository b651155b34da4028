package ports_test

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestAdaptersNearAndFarFromAGPU(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("near")
	k.AddMLX5("far")
	gpu := k.PlaceNearGPU("near", "0000:18:00.0")
	k.PlaceFarFromGPUs("far", "0000:29:00.0")
	k.SetGPUUUID(gpu, "GPU-00000000-1111-2222-3333-444444444444")
	c := testkit.NewCollector(t, k)
	c.Want("device.gpu.info near PIX GPU-00000000-1111-2222-3333-444444444444 "+gpu+" -> 1", "device.gpu.info far NODE "+gpu+" -> 1")
	c.Log.Want(t)
}
