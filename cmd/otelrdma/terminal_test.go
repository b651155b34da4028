package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// terminal is a tmux server of the test's own.
type terminal struct {
	t      *testing.T
	socket string
}

func openTerminal(t *testing.T, variables string) terminal {
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		t.Skip("tmux is not installed")
	}
	tty := terminal{t, filepath.Join(t.TempDir(), "s")}
	tty.do("-f", os.DevNull, "new-session", "-d", "-x", "80", "-y", "24",
		"echo before; env RUN_AS_COMMAND=1 "+variables+" "+os.Args[0]+" top --demo --interval 100ms; echo status $?; stty -a; sleep 60")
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
	tty := openTerminal(t, "NO_COLOR=")
	if screen := tty.await("PAUSE", "Gb/s", "\x1b[31m", "! rising", "q quit"); strings.Contains(screen, "…") {
		t.Errorf("a line does not fit into 80 columns:\n%s", screen)
	}
	tty.do("send-keys", "c")
	tty.await("RDS SENT")
	tty.do("send-keys", "c")
	tty.do("resize-window", "-x", "50", "-y", "6")
	tty.await("lines 1-4", "…")
	tty.do("send-keys", "Down", "Down")
	tty.await("lines 3-6")
	tty.do("resize-window", "-x", "140", "-y", "40")
	tty.await("HISTORY"+strings.Repeat(" ", 70), "QPs")
	tty.do("send-keys", "q")
	// The screen and the terminal's modes are as they were.
	tty.await("before", "status 0", " icanon", " echo ")
}

func TestTopWithoutColour(t *testing.T) {
	if screen := openTerminal(t, "NO_COLOR=1").await("! rising"); strings.Contains(screen, "\x1b") {
		t.Errorf("colour:\n%q", screen)
	}
}
