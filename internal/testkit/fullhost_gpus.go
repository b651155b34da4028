package testkit

// addFullGPUs puts mlx5_0 on a switch with one of NVIDIA's GPUs. The device in the pod shares a switch with none, and
// is below a bus of Hyper-V, whose name is a GUID.
func (k *Kernel) addFullGPUs() {
	const upstream = "pci0000:37/0000:37:01.0/0000:38:00.0"
	k.PlaceFunction(upstream+"/0000:39:00.0/0000:3b:00.0", 1)
	k.PlaceFunction(upstream+"/0000:39:01.0/0000:3c:00.0", 1, NVIDIAGPU)
	k.SetGPUUUID("0000:3c:00.0", "GPU-5ec25ec2-1111-2222-3333-444444444444")
	k.PlaceFunction("VMBUS:00/5ec25ec2-0000-0000-0000-000000000000/pci0000:5d/0000:5d:00.0/0000:5e:00.0", 0)
	k.PlaceFunction("pci0000:80/0000:80:01.0/0000:81:00.0", 0, "vendor 0x1002", "class 0x030000", "uevent DRIVER=amdgpu")
}
