package nodecheck_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/nodecheck"
)

// prolog checks a healthy node, and returns the settings for the epilog.
func prolog(t *testing.T, n *node) nodecheck.Settings {
	t.Helper()
	settings := nodecheck.Settings{Config: n.config, StateFile: filepath.Join(t.TempDir(), "state")}
	wantFindings(t, settings)
	return settings
}

func editState(t *testing.T, path string, edit func(string) string) {
	t.Helper()
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(path, []byte(edit(string(content))), 0o600))
}

func ethtool(name, counters string) func(*node) {
	return func(n *node) { n.Sockets.Ethtool.Set(name, testkit.Value(testkit.Counters(counters))) }
}

func withCM() *node {
	n := infiniBandNode()
	n.AddCM("mlx5_6")
	n.Put(testkit.PortDir("mlx5_6"), "cm_tx_msgs/req 1", "cm_tx_retries/drep 1")
	return n
}

var rises = []hostCase{
	{"old errors", infiniBandNode, func(*node) {}, nil},
	{"a flap", infiniBandNode, port("mlx5_6", "counters/link_downed 4"), lines("failed link_flap mlx5_6/1: went down: 1 in")},
	{"a flap that only the netdev counts", roceNode, put("sys/class/net/eth6", "carrier_down_count 3"), lines("failed link_flap mlx5_6/1: on eth6")},
	{"one that all three count", roceNode, all(put("sys/class/net/eth6", "carrier_down_count 3"), port("mlx5_6", "counters/link_downed 4"),
		ethtool("eth6", "link_down_events_phy 2")), lines("failed link_flap mlx5_6/1")},
	{"a retraining", infiniBandNode, port("mlx5_6", "counters/link_error_recovery 3"), lines("warning link_flap mlx5_6/1: retrained")},
	{"symbol errors", infiniBandNode, port("mlx5_6", "counters/symbol_error 5060"), lines("failed symbol_errors mlx5_6/1: symbol errors: 60 in")},
	{"a single one", infiniBandNode, port("mlx5_6", "counters/symbol_error 5001"), lines("warning symbol_errors mlx5_6/1")},
	{"receive errors", infiniBandNode, port("mlx5_6", "counters/port_rcv_errors 170"), lines("failed receive_errors mlx5_6/1")},
	{"link integrity", infiniBandNode, port("mlx5_6", "counters/local_link_integrity_errors 1"), lines("failed receive_errors mlx5_6/1")},
	{"bad CRCs", roceNode, ethtool("eth6", "rx_crc_errors_phy 131"), lines("failed receive_errors mlx5_6/1")},
	{"FEC", roceNode, func(n *node) { n.setFEC("eth6", 117) }, lines("failed fec_errors mlx5_6/1: 100 in")},
	{"ICRC", roceNode, port("mlx5_6", "hw_counters/rx_icrc_encapsulated 112"), lines("failed icrc_errors mlx5_6/1")},
	{"retries, which a peer can cause", infiniBandNode, port("mlx5_6", "hw_counters/req_transport_retries_exceeded 41"), lines("warning retries_exhausted mlx5_6/1")},
	{"requests for a connection without an answer", withCM, port("mlx5_6", "cm_tx_msgs/req 5", "cm_tx_retries/req 3"),
		lines("warning cm_retries mlx5_6/1: for lack of an answer: 3")},
	{"refused ones, and a repeated disconnect", withCM, port("mlx5_6", "cm_tx_msgs/req 4", "cm_rx_msgs/rej 3", "cm_tx_retries/drep 2"), nil},
	{"a flap of the storage", infiniBandNode, port("mlx5_16", "counters/link_downed 4"), lines("failed link_flap mlx5_16/1")},
	{"one of the management", infiniBandNode, put("sys/class/net/eth18", "carrier_down_count 3"), lines("warning link_flap mlx5_18/1")},
	{"the management's card goes", infiniBandNode, func(n *node) { n.Remove(testkit.DeviceDir("mlx5_18")) }, lines("warning port_lost mlx5_18/1: is gone")},
	{"a fatal PCIe error", infiniBandNode, put(testkit.DeviceDir("mlx5_6"), "device/aer_dev_fatal TOTAL_ERR_FATAL 2"), lines("failed pcie_errors mlx5_6")},
	{"a non-fatal one", infiniBandNode, put(testkit.DeviceDir("mlx5_6"), "device/aer_dev_nonfatal TOTAL_ERR_NONFATAL 3"), lines("warning pcie_errors mlx5_6")},
	{"corrected ones", infiniBandNode, put(testkit.DeviceDir("mlx5_6"), "device/aer_dev_correctable TOTAL_ERR_COR 2000"), nil},
	{"firmware that has crashed and recovered", infiniBandNode, func(n *node) {
		n.setReporter("mlx5_6", devlink.Reporter{Name: "fw_fatal", Port: -1, Healthy: true, Errors: 2, Recoveries: 2})
	}, lines("failed firmware_errors mlx5_6")},
	{"a port goes down where a tie hides it", with(2, compute, true), down("mlx5_1"), lines("failed port_lost mlx5_1/1: is down")},
	{"a device goes", infiniBandNode, func(n *node) { n.Remove(testkit.DeviceDir("mlx5_16")) }, lines("failed port_lost mlx5_16/1: is gone")},
	{"a device is renamed", with(2, compute, true), all(func(n *node) { n.Move(testkit.DeviceDir("mlx5_1"), "ibp2s0") },
		put("sys/class/infiniband_verbs", "uverbs1/ibdev ibp2s0")), nil},
	{"errors of a port without a cable", infiniBandNode, port("mlx5_1", "counters/symbol_error 9000", "counters/link_downed 9"), nil},
	{"a counter is cleared", infiniBandNode, port("mlx5_6", "counters/symbol_error 0", "counters/link_downed 0"), nil},
	{"and then counts", infiniBandNode, port("mlx5_6", "counters/link_downed 1"), lines("failed link_flap mlx5_6/1")},
	{"a wide counter dips", roceNode, port("mlx5_6", "hw_counters/rx_icrc_encapsulated 11"), nil},
}

func TestErrorsBetweenPrologAndEpilog(t *testing.T) {
	for _, c := range rises {
		t.Run(c.name, func(t *testing.T) {
			n := c.start()
			epilog := prolog(t, n)
			c.alter(n)
			wantFindings(t, epilog, c.want...)
			// What has been reported once is an old total for the next run.
			wantFindings(t, epilog)
		})
	}
}

func TestErrorsDuringAWatch(t *testing.T) {
	for _, c := range rises {
		t.Run(c.name, func(t *testing.T) {
			n := c.start()
			// The boot's ID is the last thing that a reading reads.
			var readings atomic.Int32
			n.Hook("proc/sys/kernel/random/boot_id", func() error {
				if readings.Add(1) == 1 {
					c.alter(n)
				}
				return nil
			})
			wantFindings(t, nodecheck.Settings{Config: n.config, Watch: time.Millisecond}, c.want...)
		})
	}
}

func TestStatisticsAreReadOnlyIfTheirRiseCanBeJudged(t *testing.T) {
	n := roceNode()
	wantFindings(t, nodecheck.Settings{Config: n.config})
	if reads := n.Reads("ethtool/") + n.Reads("fec/"); reads > 0 {
		t.Errorf("%d reads", reads)
	}
	prolog(t, n)
	if n.Reads("ethtool/") == 0 || n.Reads("fec/") == 0 {
		t.Error("a prolog does not read them either")
	}
}

func TestALongJobMayHaveSomeErrors(t *testing.T) {
	for count, want := range map[int]string{1000: "warning symbol_errors mlx5_6/1: 1000 in 10h0m", 1300: "failed symbol_errors mlx5_6/1"} {
		n := infiniBandNode()
		epilog := prolog(t, n)
		editState(t, epilog.StateFile, func(content string) string {
			earlier := time.Now().Add(-10 * time.Hour).Format(time.RFC3339)
			return regexp.MustCompile(`"time": ".*"`).ReplaceAllString(content, `"time": "`+earlier+`"`)
		})
		port("mlx5_6", fmt.Sprint("counters/symbol_error ", 5000+count))(n)
		wantFindings(t, epilog, want)
	}
}

func TestASaturatedCounterWarnsOnlyWhereItsRiseIsAskedFor(t *testing.T) {
	n := infiniBandNode()
	port("mlx5_6", "counters/symbol_error 65535")(n)
	epilog := prolog(t, n)
	wantFindings(t, epilog, "warning symbol_errors mlx5_6/1: stuck at its maximum")
}

func TestARebootGivesANewBaseline(t *testing.T) {
	n := infiniBandNode()
	epilog := prolog(t, n)
	n.Put("proc/sys/kernel/random", "boot_id 2222")
	port("mlx5_6", "counters/link_downed 1")(n)
	wantFindings(t, epilog, "ok state_file: rebooted")
	port("mlx5_6", "counters/link_downed 2")(n)
	wantFindings(t, epilog, "failed link_flap mlx5_6/1")
}

func TestADamagedStateFileGivesANewBaseline(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"empty":              func(string) string { return "" },
		"cut short":          func(s string) string { return s[:len(s)/2] },
		"zeros":              func(s string) string { return strings.Repeat("\x00", len(s)) },
		"other JSON":         func(string) string { return `{"version": 1}` },
		"a later version":    func(s string) string { return strings.Replace(s, `"version": 1`, `"version": 2`, 1) },
		"a negative counter": func(s string) string { return strings.Replace(s, ": 5000", ": -5000", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			n := infiniBandNode()
			epilog := prolog(t, n)
			editState(t, epilog.StateFile, damage)
			port("mlx5_6", "counters/link_downed 4")(n)
			wantFindings(t, epilog, "ok state_file: damaged")
			port("mlx5_6", "counters/link_downed 5")(n)
			wantFindings(t, epilog, "failed link_flap mlx5_6/1: 1 in")
		})
	}
}

func TestAStateFileThatAnEditorHasSaved(t *testing.T) {
	n := infiniBandNode()
	epilog := prolog(t, n)
	editState(t, epilog.StateFile, func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") })
	port("mlx5_6", "counters/link_downed 4")(n)
	wantFindings(t, epilog, "failed link_flap mlx5_6/1")
}

func TestAStateFileThatCannotBeWrittenHidesNoFault(t *testing.T) {
	n := infiniBandNode()
	n.takeDown("mlx5_6")
	wantFindings(t, nodecheck.Settings{Config: n.config, StateFile: filepath.Join(t.TempDir(), "missing", "state")},
		"failed port_down mlx5_6/1", "unknown state_file: cannot be written")
}

func TestARunThatMissesADeviceKeepsTheBaseline(t *testing.T) {
	n := infiniBandNode()
	epilog := prolog(t, n)
	port("mlx5_6", "counters/link_downed 4")(n)
	n.Fail("sys/class/infiniband", syscall.EACCES)
	wantFindings(t, epilog, "unknown readable")
	n.Hook("sys/class/infiniband", nil)
	wantFindings(t, epilog, "failed link_flap mlx5_6/1")
	if left, _ := os.ReadDir(filepath.Dir(epilog.StateFile)); len(left) != 1 {
		t.Errorf("files left behind: %v", left)
	}
}

func TestACounterThatFailsOnceKeepsItsBaseline(t *testing.T) {
	n := infiniBandNode()
	epilog := prolog(t, n)
	port("mlx5_6", "counters/link_downed 4")(n)
	file := testkit.PortDir("mlx5_6") + "/counters/link_downed"
	n.Fail(file, syscall.EIO)
	wantFindings(t, epilog, "warning readable mlx5_6")
	n.Hook(file, nil)
	wantFindings(t, epilog, "failed link_flap mlx5_6/1")
}

// testdata has a file of each version of the format. Those files must never change.
func TestStateFileOfVersion1(t *testing.T) {
	content, err := os.ReadFile("testdata/state-1.json")
	testkit.Must(t, err)
	n := with(2, roceCompute, true)()
	settings := nodecheck.Settings{Config: n.config, StateFile: filepath.Join(t.TempDir(), "state")}
	testkit.Must(t, os.WriteFile(settings.StateFile, content, 0o600))
	n.Remove(testkit.DeviceDir("mlx5_0"))
	put("sys/class/net/eth1", "carrier_down_count 3")(n)
	wantFindings(t, settings, "failed port_lost mlx5_0/1", "failed link_flap mlx5_1/1: on eth1: 1 in")
}

func FuzzStateFile(f *testing.F) {
	content, err := os.ReadFile("testdata/state-1.json")
	testkit.Must(f, err)
	f.Add(content)
	n := with(1, roceCompute, true)()
	path := filepath.Join(f.TempDir(), "state")
	f.Fuzz(func(t *testing.T, content []byte) {
		testkit.Must(t, os.WriteFile(path, content, 0o600))
		report, err := nodecheck.Run(t.Context(), nodecheck.Settings{Config: n.config, StateFile: path})
		testkit.Must(t, err)
		if line := report.NPD(); len(line) > 80 || strings.Count(line, "\n") != 1 {
			t.Errorf("%q is not one short line", line)
		}
		if written, _ := os.ReadFile(path); !json.Valid(written) {
			t.Errorf("the new file is %q", written)
		}
	})
}
