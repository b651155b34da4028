package top

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestNarrowScreenLosesNoError(t *testing.T) {
	w := withErrorsOfEverySource(t)
	withoutSpaces := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for width := 1; width <= 120; width++ {
		lines := Wrap(w.Screen(Ports, width), width)
		for _, line := range lines {
			// Rows fit too, once there is room for the columns other than the history.
			if utf8.RuneCountInString(line.Text) > width && (!line.IsRow || width >= 60) {
				t.Errorf("%q is longer than %d", line.Text, width)
			}
		}
		screen := textOf(lines)
		for _, entry := range errorsOfPort {
			if !strings.Contains(withoutSpaces(screen), withoutSpaces(entry)) || width >= 60 && !strings.Contains(screen, entry) {
				t.Errorf("at a width of %d, %q is lost or torn:\n%s", width, entry, screen)
			}
		}
	}
}

func TestShortScreenSaysWhereMoreIsWrong(t *testing.T) {
	k := gpuNode(20)
	w := watch(t, k)
	window := Window{View: Ports}
	wantHelp := func(want string) {
		t.Helper()
		frame := window.Frame(Line{}, &w.Model, 80, 12)
		if len(frame) != 12 || !strings.HasPrefix(frame[11].Text, want) {
			t.Errorf("want a last line that begins with %q:\n%s", want, textOf(frame))
		}
	}
	wantHelp("↑↓ lines 1-10 of 21")
	k.Put(testkit.PortDir("mlx5_9"), "counters/symbol_error 1")
	w.after(time.Second)
	wantHelp("! more ↓  ↑↓ lines 1-10 of 22")
	window.Press(PageDown, 12)
	wantHelp("↑↓ lines 11-20 of 22")
	window.Press(PageDown, 12)
	wantHelp("! more ↑  ↑↓ lines 13-22 of 22")
}

func TestKeysChooseTheView(t *testing.T) {
	window := Window{View: Ports}
	for _, step := range []struct {
		key  Key
		want View
	}{{ShowJobs, Jobs}, {ShowCPUs, CPUs}, {ShowCPUs, Ports}, {NextView, Jobs}, {NextView, Checks}, {NextView, CPUs}, {NextView, Ports}} {
		window.Press(step.key, 24)
		if window.View != step.want {
			t.Fatalf("got %s, want %s", window.View, step.want)
		}
	}
}
