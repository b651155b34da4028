//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
	"github.com/otelrdma/otelrdma/test/guest"
)

// wantCheck runs "otelrdma check" as a user without privileges, and compares all of its findings with lines such as
// "failed port_down mlx5_2/1". After a colon, a line may have a part of the message.
func wantCheck(t *testing.T, flags string, want ...string) {
	t.Helper()
	command := exec.Command("otelrdma", strings.Fields("check --format json --timeout 30s "+flags)...)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if strings.Contains(flags, "--optics") {
		command.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	output, _ := command.CombinedOutput() // The exit status is compared below.
	var report struct {
		Findings []struct {
			Check, Status, Device, Message string
			Port                           int
		}
	}
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	matches := len(report.Findings) == len(want)
	for i := 0; matches && i < len(want); i++ {
		f := report.Findings[i]
		place := strings.TrimSuffix(fmt.Sprint(f.Device, "/", f.Port), "/0")
		summary, fragment, _ := strings.Cut(want[i], ": ")
		matches = summary == strings.TrimSpace(f.Status+" "+f.Check+" "+place) && strings.Contains(f.Message, fragment)
	}
	wantStatus := 0
	if len(want) > 0 && strings.HasPrefix(want[0], "failed") {
		wantStatus = 1
	}
	if status := command.ProcessState.ExitCode(); !matches || status != wantStatus {
		t.Errorf("check %s: status %d and\n%swant status %d and\n%s", flags, status, output, wantStatus, strings.Join(want, "\n"))
	}
}

// stateFlag names a state file that does not exist yet, and that any user may write.
func stateFlag(t *testing.T) string {
	dir, err := os.MkdirTemp("", "state")
	guest.Must(t, err)
	guest.Must(t, os.Chmod(dir, 0o777))
	guest.Undo(t, "rm -r %s", dir)
	return "--state " + dir + "/state.json"
}

func setPortLink(f *guest.Function, up bool) {
	f.SetLink(up)
	if up {
		f.WaitForState("ACTIVE")
	} else {
		f.WaitForState("DOWN")
	}
}

// The host has mlx5_0, mlx5_2 and mlx5_4 for its jobs, and their cards' second ports without a cable. mlx5_6 is an Ethernet
// card for management, which has no address, and mlx5_7 a virtual function of that. Each fault is ended before the next.
func TestCheckOfAnInfiniBandHost(t *testing.T) {
	var port *guest.Function
	for range 3 {
		card := guest.AddCard(t, guest.InfiniBand, 2, "ib.symbol_error_counter=5000 ib.link_downed_counter=3")
		setPortLink(card.Ports[1], false)
		if card.Ports[0].Device() == "mlx5_2" {
			port = card.Ports[0]
		}
	}
	guest.AddPort(t, guest.RoCE).AddVFs(1)
	state := stateFlag(t)
	wantCheck(t, "")
	wantCheck(t, "--watch 100ms --expected-ports 3 --expected-speed 200G --expected-firmware 20.*,22.* "+state)

	setPortLink(port, false)
	wantCheck(t, "", "failed port_down mlx5_2/1")
	setPortLink(port, true)
	port.Set("ib.link_downed_counter=4")
	wantCheck(t, state, "failed link_flap mlx5_2/1: went down: 1 in")
	wantCheck(t, state)

	port.Set("ptys.ib_link_width_oper=1")
	wantCheck(t, "", "failed port_speed mlx5_2/1: runs at 50 Gb/s, where most of its kind have 200 Gb/s")
	port.Set("ptys.ib_link_width_oper=4 hca_vport.vport_state=2")
	wantCheck(t, "", "failed port_init mlx5_2/1: INIT")
	port.Set("hca_vport.vport_state=4 knob.pci_width=8")
	wantCheck(t, "", "failed pcie_link mlx5_2: 16 GT/s x8, where most of its kind have 16 GT/s x16")
	port.Set("knob.pci_width=16")

	if kernelSeries() != "6.1" { // That kernel's mlx5 has no sensors.
		port.Set("sensor1.temperature=%d", 75*8)
		wantCheck(t, "", "failed temperature mlx5_2: Module0 is at 75.0 °C, where the limit is 70.0 °C")
		port.Set("sensor1.temperature=%d", 40*8)
	}

	port.Hang(guest.AllCommands)
	wantCheck(t, "--timeout 4s --watch 1h", "failed unresponsive mlx5_2: does not answer")
	port.Release()
	guest.Until(t, "the stuck process has gone", func() bool { return len(otelrdmaProcesses(t)) == 0 })
	wantCheck(t, state)
}

func TestCheckOfARoCEHost(t *testing.T) {
	ports := guest.AddPorts(t, guest.RoCE, 3)
	module := transceivertest.Healthy(transceivertest.SFF8636)
	for i, port := range ports {
		port.PlugModule(module.Memory())
		guest.Sh(t, `ip address add 192.0.2.%[1]d/32 dev %[2]s; ip link set %[2]s mtu 4200
			dcb pfc set dev %[2]s prio-pfc 3:on; dcb app add dev %[2]s dscp-prio 26:3`, i+1, port.Netdev())
	}
	port := ports[1]
	guest.WaitUntilQuiet(ports...)
	state := stateFlag(t)
	wantCheck(t, "--optics "+state)

	// The kernel itself counts this flap.
	setLink(t, port, false)
	wantCheck(t, "", "failed port_down mlx5_1/1")
	setLink(t, port, true)
	port.WaitForState("ACTIVE")
	port.Set("phy.rs_fec_uncorrectable_blocks=500")
	ports[2].Set("extended.rx_icrc_encapsulated=500")
	wantCheck(t, state, "failed link_flap mlx5_1/1: on eth1: 1 in", "failed fec_errors mlx5_1/1: 500 in", "failed icrc_errors mlx5_2/1: 500 in")

	module.Temperature.Values[0] = 85.5
	port.PlugModule(module.Memory())
	wantCheck(t, "--optics", "failed temperature mlx5_1/1: the module of eth1 is at 85.5 °C, where its limit is 80.0 °C")

	guest.Sh(t, "ip address flush dev eth0; ip link set eth1 mtu 1500; dcb pfc set dev eth2 prio-pfc 3:off; dcb app flush dev eth2 dscp-prio")
	guest.WaitUntilQuiet(ports...)
	wantCheck(t, "", "failed roce_address mlx5_0/1", "failed roce_mtu mlx5_1/1: 1500", "failed roce_pfc mlx5_2/1: none", "failed roce_trust mlx5_2/1: pcp")
}

func TestCheckOfABond(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	card.Bond("bond0", "balance-xor")
	guest.Sh(t, "ip address add 192.0.2.1/32 dev bond0")
	guest.WaitUntilQuiet(card.Ports...)
	wantCheck(t, "--expected-ports 1 --expected-speed 200G")

	second := card.Ports[1]
	second.UnplugModule()
	guest.Until(t, "the bond has noticed", func() bool {
		return guest.ReadFile(t, "/sys/class/net/"+second.Netdev()+"/bonding_slave/mii_status") == "down"
	})
	wantCheck(t, "", lines("failed bond_member %s/1: bond0 has lost its member %s (no cable)", card.Ports[0].Device(), second.Netdev()))
}

func TestCheckOfUverbsNodes(t *testing.T) {
	guest.AddPorts(t, guest.InfiniBand, 2)
	guest.Sh(t, "rm /dev/infiniband/uverbs1")
	wantCheck(t, "", "failed uverbs mlx5_1: /dev/infiniband/uverbs1 is missing")
}
