package doctor

import (
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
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
