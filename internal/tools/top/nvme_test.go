package top

import (
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestALineForEachNVMeSubsystem(t *testing.T) {
	k := gpuNode(1)
	k.AddNetlink("mlx5_0", 1, "", "")
	k.SetNVMeConnections(1, "192.0.2.1", "192.0.2.9:4420")
	k.AddNVMe("nvme0", "nqn.2026-01.org.example:scratch", "traddr=192.0.2.9,trsvcid=4420")
	k.AddNVMe("nvme1", "nqn.2026-01.org.example:scratch", "traddr=192.0.2.8,trsvcid=4420")
	k.AddNVMe("nvme2", "nqn.2014-08.org.nvmexpress:uuid:11111111-2222-3333-4444-555555555555", "traddr=192.0.2.9,trsvcid=4420")
	w := watch(t, k)

	k.SetNVMeTraffic("nvme0", "nvme0c0n1", 250, 500)
	k.Put(testkit.NVMeDir("nvme1"), "state connecting")
	w.after(time.Second).want(Ports, "NVMe ! scratch 1 of 2 paths up read 1.02MB/s write 2.05MB/s on ?,mlx5_0",
		"NVMe 33-4444-555555555555 1 of 1 paths up read 0B/s")

	k.Put(testkit.NVMeDir("nvme0"), "nvme0c0n1/ana_state inaccessible")
	w.after(time.Second).want(Ports, "1 of 2 paths up, no access")
}
