//go:build lab

package guest

import "testing"

// CallCounter counts the calls of one function of the kernel, with a kprobe (Documentation/trace/kprobetrace.rst).
type CallCounter struct {
	t     testing.TB
	event string
}

const tracing = "/sys/kernel/tracing"

// CountCalls counts from now until the test ends.
func CountCalls(t testing.TB, function string) *CallCounter {
	t.Helper()
	event := "calls_" + function
	Sh(t, "cd %[1]s; echo p:lab/%[2]s %[3]s >>kprobe_events; echo 1 >events/lab/%[2]s/enable", tracing, event, function)
	Undo(t, "cd %[1]s; echo 0 >events/lab/%[2]s/enable; echo -:lab/%[2]s >>kprobe_events", tracing, event)
	return &CallCounter{t: t, event: event}
}

// Count returns the number of calls so far, by any process.
func (c *CallCounter) Count() int64 {
	c.t.Helper()
	return After(c.t, ReadFile(c.t, tracing+"/kprobe_profile"), c.event)
}
