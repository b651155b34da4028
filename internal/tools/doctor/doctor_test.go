package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestVerdicts(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("vf")
	k.Put(testkit.DeviceDir("vf"), "device/physfn/vendor 0x15b3")
	k.Put(testkit.PortDir("vf"), "link_layer Ethernet", "counters/port_xmit_wait 4294967295", "counters/link_downed 255")
	k.AddNetlink("vf", 1, "eth1", "out_of_buffer 1")
	for _, c := range []struct {
		exclude []string
		verdict Verdict
		message string
	}{
		{nil, Problem, "link_downed is stuck"},
		{nil, Note, "port_xmit_wait is stuck"},
		{nil, Note, "on a virtual function"},
		{[]string{"*"}, Problem, "the filters leave out"},
	} {
		findings := Examine(t.Context(), testkit.NewCollector(t, k, func(config *collect.Config) { config.Devices.Exclude = c.exclude }).Engine)
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == c.verdict && strings.Contains(f.Message, c.message) }) {
			t.Errorf("no %s with %q in %v", c.verdict, c.message, findings)
		}
	}
}

func reportOn(t *testing.T, k host.Kernel) string {
	t.Helper()
	var lines strings.Builder
	portsOnly := func(c *collect.Config) { c.Families.Include = []string{"port", "ethtool"} }
	for _, f := range Examine(t.Context(), testkit.NewCollector(t, k, portsOnly).Engine) {
		fmt.Fprintf(&lines, "%s %s %s: %s -> %s\n", f.Verdict, f.Family, f.Device, f.Message, f.Remedy)
	}
	return lines.String()
}

func device(driver string, files ...string) host.Kernel {
	k := testkit.NewKernel()
	k.AddDevice("odd", driver, files...)
	return k
}

func TestAdviceFitsTheCause(t *testing.T) {
	slingshot := testkit.NewKernel()
	slingshot.Put("sys/class/cxi", "cxi0/device/telemetry/hni_rx_ok_64 5")
	link := func(address string, current, maximum int) testkit.PCIeDevice {
		return testkit.PCIeDevice{Address: address, Current: [2]int{current, 16}, Max: [2]int{maximum, 16}}
	}
	for name, c := range map[string]struct {
		host        host.Kernel
		says, never []string
	}{
		"unknown counters": {
			device("acme", "hw_counters/hw_tx_bytes_cnt 1"),
			[]string{"problem port odd: traffic of odd port 1: the port gives none", "otelrdma record --redact"}, []string{"ok port"},
		},
		"narrow traffic counters": {
			device("ib_qib", "counters/port_xmit_data 4294967295", "../../device/current_link_width 8"),
			[]string{"problem port odd", "clearing it does not help", "absent ethtool"}, []string{"perfquery", "ok ethtool"},
		},
		"errors on InfiniBand": {device("mlx5_core", "counters/port_xmit_data 1", "counters/link_downed 255"), []string{"perfquery -R -C odd -P 1"}, nil},
		"errors on Ethernet": {
			device("mlx5_core", "counters/port_xmit_data 1", "counters/link_downed 255", "link_layer Ethernet"), []string{"rdma.port.phy.*"}, []string{"perfquery"},
		},
		"an unsupported adapter":       {slingshot, []string{"HPE Slingshot", "not supported", "problem host"}, []string{"load the adapter's"}},
		"a port that is always active": {device("efa", "hw_counters/rx_bytes 1"), []string{"note port odd: the driver calls its port active"}, []string{"problem"}},
		"a sub-device":                 {testkit.Case(t, "smi-planes.jsonl"), []string{"note port smi0", "sub-device of mlx5_0"}, []string{"problem"}},
		"a newer card than its slot": {
			testkit.BehindPCIe(t, link("0000:16:02.0", 16, 16), link("0000:17:00.0", 16, 32)), []string{"ok port mlx5_0"}, []string{"PCIe"},
		},
		"a card below what its slot allows": {
			testkit.BehindPCIe(t, link("0000:16:02.0", 8, 16), link("0000:17:00.0", 8, 32)),
			[]string{"problem port mlx5_0: the PCIe link has 8 GT/s, where both of its ends allow 16", "lspci -vv -s 0000:17:00.0"}, nil,
		},
		"a slow link above a switch, though not the slowest": {
			testkit.BehindPCIe(t, link("0000:16:02.0", 16, 32), link("0000:17:00.0", 16, 32), link("0000:18:00.0", 16, 32), link("0000:19:00.0", 16, 16)),
			[]string{"problem port mlx5_0: the PCIe link above 0000:17:00.0 has 16 GT/s, where both of its ends allow 32"}, []string{"0000:18", "0000:19"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := reportOn(t, c.host)
			for _, want := range c.says {
				if !strings.Contains(got, want) {
					t.Errorf("no %q in:\n%s", want, got)
				}
			}
			for _, wrong := range c.never {
				if strings.Contains(got, wrong) {
					t.Errorf("%q in:\n%s", wrong, got)
				}
			}
		})
	}
}
