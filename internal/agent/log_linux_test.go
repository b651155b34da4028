package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestLogLines(t *testing.T) {
	const (
		text = `level=WARN msg="token \[hidden\]; \\\\x1b\[2J\\\\xc2\\\\x9b"\n$`
		json = `"level":"WARN","msg":"token \[hidden\]; \\\\x1b\[2J\\\\xc2\\\\x9b"}\n$`
	)
	t.Setenv(otlpPrefix+"HEADERS", "authorization=hunter2")
	for name, c := range map[string]struct {
		asJSON, isJournal bool
		want              string
	}{
		"text":                {want: `^time=20\S+ ` + text},
		"text in the journal": {isJournal: true, want: `^` + text},
		"JSON":                {asJSON: true, want: `^{"time":"20\S+",` + json},
		"JSON in the journal": {asJSON: true, isJournal: true, want: `^{"time":"20\S+",` + json},
	} {
		file, err := os.Create(filepath.Join(t.TempDir(), "log"))
		testkit.Must(t, err)
		var stat syscall.Stat_t
		testkit.Must(t, syscall.Stat(file.Name(), &stat))
		if !c.isJournal {
			stat.Ino++ // The variable is inherited from a service whose output does go to the journal.
		}
		t.Setenv("JOURNAL_STREAM", fmt.Sprintf("%d:%d", stat.Dev, stat.Ino))

		NewLogger(file, c.asJSON).Warn("otelrdma: token hunter2\n\x1b[2J\u009b")
		testkit.Must(t, file.Close())
		line, err := os.ReadFile(file.Name())
		testkit.Must(t, err)
		if !regexp.MustCompile(c.want).Match(line) {
			t.Errorf("%s: %s", name, line)
		}
	}
}
