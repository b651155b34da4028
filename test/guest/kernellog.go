//go:build lab

package guest

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// alarming matches the kernel's own warnings, the model's report of a query that it cannot answer, and the ways in which
// mlx5 says that it has lost its firmware.
var alarming = regexp.MustCompile(`WARNING|BUG|Call Trace|not modelled|mlx5.*timeout|No done completion|health compromised|probe.*failed`)

// expectedMessages has an entry for each test that watches the log.
var expectedMessages = map[testing.TB][]string{}

// WatchKernelLog fails the test if the kernel logs something alarming from now until the test has ended.
func WatchKernelLog(t testing.TB) {
	t.Helper()
	if _, watching := expectedMessages[t]; watching {
		return
	}
	log := OpenKernelLog(t)
	expectedMessages[t] = nil
	t.Cleanup(func() {
		defer delete(expectedMessages, t)
		messages := log.read()
		for _, message := range messages {
			isPart := func(part string) bool { return strings.Contains(message, part) }
			if alarming.MatchString(message) && !slices.ContainsFunc(expectedMessages[t], isPart) {
				t.Errorf("the kernel logged: %s", message)
			}
		}
		if t.Failed() {
			t.Logf("the kernel's last notices and errors:\n%s", strings.Join(messages[max(0, len(messages)-20):], "\n"))
		}
	})
}

// ExpectKernelMessage lets a test pass although it makes the kernel log alarming lines that contain one of these parts.
func ExpectKernelMessage(t testing.TB, parts ...string) {
	t.Helper()
	WatchKernelLog(t)
	expectedMessages[t] = append(expectedMessages[t], parts...)
}

// KernelLog is /dev/kmsg, from the moment at which it was opened until the test ends.
type KernelLog struct {
	t  testing.TB
	fd int
}

// OpenKernelLog opens the kernel's log at its end, so that only later messages are read.
func OpenKernelLog(t testing.TB) KernelLog {
	t.Helper()
	fd, err := unix.Open("/dev/kmsg", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	Must(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	_, err = unix.Seek(fd, 0, io.SeekEnd)
	Must(t, err)
	return KernelLog{t, fd}
}

// Logged says whether a message with this part has come since the last call.
func (l KernelLog) Logged(part string) bool {
	return strings.Contains(strings.Join(l.read(), "\n"), part)
}

// read returns the new messages whose level is more severe than KERN_INFO.
// By Documentation/ABI/testing/dev-kmsg, each read gives one record, which begins with its level and has its text after a semicolon.
func (l KernelLog) read() (messages []string) {
	const information = 6
	buffer := make([]byte, 8192)
	for {
		size, err := unix.Read(l.fd, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return messages
		}
		if errors.Is(err, unix.EPIPE) { // The oldest records have been overwritten.
			l.t.Error("the kernel has logged more than its buffer holds")
			continue
		}
		Must(l.t, err)
		prefix, text, _ := strings.Cut(string(buffer[:size]), ";")
		priority, _, _ := strings.Cut(prefix, ",")
		level, err := strconv.Atoi(priority)
		Must(l.t, err)
		if level%8 < information {
			message, _, _ := strings.Cut(text, "\n")
			messages = append(messages, message)
		}
	}
}
