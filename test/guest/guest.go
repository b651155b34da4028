//go:build lab

// Package guest sets up devices and makes traffic inside the lab's virtual machine.
package guest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Check ends the process unless it runs in the lab: these tests load modules and take CPUs offline.
func Check() {
	commandLine, _ := os.ReadFile("/proc/cmdline")
	if !strings.Contains(string(commandLine), "otelrdma.lab") {
		fmt.Println("this runs only inside the lab's virtual machine; use 'make lab'")
		os.Exit(1)
	}
}

// Sh runs a script and returns its output. The test ends if a command fails. The shell is BusyBox, which prefers its
// own small ip, so a script that needs iproute2's names /bin/ip.
func Sh(t testing.TB, format string, arguments ...any) string {
	t.Helper()
	script := fmt.Sprintf(format, arguments...)
	output, err := exec.Command("/bin/sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Undo runs a script when the test ends.
func Undo(t testing.TB, format string, arguments ...any) {
	t.Cleanup(func() { Sh(t, format, arguments...) })
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ReadFile returns a file's content without the white space around it.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return strings.TrimSpace(string(content))
}

// WriteFile writes to a file of sysfs or procfs.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0); err != nil {
		t.Fatalf("%.200q: %v", content, err)
	}
}

// LoadModules loads the kernel modules that are not loaded yet. They stay loaded after the test.
func LoadModules(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Stat("/sys/module/" + name); err != nil {
			Sh(t, "modprobe %s", name)
		}
	}
}

// UnloadModules unloads every module, and ends the test if something holds one.
func UnloadModules(t testing.TB) {
	t.Helper()
	// The newest module is listed first, so each goes before those that it needs.
	if modules := Sh(t, "cut -d' ' -f1 /proc/modules | xargs"); modules != "" {
		Sh(t, "rmmod %s", modules)
	}
}

// Until waits for a condition, and ends the test if it has not come about after 90 seconds.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// After returns the number that follows a word in a tool's output.
func After(t testing.TB, output, word string) int64 {
	t.Helper()
	words := strings.Fields(output)
	at := slices.Index(words, word)
	if at < 0 || at+1 == len(words) {
		t.Fatalf("no %s in %q", word, output)
	}
	number, err := strconv.ParseInt(words[at+1], 10, 64)
	Must(t, err)
	return number
}
