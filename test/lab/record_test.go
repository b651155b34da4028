//go:build lab

package lab

import (
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/test/guest"
)

func TestRecordingReplaysTheHost(t *testing.T) {
	everything(t)
	const flags = " --rds-peers --owners --ebpf" + steady
	guest.Sh(t, "otelrdma record /tmp/plain -n 2 --read-timeout 20s %[1]s; otelrdma record /tmp/redacted --redact -n 2 --read-timeout 20s %[1]s", flags)
	live, _ := show(t, "otelrdma show"+flags)
	replayed, messages := show(t, "otelrdma show --root /tmp/plain"+flags)
	if diff := gocmp.Diff(settled(live), settled(replayed)); diff != "" || messages != "" {
		t.Errorf("-live +replayed:\n%s%s", diff, messages)
	}
	redacted, messages := show(t, "otelrdma show --root /tmp/redacted"+flags)
	if len(redacted) != len(live) || messages != "" {
		t.Errorf("%d points from the redacted recording, %d live\n%s", len(redacted), len(live), messages)
	}
	plain := guest.Sh(t, "zcat </tmp/plain")
	content := guest.Sh(t, "zcat </tmp/redacted") + redacted.String()
	for _, secret := range []string{"192.0.2", "eth0", `"s1"`, "trainer", "11111111", containerID, "/mnt/a", "0002:c903:00c0:0200"} {
		if !strings.Contains(plain, secret) || strings.Contains(content, secret) {
			t.Errorf("%q should be in the plain recording, and not in the redacted one", secret)
		}
	}
	if strings.Contains(plain, "tracefs") {
		t.Error("the recording has mounts that no reader uses")
	}
}

func TestDoctor(t *testing.T) {
	saturated, failing := guest.AddPort(t, guest.InfiniBand), guest.AddPort(t, guest.InfiniBand)
	guest.AddPort(t, guest.RoCE)
	guest.Sh(t, "otelrdma doctor --read-timeout 20s")
	saturated.Set("ib.link_downed_counter=255")
	failing.Fail(guest.AllCommands)
	report := guest.Sh(t, "otelrdma doctor --read-timeout 20s || echo exit $?")
	for _, want := range []string{
		"link_downed is stuck", "perfquery -R -C mlx5_0 -P 1", "problem  port mlx5_1", "ok       port mlx5_2", "exit 1",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in:\n%s", want, report)
		}
	}
	// The remedy works as it is printed.
	guest.Sh(t, "otelrdma doctor --devices mlx5_2 --read-timeout 20s | sed -n 's/.*as root: //p' | sh -e")
	points, _ := show(t, "otelrdma show --devices mlx5_2")
	points.Want(t, "sum port.counter.enabled -> 3")
}
