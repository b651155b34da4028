package main

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// What each check finds is tested in internal/tools/nodecheck. These tests are about the command around them.

// patientCheck keeps a busy machine from missing the deadline.
const patientCheck = "OTELRDMA_TIMEOUT=1m"

// threePorts returns a tree of three like devices, of which mlx5_1 has these files in addition.
func threePorts(t *testing.T, files ...string) string {
	k := testkit.NewKernel()
	for _, name := range []string{"mlx5_0", "mlx5_1", "mlx5_2"} {
		k.AddMLX5(name)
		k.Put(testkit.DeviceDir(name), "fw_ver 28.43.1014", "device/uevent PCI_SLOT_NAME=0000:1"+name[5:]+":00.0", "ports/1/counters/link_downed 0")
	}
	k.Put(testkit.DeviceDir("mlx5_1"), files...)
	return k.Tree(t, nil)
}

func runCheck(t *testing.T, root, flags string) result {
	t.Helper()
	return run(t, append([]string{patientCheck, "check", "--root", root}, strings.Fields(flags)...)...)
}

func TestCheckExitStatuses(t *testing.T) {
	healthy := threePorts(t)
	for _, c := range []struct {
		status, root string
		code, nagios int
		headline     string
		nagiosWord   string
	}{
		{"ok", healthy, 0, 0, "3 of 3 ports active", "OK"},
		{"warning", threePorts(t, "fw_ver 28.39.1002"), 0, 1, "mlx5_1: has firmware 28.39.1002, where most of its kind have 28.43.1014", "WARNING"},
		{"failed", threePorts(t, "ports/1/state 1: DOWN"), 1, 2, "mlx5_1/1: is down, unlike most of its kind", "CRITICAL"},
		{"unknown", threePorts(t, "ports/1/state 9: NEW"), 3, 3, "mlx5_1/1: its state is missing, or is none that is known", "UNKNOWN"},
	} {
		runCheck(t, c.root, "").want(t, c.code, c.headline, c.status+": ")
		runCheck(t, c.root, "--format json").want(t, c.code, `{"status":"`+c.status+`","findings":[`)
		if r := runCheck(t, c.root, "--format nagios").want(t, c.nagios); !strings.HasPrefix(r.stdout, "RDMA "+c.nagiosWord+" - "+c.headline+"\n") {
			t.Errorf("for Nagios:\n%s", r.stdout)
		}
		if r := runCheck(t, c.root, "--format npd").want(t, c.code); r.stdout != c.headline+"\n" {
			t.Errorf("for node-problem-detector:\n%s", r.stdout)
		}
	}
}

func TestCheckJSON(t *testing.T) {
	const want = `{"status":"failed","findings":[` +
		`{"check":"port_down","status":"failed","device":"mlx5_1","port":1,"message":"is down, unlike most of its kind","remedy":"check its cable, its module and the switch's port"},` +
		`{"check":"firmware_version","status":"warning","device":"mlx5_1","message":"has firmware 1.0, where most of its kind have 28.43.1014","remedy":"give all adapters of a kind the same firmware"}]}`
	if r := runCheck(t, threePorts(t, "ports/1/state 1: DOWN", "fw_ver 1.0"), "--format json"); r.stdout != want+"\n" {
		t.Errorf("got  %swant %s", r.stdout, want)
	}
}

// A caller drains the node on the status for a failed check, so no mistake may end with that.
func TestAWrongSettingDoesNotFailTheHost(t *testing.T) {
	root := threePorts(t)
	for flags, want := range map[string]string{
		"--expected-port 8":                 "unknown flag",
		"--expected-ports eight":            "--expected-ports",
		"--expected-ports -1":               "0 or more",
		"--expected-speed 400":              "with a unit",
		"--expected-firmware 28.[":          "not a glob",
		"--watch 5":                         "--watch",
		"--timeout 1ms":                     "at least",
		"--state " + t.TempDir():            "not a regular file",
		"--root /no/such/place":             "no such file",
		"--without-families prot":           "matches no family",
		"--without-metrics rdma.*":          "nothing to check",
		"--families mlx5,ethtool":           "nothing to check",
		"--families rds --expected-ports 8": "leave those out",
		"--families sdp":                    "nothing to check",
		"--expected-ports 8 mlx5_0":         "mlx5_0",
	} {
		runCheck(t, root, flags).want(t, exitUsage, want)
		if r := runCheck(t, root, flags+" --format npd").want(t, exitUsage); strings.Count(r.stdout, "\n") != 1 {
			t.Errorf("%s gives node-problem-detector %q", flags, r.stdout)
		}
		if r := runCheck(t, root, flags+" --format nagios").want(t, exitUnknown); !strings.HasPrefix(r.stdout, "RDMA UNKNOWN - ") {
			t.Errorf("%s gives Nagios %q", flags, r.stdout)
		}
	}
	run(t, "OTELRDMA_FORMAT=nagios", "OTELRDMA_EXPECTED_PORTS=all", "check", "--root", root).want(t, exitUnknown, "RDMA UNKNOWN - OTELRDMA_EXPECTED_PORTS")
}

// One file of variables serves the agent and the check, so what it selects for export must not blind the check.
func TestCheckTakesTheAgentsSettings(t *testing.T) {
	root := threePorts(t, "ports/1/state 1: DOWN")
	for _, variable := range []string{"ESSENTIAL_METRICS=true", "METRICS=rdma.port.io", "FAMILIES=port,mlx5", "WITHOUT_FAMILIES=check", "OWNERS=true", "MAX_SERIES=1", "LISTEN=:9464"} {
		if r := run(t, patientCheck, "OTELRDMA_"+variable, "check", "--root", root).want(t, exitFailure, "mlx5_1/1: is down"); r.stderr != "" {
			t.Errorf("with %s it said %s", variable, r.stderr)
		}
	}
	run(t, patientCheck, "OTELRDMA_WITHOUT_DEVICES=mlx5_1", "check", "--root", root).want(t, 0, "2 of 2 ports active")
	run(t, patientCheck, "OTELRDMA_EXPECTED_PORTS=4", "OTELRDMA_EXPECTED_SPEED=100 Gb/s", "OTELRDMA_EXPECTED_FIRMWARE=22.*, 28.39.*", "check", "--root", threePorts(t)).
		want(t, exitFailure, "only 3 of 4 expected ports are active at 100 Gb/s", "where 22.* or 28.39.* is expected")
}

func TestCheckBeforeAndAfterAJob(t *testing.T) {
	state := "--state " + filepath.Join(t.TempDir(), "state")
	runCheck(t, threePorts(t), state).want(t, 0)
	runCheck(t, threePorts(t, "ports/1/counters/link_downed 2"), state).want(t, exitFailure, "mlx5_1/1: times the link went down: 2 in")
}

func TestFindingsStayText(t *testing.T) {
	name := "evil\x1b[2J\u009b\xff|a=1\n" + strings.Repeat("é", 60)
	k := testkit.NewKernel()
	k.AddMLX5(name)
	k.Put(testkit.DeviceDir(name), "fw_ver \x1b]0;title\a")
	root := k.Tree(t, nil)
	for _, format := range []string{"text", "json", "nagios", "npd"} {
		output := runCheck(t, root, "--expected-firmware 28.* --format "+format).stdout
		if strings.ContainsAny(output, "\x1b\a\u009b") || !utf8.ValidString(output) || !strings.Contains(output, "evil") {
			t.Errorf("%s: %q", format, output)
		}
		if format == "nagios" && (strings.Contains(output, "|") || strings.Count(output, "\n") != 2) {
			t.Errorf("Nagios would not take this for one finding without performance data: %q", output)
		}
		if format == "npd" && (len(output) > 80 || strings.Count(output, "\n") != 1) {
			t.Errorf("this is not one line of at most 80 bytes: %q", output)
		}
	}
}

func TestTopAndShowHaveWhatCheckFinds(t *testing.T) {
	root := threePorts(t, "ports/1/state 1: DOWN")
	run(t, "top", "-n", "1", "--interval", "10ms", "--root", root).want(t, 0, "! failed: mlx5_1/1: is down, unlike most of its kind")
	show(t, "--root", root).Want(t, "check.failing -> 1", "check.failing port_down failed mlx5_1 number=1 -> 1")
	show(t, "--root", threePorts(t), "--expected-ports", "4").Want(t, "check.failing expected_ports -> 1")
}

func TestCheckAndDoctorNameEachOther(t *testing.T) {
	run(t, "check", "--help").want(t, 0, "otelrdma doctor")
	run(t, "doctor", "--help").want(t, 0, "otelrdma check")
}
