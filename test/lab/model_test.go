//go:build lab

package lab

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/test/guest"
)

// These tests check the firmware model and its harness, not the product: what the real driver shows to tools that are not
// ours must be what was set.

// wantShown checks that in a tool's output each word is followed by the value of a field.
func wantShown(t *testing.T, output string, values map[string]uint64, fieldByWord map[string]string) {
	t.Helper()
	for word, field := range fieldByWord {
		want, filled := values[field]
		if got := guest.After(t, output, word); !filled || uint64(got) != want {
			t.Errorf("%s is %d, and %s is %d", word, got, field, want)
		}
	}
}

// wantText checks that a tool's output has each of the parts, however the tool has spaced its words.
func wantText(t *testing.T, output string, parts ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(output), " ")
	for _, part := range parts {
		if !strings.Contains(words, part) {
			t.Errorf("no %q in:\n%s", part, output)
		}
	}
}

func TestModelFillsEveryCounterDifferently(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	values := port.Fill(1)
	owners := map[uint64]string{}
	for _, field := range port.Fields() {
		if !field.IsCounter() {
			continue
		}
		if field.Value != values[field.Name] || field.Bits == 64 && field.Value>>32 == 0 {
			t.Errorf("%s, of %d bits, is %d and was given %d", field.Name, field.Bits, field.Value, values[field.Name])
		}
		if other, taken := owners[field.Value]; taken {
			t.Errorf("%s and %s are both %d", field.Name, other, field.Value)
		}
		owners[field.Value] = field.Name
	}
	wantShown(t, guest.Sh(t, "rdma statistic show link mlx5_0/1"), values, map[string]string{
		"out_of_buffer": "q1.out_of_buffer",
		"np_cnp_sent":   "congestion.np_cnp_sent",
	})
}

func TestModelPauseFECAndNetdevErrors(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	values := port.Fill(1)
	wantShown(t, guest.Sh(t, "ethtool -I -a eth0; ethtool -I --show-fec eth0"), values, map[string]string{
		"rx_pause_frames:":      "ieee.a_pause_mac_ctrl_frames_received",
		"corrected_blocks:":     "phy.rs_fec_corrected_blocks",
		"uncorrectable_blocks:": "phy.rs_fec_uncorrectable_blocks",
	})
	// The driver refreshes these only when firmware tells it that they have moved.
	guest.Until(t, "the netdev has the CRC errors", func() bool {
		return guest.ReadFile(t, "/sys/class/net/eth0/statistics/rx_crc_errors") == fmt.Sprint(values["ieee.a_frame_check_sequence_errors"])
	})
}

func TestModelSensorsAndCable(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	port.Set("module.temperature=%d module.rx_power2=5000", 55*256)
	wantText(t, guest.Sh(t, "ethtool -m eth0"), "Module temperature : 55.00", "(Channel 2) : 0.5000 mW", "Vendor name : cxmodel")

	port.Set("sensor0.temperature=%d sensor1.temperature=%d", 71*8, 45*8)
	want := "71000 45000"
	if strings.HasPrefix(guest.ReadFile(t, "/proc/sys/kernel/osrelease"), "6.1.") {
		want = "" // Its driver has no hwmon.
	}
	if got := guest.Sh(t, "cat %s 2>/dev/null | xargs", port.Path("hwmon/*/temp?_input")); got != want {
		t.Errorf("the temperatures are %q, want %q", got, want)
	}

	port.Set("pddr.monitor_opcode=1024")
	port.SetLink(false)
	port.WaitForState("DOWN")
	wantText(t, guest.Sh(t, "ethtool eth0"), "Link detected: no (No cable)")
}

func TestModelHealth(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
	reporter := func() string { return guest.Sh(t, "devlink health show pci/%s reporter fw", port.Address) }
	wantText(t, reporter(), "state healthy error 0")
	port.Set("knob.health_syndrome=1")
	guest.Until(t, "devlink has counted the error", func() bool { return strings.Contains(reporter(), "state error error 1") })
}

func TestModelCapabilitiesAndBadSettings(t *testing.T) {
	without := guest.AddPort(t, guest.InfiniBand, "cap.roce_accl=0")
	with := guest.AddPort(t, guest.InfiniBand)
	guest.ReadFile(t, with.PortPath("hw_counters/roce_adp_retrans"))
	if _, err := os.Stat(without.PortPath("hw_counters/roce_adp_retrans")); err == nil {
		t.Error("the driver has a counter whose capability is off")
	}
	for file, commands := range map[string][]string{
		with.Address + "/fields": {"ib.no_such_field=1", "ib.link_downed_counter=256", "prio8.rx_pause=1", "q1.out_of_buffer=x", "ib"},
		"cards":                  {"add 0 ib 1", "add 8 ib 1", "add 3 ib 5", "add 3 ib 1 cap.no_such_field=1", "remove 3"},
	} {
		for _, command := range commands {
			if os.WriteFile("/proc/cxmodel/"+file, []byte(command), 0) == nil {
				t.Errorf("the model accepted %q", command)
			}
		}
	}
}
