//go:build slurm

// Package slurm tests deploy/slurm with a real Slurm on loopback, and with the real otelrdma on a tree of files.
// "make slurm" runs it, as root.
package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// nodeName is not the name of any host.
const nodeName = "gpu-07"

// A node has five healthy adapters, and a copy of the script whose paths lead into the test's directory.
type node struct {
	t    *testing.T
	dir  string
	root string // The tree of files that stands for /sys and /proc.
}

func newNode(t *testing.T) *node {
	kernel := testkit.NewKernel()
	for i := range 5 {
		kernel.AddMLX5(fmt.Sprint("mlx5_", i))
	}
	kernel.Write("proc/sys/kernel/random/boot_id", "6f1d3a52-0c4b-4e0e-9a57-2b8f5d7c1e90\n")

	// The path of t.TempDir can be too long for MUNGE's socket.
	dir, err := os.MkdirTemp("", "slurm")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(dir)) })
	n := &node{t: t, dir: dir, root: kernel.Tree(t, nil)}

	script := read(t, testkit.Repository("deploy/slurm/slurm-gate"))
	for name, value := range map[string]string{
		"PATH":            n.path("bin") + ":/usr/bin:/bin",
		"otelrdma":        n.path("bin/otelrdma"),
		"settings_file":   n.path("settings"),
		"state_directory": n.path("state"),
	} {
		assignment := regexp.MustCompile("(?m)^" + name + "=/.*")
		if !assignment.MatchString(script) {
			t.Fatalf("the script does not set %s", name)
		}
		script = assignment.ReplaceAllLiteralString(script, name+"="+value)
	}
	n.write("slurm-gate", script)
	n.write("bin/logger", "#!/bin/sh\nexec /usr/bin/logger --no-act --stderr --socket="+n.path("no-syslog")+` --socket-errors=off "$@" 2>>`+n.path("syslog"))
	n.write("syslog", "")
	testkit.Must(t, os.Symlink(testkit.Repository("bin/otelrdma"), n.path("bin/otelrdma")))
	n.configure("")
	return n
}

func (n *node) path(name string) string { return filepath.Join(n.dir, name) }

func (n *node) write(name, content string) {
	replace(n.t, n.path(name), content)
}

// configure adds lines to the settings file that the packages ship.
func (n *node) configure(lines string) {
	n.write("settings", read(n.t, testkit.Repository("deploy/systemd/otelrdma.env"))+"OTELRDMA_ROOT="+n.root+"\n"+lines+"\n")
}

func (n *node) setPort(device, file, value string) {
	replace(n.t, filepath.Join(n.root, testkit.PortDir(device), file), value+"\n")
}

func (n *node) unplug(device string) {
	n.setPort(device, "phys_state", "2: Polling")
	n.setPort(device, "state", "1: DOWN")
}

func (n *node) plug(device string) {
	n.setPort(device, "phys_state", "5: LinkUp")
	n.setPort(device, "state", "4: ACTIVE")
}

// syslog returns what the script has logged.
func (n *node) syslog() string { return read(n.t, n.path("syslog")) }

// baselines returns the state files of jobs.
func (n *node) baselines() []string {
	names, err := filepath.Glob(n.path("state/" + nodeName + ".*"))
	testkit.Must(n.t, err)
	return names
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(content)
}

// replace writes a file in one step, since a health check may read it at any time.
func replace(t *testing.T, path, content string) {
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	// A script cannot be run while a child that another test has just forked holds it open for writing.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	testkit.Must(t, os.WriteFile(path+".new", []byte(content), 0o700))
	testkit.Must(t, os.Rename(path+".new", path))
}

func wantMatch(t *testing.T, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(strings.TrimSpace(got)) {
		t.Fatalf("%s is %q, want %s", what, got, pattern)
	}
}
