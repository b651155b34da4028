// Package detector tests deploy/node-problem-detector with the real otelrdma. node-problem-detector itself is not run.
package detector

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// monitor has only keys that node-problem-detector reads. It ignores any other key without a word.
// They are declared in its pkg/custompluginmonitor/types and pkg/types.
type monitor struct {
	Plugin       string `json:"plugin"`
	PluginConfig struct {
		InvokeInterval  string `json:"invoke_interval"`
		Timeout         string `json:"timeout"`
		MaxOutputLength int    `json:"max_output_length"`
		UpdateMessage   bool   `json:"enable_message_change_based_condition_update"`
	} `json:"pluginConfig"`
	Source     string `json:"source"`
	Conditions []struct {
		Type    string `json:"type"`
		Reason  string `json:"reason"`
		Message string `json:"message"`
	} `json:"conditions"`
	Rules []struct {
		Type      string   `json:"type"`
		Condition string   `json:"condition"`
		Reason    string   `json:"reason"`
		Path      string   `json:"path"`
		Args      []string `json:"args"`
	} `json:"rules"`
}

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(testkit.Repository("deploy/node-problem-detector/" + name))
	testkit.Must(t, err)
	return string(content)
}

func readMonitor(t *testing.T) monitor {
	decoder := json.NewDecoder(strings.NewReader(read(t, "otelrdma-monitor.json")))
	decoder.DisallowUnknownFields()
	var m monitor
	testkit.Must(t, decoder.Decode(&m))
	if len(m.Rules) != 1 || len(m.Conditions) != 1 {
		t.Fatalf("want one rule and one condition: %+v", m)
	}
	return m
}

func duration(t *testing.T, text string) time.Duration {
	d, err := time.ParseDuration(text)
	testkit.Must(t, err)
	return d
}

func TestMonitorIsValid(t *testing.T) {
	m := readMonitor(t)
	rule := m.Rules[0]
	if m.Plugin != "custom" || rule.Type != "permanent" || rule.Condition != m.Conditions[0].Type {
		t.Errorf("want a custom plugin whose permanent rule sets the declared condition: %+v", m)
	}
	// A check that was killed is unknown, so a device that hangs fails only if the check ends first.
	_, checkTimeout, _ := strings.Cut(rule.Args[len(rule.Args)-1], "--timeout=")
	timeout := duration(t, m.PluginConfig.Timeout)
	if duration(t, checkTimeout) >= timeout || timeout >= duration(t, m.PluginConfig.InvokeInterval) {
		t.Errorf("want the check's timeout below the plugin's, and that below the interval: %+v", m)
	}
}

// node-problem-detector does not start if its monitor or the monitor's program is missing.
func TestImageHasWhatIsNamed(t *testing.T) {
	image := read(t, "Dockerfile")
	if program := readMonitor(t).Rules[0].Path; !strings.Contains(image, " /otelrdma "+program+"\n") {
		t.Errorf("the image lacks %s", program)
	}
	flag := regexp.MustCompile(`--config\.custom-plugin-monitor=(\S+/)(\S+\.json)`).FindStringSubmatch(read(t, "daemonset-patch.yaml"))
	if flag == nil || !strings.Contains(image, "COPY "+flag[2]+" "+flag[1]+"\n") {
		t.Errorf("the image lacks the patch's monitor: %q", flag)
	}
}

func TestRuleTellsHealthyFromFaulty(t *testing.T) {
	m := readMonitor(t)
	program := filepath.Join(t.TempDir(), m.Rules[0].Path)
	if output, err := exec.Command("go", "-C", testkit.Repository(""), "build", "-o", program, "./cmd/otelrdma").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	kernel := testkit.NewKernel()
	for i := range 4 {
		kernel.AddMLX5(fmt.Sprint("mlx5_", i))
	}
	want := func(status int, prefix string) {
		t.Helper()
		cmd := exec.Command(program, m.Rules[0].Args...)
		cmd.Env = []string{"OTELRDMA_ROOT=" + kernel.Tree(t, nil)}
		output, err := cmd.Output()
		line := strings.TrimSpace(string(output))
		if cmd.ProcessState.ExitCode() != status || !strings.HasPrefix(line, prefix) {
			t.Errorf("got %q and %v, want %q and status %d", line, err, prefix, status)
		}
		if line == "" || strings.Contains(line, "\n") || len(line) > m.PluginConfig.MaxOutputLength {
			t.Errorf("want one line of at most %d bytes: %q", m.PluginConfig.MaxOutputLength, line)
		}
	}
	want(0, "")
	kernel.Put(testkit.PortDir("mlx5_2"), "state 1: DOWN", "phys_state 2: Polling")
	want(1, "mlx5_2")
}
