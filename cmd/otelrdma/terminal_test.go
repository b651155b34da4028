package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// terminal is a tmux server of the test's own.
type terminal struct {
	t      *testing.T
	socket string
}

// openTerminal runs top with the variables, which also say what it reads.
func openTerminal(t *testing.T, variables string) terminal {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		t.Skip("tmux is not installed")
	}
	tty := terminal{t, filepath.Join(t.TempDir(), "s")}
	tty.do("-f", os.DevNull, "new-session", "-d", "-x", "80", "-y", "24",
		"echo before; env RUN_AS_COMMAND=1 "+variables+" "+os.Args[0]+" top --interval 100ms; echo status $?; stty -a; sleep 60")
	t.Cleanup(func() { tty.do("kill-server") })
	return tty
}

func (tty terminal) do(arguments ...string) string {
	output, err := exec.Command("tmux", append([]string{"-u", "-S", tty.socket}, arguments...)...).CombinedOutput()
	if err != nil {
		tty.t.Fatalf("tmux %v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

// await returns the screen, with its colours, once it shows every fragment.
func (tty terminal) await(fragments ...string) (screen string) {
	tty.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		screen = tty.do("capture-pane", "-p", "-e")
		if !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(screen, fragment) }) {
			return screen
		}
	}
	tty.t.Fatalf("waited for %q:\n%s", fragments, screen)
	return ""
}

func TestTopInATerminal(t *testing.T) {
	tty := openTerminal(t, "NO_COLOR= OTELRDMA_DEMO=true")
	if screen := tty.await("PAUSE", "Gb/s", "\x1b[31m", "! rising", "q quit"); strings.Contains(screen, "…") {
		t.Errorf("a line does not fit into 80 columns:\n%s", screen)
	}
	tty.do("send-keys", "c")
	tty.await("RDS SENT")
	tty.do("send-keys", "o")
	tty.await("JOB OR POD", "trainer")
	tty.do("send-keys", "f")
	tty.await("No check fails")
	tty.do("send-keys", "p")
	tty.do("resize-window", "-x", "50", "-y", "6")
	tty.await("lines 1-4", "…")
	tty.do("send-keys", "Down", "Down")
	tty.await("lines 3-6")
	tty.do("resize-window", "-x", "140", "-y", "40")
	tty.await("HISTORY"+strings.Repeat(" ", 60), "QPs")
	tty.do("send-keys", "q")
	// The screen and the terminal's modes are as they were.
	tty.await("before", "status 0", " icanon", " echo ")
}

func TestTopWithoutColour(t *testing.T) {
	if screen := openTerminal(t, "NO_COLOR=1 OTELRDMA_DEMO=true").await("! rising"); strings.Contains(screen, "\x1b") {
		t.Errorf("colour:\n%q", screen)
	}
}

func TestTopLeadsToTheFaultsOfALargeHost(t *testing.T) {
	k := testkit.NewKernel()
	for i := range 20 {
		name := fmt.Sprint("mlx5_", i)
		k.AddMLX5(name)
		k.Put(testkit.DeviceDir(name), "board_id MT_0000000838", fmt.Sprintf("device/uevent PCI_SLOT_NAME=0000:%d:00.0", 10+i))
	}
	root := k.Tree(t, nil)
	tty := openTerminal(t, "NO_COLOR=1 OTELRDMA_ROOT="+root)
	tty.await("mlx5_19/1 up", "0b/s")

	write := func(device, file, content string) {
		testkit.Must(t, os.WriteFile(filepath.Join(root, testkit.PortDir(device), file), []byte(content), 0o600))
	}
	write("mlx5_3", "rate", "25 Gb/sec (1X EDR)\n")
	write("mlx5_19", "counters/symbol_error", "7\n")
	testkit.Must(t, os.Rename(filepath.Join(root, testkit.DeviceDir("mlx5_5")), filepath.Join(root, "unplugged")))
	tty.await("! gone: mlx5_5", "was at 0000:15:00.0", "mlx5_3/1  SLOW!    25G", "! more ↓")
	tty.do("send-keys", "PageDown")
	tty.await("symbol_error", "+7", "! more ↑")
	tty.do("send-keys", "o")
	tty.await("Owners are off")
}
