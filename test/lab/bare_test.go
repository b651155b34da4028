//go:build lab

package lab

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

// Go runs test files in the order of their names. This one must come first, because its tests need a kernel in which no
// module has been loaded yet.

func TestNoModuleIsLoadedOrHeld(t *testing.T) {
	// With this alias, opening an RDS socket loads the module, as it does in an upstream kernel.
	guest.Sh(t, "mkdir -p /etc/modprobe.d; echo alias net-pf-21 rds >/etc/modprobe.d/rds.conf")
	l := startLibrary(t, instrument.WithRDSPeers(), instrument.WithOwners(), instrument.WithPerCPU())
	if points := l.points(); len(points) > 0 {
		t.Errorf("a host without RDMA has points:\n%s", points)
	}
	if _, messages := show(t, "otelrdma show --ebpf --per-cpu --owners"); !strings.Contains(messages, "--demo") {
		t.Errorf("show said %q", messages)
	}
	if modules := guest.Sh(t, "cat /proc/modules"); modules != "" {
		t.Fatalf("loaded:\n%s", modules)
	}

	// A device or a module that appears after the start is found, and the library does not keep it from being removed.
	for _, value := range []int{50, 20} {
		card := guest.AddCard(t, guest.RoCE, 1)
		card.Ports[0].Set("q1.out_of_buffer=%d", value)
		guest.LoadModules(t, "rds")
		l.want(lines("mlx5.out_of_buffer -> %d", value), "rds.send_queued -> 0")
		guest.Sh(t, "rmmod mlx5_ib mlx5_core")
		card.Remove()
		guest.UnloadModules(t)
		l.want("port.* -> none", "rds.* -> none", "reader.up -> 1", "reader.up port -> 1", "reader.errors -> none")
	}
	l.log.Want(t)
}

// Since ib_core is reloaded too, each card gets the same name and the same index as the one before it.
// Only its PCI address differs. What it had counted when it took the name over may be old, and is left out.
func TestAnotherCardUnderTheSameNameInventsNothing(t *testing.T) {
	l := startLibrary(t)
	for _, step := range []struct{ value, total int }{{50, 50}, {70, 52}, {5, 54}} {
		card := guest.AddCard(t, guest.InfiniBand, 1)
		card.Ports[0].Set("q1.out_of_buffer=%d", step.value)
		l.want(lines("mlx5.out_of_buffer mlx5_0 -> %d", step.total))
		card.Ports[0].Set("q1.out_of_buffer=%d", step.value+2)
		l.want(lines("mlx5.out_of_buffer mlx5_0 -> %d", step.total+2))
		card.Remove()
		guest.UnloadModules(t)
	}
	l.log.Want(t)
}

func TestEBPFAttachesWhenItsModuleComes(t *testing.T) {
	l := startLibrary(t, instrument.WithEBPF(), instrument.WithFamilies("nfs"))
	l.want("nfs.* -> none")
	guest.Sh(t, "modprobe rpcrdma")
	l.want("nfs.server.completions read success -> 0")
	guest.Must(t, l.Shutdown(t.Context()))
	guest.Until(t, "the module can go", func() bool { return exec.Command("rmmod", "rpcrdma").Run() == nil })
	l.log.Want(t)
}
