package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// Each of the edits breaks one released thing in the real source. They name no file, so that they still apply when code moves.
var edits = []struct {
	from, to string
	want     []string // Each of these is the start of a line that the check must print.
}{
	{"func WithPerCPU(", "func WithEachCPU(", []string{"api: instrument: WithPerCPU: removed"}},
	{"func NewFactory(", "func MakeFactory(", []string{"api: receiver: NewFactory: removed"}},
	{`Use:   "top"`, `Use:   "watch"`, []string{"commands: otelrdma top: removed"}},
	{`"max-series"`, `"most-series"`, []string{"commands: otelrdma run --max-series: removed", "variables: OTELRDMA_MAX_SERIES: removed"}},
	{`"count", "n", 3,`, `"count", "c", 4,`, []string{
		"commands: otelrdma record --count: changed from int, default 3 to int, default 4", "commands: otelrdma record -n: removed",
	}},
	{"reader.TrimLeadingSpace = true", "reader.LazyQuotes = true", []string{"commands: otelrdma show --devices: changed from list, default zero to string"}},
	{`case value == "table", value == "text":`, `case value == "text":`, []string{"commands: otelrdma doctor --format=table: removed"}},
	{`"OTEL_METRIC_EXPORT_TIMEOUT"`, `"OTEL_EXPORT_TIMEOUT"`, []string{"variables: OTEL_METRIC_EXPORT_TIMEOUT: removed"}},
	{`mapstructure:"root_path"`, `mapstructure:"root"`, []string{"receiver-keys: root_path: removed"}},
	{`"rdma.reader.dropped_series"`, `"rdma.reader.dropped"`, []string{"metrics: rdma.reader.dropped_series: removed"}},
	{`{ReaderErrors, Counter,`, `{ReaderErrors, UpDown,`, []string{"metrics: rdma.reader.errors: changed from counter"}},
	{`{OwnerMemoryUsage, UpDown, "By"`, `{OwnerMemoryUsage, UpDown, "KiBy"`, []string{
		"metrics: rdma.owner.memory.usage: changed from updown, int, unit By",
		"prometheus-names: rdma.owner.memory.usage: changed from rdma_owner_memory_usage_bytes",
		"prometheus-served: rdma_owner_memory_usage_bytes: removed",
	}},
	{`"slurm.job.id"`, `"slurm.job"`, []string{
		"metrics: rdma.owner.resource.count has slurm.job.id: removed",
		"prometheus-served: label slurm_job_id: removed",
		`points/0.1.0-version1/opt-in: rdma.owner.resource.count{process.executable.name="trainer",`,
	}},
	{`json:"unit"`, `json:"units"`, []string{"json: show .unit (string): removed"}},
	{`json:"remedy,omitempty"`, `json:"advice,omitempty"`, []string{"json: doctor .findings[].remedy (string): removed"}},
	{"alert: RDMAPortDown", "alert: RDMALinkDown", []string{"rules: alert RDMAPortDown: removed"}},
	{"record: rdma:port_was_up", "record: rdma:port_up", []string{"rules: record rdma:port_was_up: removed"}},
	{`"port_counters"`, `"counters"`, []string{"points/0.1.0-version1/default: rdma.port.out_of_buffer{"}},
	{"p.next++", "p.next = len(p.recording.moments)", []string{"points/0.1.0-demo/default: rdma.port.io{"}}, // Only the later moments differ.
}

// editedCopy returns a copy of this checkout's product with all edits made.
func editedCopy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	source := os.DirFS(thisCheckout)
	made := make([]bool, len(edits))
	testkit.Must(t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "test"}, name):
			return fs.SkipDir
		case !entry.Type().IsRegular() || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		content, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		text := string(content)
		for i, edit := range edits {
			made[i] = made[i] || strings.Contains(text, edit.from)
			text = strings.ReplaceAll(text, edit.from, edit.to)
		}
		return writeFile(filepath.Join(dir, name), []byte(text))
	}))
	if i := slices.Index(made, false); i >= 0 {
		t.Fatalf("the source no longer has %q; choose another edit that gives %q", edits[i].from, edits[i].want)
	}
	return dir
}

func TestEveryComparisonCanFail(t *testing.T) {
	breaks, err := findBreaks(editedCopy(t), releasedDir)
	testkit.Must(t, err)
	for _, edit := range edits {
		for _, want := range edit.want {
			if !slices.ContainsFunc(breaks, func(line string) bool { return strings.HasPrefix(line, want) }) {
				t.Errorf("changing %q to %q gives no break that starts with %q", edit.from, edit.to, want)
			}
		}
	}
}

func TestOnlyAdditionsPass(t *testing.T) {
	const series = `io{device="a"}`
	released := parseFacts(facts{series: "- 4 8"}.String())
	for name, c := range map[string]struct {
		today facts
		want  []string
	}{
		"the same":        {facts{series: "- 4 8"}, nil},
		"a new series":    {facts{series: "- 4 8", `io{device="b"}`: "1 2 3"}, nil},
		"a new point":     {facts{series: "0 4 8"}, nil},
		"another value":   {facts{series: "- 4 9"}, []string{`points/a: io{device="a"}: changed from - 4 8 to - 4 9`}},
		"a lost point":    {facts{series: "- - 8"}, []string{`points/a: io{device="a"}: changed from - 4 8 to - - 8`}},
		"a lost moment":   {facts{series: "- 4"}, []string{`points/a: io{device="a"}: changed from - 4 8 to - 4`}},
		"a new attribute": {facts{`io{device="a",lane=1}`: "- 4 8"}, []string{`points/a: io{device="a"}: removed`}},
	} {
		if diff := cmp.Diff(c.want, compareFacts("points/a", released, c.today)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestListThatIsNotStoredIsAnError(t *testing.T) {
	store := t.TempDir()
	testkit.Must(t, files{"rules": "alert A\n"}.replace(store, listsDir))
	_, err := compareLists(store, map[string]facts{"rules": {"alert A": ""}, "metrics": {"io": "counter"}})
	if err == nil || !strings.Contains(err.Error(), `"metrics"`) {
		t.Errorf("error: %v", err)
	}
}

func TestCorrectionExcusesOnlyItsOwnLines(t *testing.T) {
	breaks := []string{"points/a: io: changed from 1 to 4", "points/a: up: changed from 1 to 0"}
	corrections := []correction{{Reason: "Words, not bytes.", Breaks: []string{breaks[0], "points/a: up: changed from 1 to 2"}}}
	want := []string{breaks[1], "corrections.yaml: no longer applies: points/a: up: changed from 1 to 2"}
	if diff := cmp.Diff(want, applyCorrections(breaks, corrections)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBadCorrectionsAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		"corrections: [{breaks: [a]}]":           "needs a reason",
		"corrections: [{reason: wrong}]":         "needs a reason and the breaks",
		"corrections: [{reason: a, lines: [a]}]": "field lines not found",
	} {
		path := filepath.Join(t.TempDir(), correctionsFile)
		testkit.Must(t, writeFile(path, []byte(content)))
		if _, err := readCorrections(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", content, err, want)
		}
	}
}
