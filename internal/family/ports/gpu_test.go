package ports_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// placeAdapter adds a device on the PCI function at a place below /sys/devices.
func placeAdapter(k *testkit.Kernel, name, place string, numaNode int, files ...string) {
	k.AddMLX5(name)
	k.Put(testkit.DeviceDir(name), "device/uevent PCI_SLOT_NAME="+path.Base(place))
	k.PlaceFunction(place, numaNode, files...)
}

// nearestGPUs returns "device distance address" for each series, in order.
func nearestGPUs(points testkit.Points) (rows []string) {
	for _, p := range points.Select("device.gpu.info") {
		rows = append(rows, p.Attribute(semconv.DeviceNameKey)+" "+p.Attribute(semconv.GPUDistanceKey)+" "+p.Attribute(semconv.GPUPCIAddressKey))
	}
	slices.Sort(rows)
	return rows
}

const (
	// upstreamPort is that of a switch, and each of the others is one of its downstream ports.
	upstreamPort = "pci0000:10/0000:10:01.0/0000:11:00.0/"
	firstSlot    = upstreamPort + "0000:12:00.0/"
	secondSlot   = upstreamPort + "0000:12:01.0/"
	thirdSlot    = upstreamPort + "0000:12:02.0/"

	virtualFunction = "physfn -> ../0000:00:00.0"
)

var gpuHosts = map[string]struct {
	build func(k *testkit.Kernel)
	want  []string
}{
	"a switch for each pair, and a storage card": {
		func(k *testkit.Kernel) {
			for pair := range 4 {
				upstream := fmt.Sprintf("pci0000:%[1]d0/0000:%[1]d0:01.0/0000:%[1]d1:00.0/0000:%[1]d2", pair+1)
				placeAdapter(k, fmt.Sprint("mlx5_", pair), fmt.Sprintf("%s:00.0/0000:%d3:00.0", upstream, pair+1), pair/2)
				k.PlaceFunction(fmt.Sprintf("%s:01.0/0000:%db:00.0", upstream, pair+1), pair/2, testkit.NVIDIAGPU)
			}
			placeAdapter(k, "mlx5_9", "pci0000:90/0000:90:01.0/0000:91:00.0", 1)
		},
		[]string{
			"mlx5_0 PIX 0000:1b:00.0", "mlx5_1 PIX 0000:2b:00.0", "mlx5_2 PIX 0000:3b:00.0", "mlx5_3 PIX 0000:4b:00.0",
			"mlx5_9 NODE 0000:3b:00.0", "mlx5_9 NODE 0000:4b:00.0",
		},
	},
	"a switch of two levels": {
		func(k *testkit.Kernel) {
			k.PlaceFunction(firstSlot+"0000:13:00.0/0000:14:00.0/0000:15:00.0", 0, testkit.NVIDIAGPU)
			k.PlaceFunction(secondSlot+"0000:16:00.0/0000:17:00.0/0000:18:00.0", 0, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", firstSlot+"0000:13:00.0/0000:14:10.0/0000:19:00.0", 0)
			placeAdapter(k, "mlx5_1", thirdSlot+"0000:1a:00.0/0000:1b:00.0/0000:1c:00.0", 0)
			placeAdapter(k, "mlx5_2", upstreamPort+"0000:12:03.0/0000:1d:00.0", 0)
		},
		[]string{"mlx5_0 PIX 0000:15:00.0", "mlx5_1 PXB 0000:15:00.0", "mlx5_1 PXB 0000:18:00.0", "mlx5_2 PXB 0000:15:00.0", "mlx5_2 PXB 0000:18:00.0"},
	},
	"no switch": {
		func(k *testkit.Kernel) {
			k.PlaceFunction("pci0000:10/0000:10:01.0/0000:11:00.0", 0, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", "pci0000:10/0000:10:02.0/0000:12:00.0", 0)
			placeAdapter(k, "mlx5_1", "pci0000:20/0000:20:01.0/0000:21:00.0", 0)
			placeAdapter(k, "mlx5_2", "pci0000:80/0000:80:01.0/0000:81:00.0", 1)
		},
		[]string{"mlx5_0 PHB 0000:11:00.0", "mlx5_1 NODE 0000:11:00.0", "mlx5_2 SYS 0000:11:00.0"},
	},
	"no NUMA nodes": {
		func(k *testkit.Kernel) {
			k.PlaceFunction(firstSlot+"0000:13:00.0", -1, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", secondSlot+"0000:14:00.0", -1)
			placeAdapter(k, "mlx5_1", "pci0000:10/0000:10:02.0/0000:15:00.0", -1)
		},
		[]string{"mlx5_0 PIX 0000:13:00.0"},
	},
	"one GPU at an unknown distance": {
		func(k *testkit.Kernel) {
			k.PlaceFunction(firstSlot+"0000:13:00.0", 0, testkit.NVIDIAGPU)
			k.PlaceFunction("pci0000:80/0000:80:02.0/0000:82:00.0", -1, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", secondSlot+"0000:14:00.0", 0)
			placeAdapter(k, "mlx5_1", "pci0000:80/0000:80:01.0/0000:81:00.0", 1)
		},
		[]string{"mlx5_0 PIX 0000:13:00.0"},
	},
	"a flat virtual machine": {
		func(k *testkit.Kernel) {
			k.PlaceFunction("pci0000:00/0000:00:05.0", 0, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", "pci0000:00/0000:00:06.0", 0)
			placeAdapter(k, "mlx5_1", "pci0000:00/0000:00:07.0/0000:01:00.0", 0)
		},
		nil,
	},
	"Azure": {
		func(k *testkit.Kernel) {
			const bus = "LNXSYSTM:00/LNXSYBUS:00/ACPI0004:00/VMBUS:00/"
			k.PlaceFunction(bus+"47505500-0001-0000-3130-444531444234/pci0001:00/0001:00:00.0", 0, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", bus+"00000000-0101-0000-0000-155d33ff1b00/pci0101:00/0101:00:00.0", 0)
		},
		nil,
	},
	"AMD's accelerators, which have bridges of their own": {
		func(k *testkit.Kernel) {
			k.PlaceFunction(firstSlot+"0000:13:00.0", 0, "vendor 0x1002", "class 0x060400")
			k.PlaceFunction(firstSlot+"0000:13:00.0/0000:14:00.0/0000:15:00.0", 0, testkit.AMDGPU)
			k.PlaceFunction(secondSlot+"0000:16:00.0/0000:17:00.0/0000:18:00.0", 0, "vendor 0x1002", "class 0x038000")
			placeAdapter(k, "mlx5_0", thirdSlot+"0000:19:00.0", 0)
		},
		[]string{"mlx5_0 PXB 0000:15:00.0", "mlx5_0 PXB 0000:18:00.0"},
	},
	"functions that are no GPUs": {
		func(k *testkit.Kernel) {
			k.PlaceFunction(firstSlot+"0000:13:00.0", 0, "vendor 0x10de", "class 0x030000")
			k.PlaceFunction(firstSlot+"0000:13:00.1", 0, "vendor 0x10de", "class 0x040300") // its audio
			k.PlaceFunction(firstSlot+"0000:13:00.4", 0, testkit.NVIDIAGPU, virtualFunction)
			k.PlaceFunction(secondSlot+"0000:14:00.0", 0, "vendor 0x10de", "class 0x068000") // an NVSwitch
			k.PlaceFunction(secondSlot+"0000:14:00.1", 0, "vendor 0x1a03", "class 0x030000") // a BMC
			k.PlaceFunction(secondSlot+"0000:14:00.2", 0, "vendor 0x1002", "class 0x030000", "uevent DRIVER=radeon")
			k.PlaceFunction(secondSlot+"0000:14:00.3", 0, "vendor 0x1002", "class 0x030000", "uevent DRIVER=amdgpu")
			placeAdapter(k, "mlx5_0", thirdSlot+"0000:15:00.0", 0)
		},
		[]string{"mlx5_0 PIX 0000:13:00.0", "mlx5_0 PIX 0000:14:00.3"},
	},
	"below a VMD, whose host bridge is no switch": {
		func(k *testkit.Kernel) {
			const vmd = "pci0000:10/0000:10:00.5/pci10000:00/"
			k.PlaceFunction(vmd+"10000:00:02.0/10000:01:00.0/10000:02:00.0/10000:03:00.0", 0, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", vmd+"10000:00:02.0/10000:01:00.0/10000:02:01.0/10000:04:00.0", 0)
			placeAdapter(k, "mlx5_1", vmd+"10000:00:03.0/10000:05:00.0", 0)
			placeAdapter(k, "mlx5_2", "pci0000:10/0000:10:01.0/0000:11:00.0", 0)
		},
		[]string{"mlx5_0 PIX 10000:03:00.0", "mlx5_1 PHB 10000:03:00.0", "mlx5_2 PHB 10000:03:00.0"},
	},
	"virtual functions": {
		func(k *testkit.Kernel) {
			k.PlaceFunction(firstSlot+"0000:13:00.0", 0, testkit.NVIDIAGPU)
			placeAdapter(k, "mlx5_0", secondSlot+"0000:14:00.2", 0, virtualFunction)
			placeAdapter(k, "mlx5_1", "pci0000:20/0000:20:01.0/0000:21:00.0", 0)
			placeAdapter(k, "mlx5_2", "pci0000:20/0000:20:01.0/0000:21:00.2", 0, virtualFunction)
		},
		[]string{"mlx5_0 PIX 0000:13:00.0", "mlx5_1 NODE 0000:13:00.0"},
	},
}

func TestNearestGPUs(t *testing.T) {
	for name, test := range gpuHosts {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			test.build(k)
			tree := host.OpenDirectory(k.Tree(t, nil))
			for form, kernel := range map[string]host.Kernel{"tree": tree, "redacted recording": redactedReplay(t, tree)} {
				c := testkit.NewCollector(t, kernel)
				if diff := cmp.Diff(test.want, nearestGPUs(c.Points())); diff != "" {
					t.Errorf("%s, -want +got:\n%s", form, diff)
				}
				c.Log.Want(t)
			}
		})
	}
}

const (
	firstUUID  = "GPU-5ec25ec2-1111-2222-3333-444444444444"
	secondUUID = "GPU-5ec25ec2-5555-6666-7777-888888888888"
)

// hostWithGPUs has the devices near0 and near1, each next to a GPU, and one named far. It returns the GPUs' addresses.
func hostWithGPUs() (k *testkit.Kernel, first, second string) {
	k = testkit.NewKernel()
	for _, name := range []string{"near0", "near1", "far"} {
		k.AddMLX5(name)
	}
	first = k.PlaceNearGPU("near0", "0000:18:00.0")
	second = k.PlaceNearGPU("near1", "0000:19:00.0")
	k.PlaceFarFromGPUs("far", "0000:29:00.0")
	k.SetGPUUUID(first, firstUUID)
	k.SetGPUUUID(second, secondUUID)
	return k, first, second
}

func TestFunctionThatCannotBeReadLeavesOnlyNearGPUs(t *testing.T) {
	for name, spoil := range map[string]func(k *testkit.Kernel, gpu string){
		"vendor": func(k *testkit.Kernel, gpu string) { k.Fail("sys/bus/pci/devices/"+gpu+"/vendor", syscall.EIO) },
		"class":  func(k *testkit.Kernel, gpu string) { k.Put("sys/bus/pci/devices/"+gpu, "class display") },
		"link": func(k *testkit.Kernel, gpu string) {
			testkit.Answers[[]string](k, "pci_ancestry").Set(gpu, testkit.Value([]string{gpu}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			k, first, second := hostWithGPUs()
			spoil(k, second)
			c := testkit.NewCollector(t, k)
			c.Want("device.gpu.info near0 PIX "+first+" -> 1", "sum device.gpu.info -> 1", "sum reader.up -> 4")
			c.Log.Want(t, "/sys/bus/pci/devices/"+second)
		})
	}
}

func TestRecordingHasOnlyTheUUIDsLineAndRedactsIt(t *testing.T) {
	k, first, _ := hostWithGPUs()
	recorder := recording.NewRecorder(k)
	testkit.NewCollector(t, recorder).Want("device.gpu.info near0 " + firstUUID + " -> 1")
	moment, err := recorder.Moment()
	testkit.Must(t, err)
	if got := moment.Files["proc/driver/nvidia/gpus/"+first+"/information"].Value; got != "GPU UUID: \t "+firstUUID+"\n" {
		t.Errorf("recorded %q", got)
	}

	points := testkit.NewCollector(t, redactedReplay(t, k)).Points()
	// Each GPU keeps a UUID of its own, which its near device and the far one both show.
	points.Want(t, "sum device.gpu.info GPU-00000000-0000-0000-0000-000000000001 -> 2", "sum device.gpu.info GPU-00000000-0000-0000-0000-000000000002 -> 2")
	if strings.Contains(points.String(), "5ec2") {
		t.Errorf("a UUID has stayed:\n%s", points.Select("device.gpu.info"))
	}
}

func TestDeviceInAPodHasItsGPU(t *testing.T) {
	testkit.NewCollector(t, testkit.FullHost(), testkit.Everything).
		Want("device.gpu.info secret_moved pod.uid=5ec25ec2-0000-0000-0000-000000000000 NODE 0000:81:00.0 -> 1")
}

func FuzzGPUFiles(f *testing.F) {
	seeds := []string{
		"Model: x\nGPU UUID: \t " + firstUUID + "\n", "GPU UUID: \t GPU-????????-????-????-????-????????????\n",
		"0x10de", "0x030200", "-1", "pci0000:00/0000:00:01.0/pci10000:00", "",
	}
	testkit.Fuzz(f, seeds, func(k *testkit.Kernel, content string) {
		placeAdapter(k, "mlx5_0", firstSlot+"0000:13:00.0", 0)
		for i, file := range []string{"vendor", "class", "numa_node"} {
			address := fmt.Sprint("0000:14:00.", i)
			k.PlaceFunction(secondSlot+address, 0, testkit.NVIDIAGPU)
			k.Write("sys/bus/pci/devices/"+address+"/"+file, content)
			k.Write("proc/driver/nvidia/gpus/"+address+"/information", content)
		}
		const address = "0000:15:00.0"
		k.PlaceFunction(thirdSlot+address, 0, testkit.AMDGPU)
		testkit.Answers[[]string](k, "pci_ancestry").Set(address, testkit.Value(strings.Split(content+"/"+address, "/")))
	})
}
