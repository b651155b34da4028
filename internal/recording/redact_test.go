package recording_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
	"github.com/otelrdma/otelrdma/internal/tools/record"
)

// readEverything switches on all that makes the readers read more.
func readEverything(config *collect.Config) {
	testkit.Everything(config)
	config.UnsafeReads = true
	config.Explain = true
}

// summary has what redaction must leave alone: each metric's values, each with the number of its attributes.
func summary(t *testing.T, file []byte) map[string][]string {
	values := map[string][]string{}
	for _, p := range testkit.NewCollector(t, open(t, file).Play(false), readEverything).Points() {
		values[p.Name] = append(values[p.Name], fmt.Sprint(p.Int, " with ", p.Attributes.Len()))
	}
	for _, list := range values {
		slices.Sort(list)
	}
	return values
}

// wantNothingLost records k, checks that redaction changes no value, and returns the redacted file.
func wantNothingLost(t *testing.T, k host.Kernel) []byte {
	t.Helper()
	taker := record.Taker{Config: collect.DefaultConfig()}
	taker.Config.Kernel = k
	readEverything(&taker.Config)
	moment, err := taker.Take(t.Context())
	testkit.Must(t, err)
	plain := summary(t, store(t, moment))

	redactor := recording.NewRedactor()
	redactor.Redact(moment)
	if undeclared := redactor.Undeclared(); len(undeclared) > 0 {
		t.Errorf("left out for lack of a declaration:\n%s", strings.Join(undeclared, "\n"))
	}
	redacted := store(t, moment)
	if diff := cmp.Diff(plain, summary(t, redacted)); diff != "" || taker.Points == 0 {
		t.Errorf("of %d points, -plain +redacted:\n%s", taker.Points, diff)
	}
	return redacted
}

func TestRedactionOfTheFullHost(t *testing.T) {
	file := wantNothingLost(t, testkit.FullHost())
	// Binary answers are not readable in the file, but their addresses show in the points.
	visible := unzip(t, file) + testkit.NewCollector(t, open(t, file).Play(false), readEverything).Points().String()
	for _, secret := range testkit.SiteSecrets {
		if strings.Contains(visible, secret) {
			t.Errorf("%q is in the recording", secret)
		}
	}
}

func TestRedactionOfUnusualHosts(t *testing.T) {
	cases, err := filepath.Glob(testkit.Repository("internal/testkit/testdata/*.jsonl"))
	testkit.Must(t, err)
	for _, path := range append(cases, version1, testkit.Repository("internal/tools/demo/demo.otelrdma")) {
		t.Run(filepath.Base(path), func(t *testing.T) { wantNothingLost(t, open(t, read(t, path)).Play(false)) })
	}
	t.Run("behind a PCIe switch", func(t *testing.T) {
		var path []testkit.PCIeDevice
		for bus := range 4 {
			path = append(path, testkit.PCIeDevice{Address: fmt.Sprintf("0000:0%d:00.0", bus), Current: [2]int{8, 8}, Max: [2]int{16, 16}})
		}
		wantNothingLost(t, testkit.BehindPCIe(t, path...))
	})
}

func TestRedactionOfCaptures(t *testing.T) {
	// The captures that are whole roots have a file with their expected values.
	roots, err := filepath.Glob(testkit.Capture(t, "*/expected.txt"))
	if err != nil || len(roots) == 0 {
		t.Fatal("no captures:", err)
	}
	for _, expected := range roots {
		dir := filepath.Dir(expected)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			k, err := root.Open(dir)
			testkit.Must(t, err)
			wantNothingLost(t, k)
		})
	}
}

func TestStandInsLastForTheWholeRecording(t *testing.T) {
	k := testkit.NewKernel()
	add := func(name, errorCount string) func() {
		return func() { k.AddDevice(name, "mlx5_core", "counters/symbol_error "+errorCount) }
	}
	c := testkit.NewCollector(t, open(t, take(t, k, true, add("later_by_name", "1"), add("earlier_by_name", "2"))).Play(false))
	c.Want("port.symbol_error device1 -> 1")
	c.Want("port.symbol_error device1 -> 1", "port.symbol_error device2 -> 2")
}

// attempts is a Kernel that notes what it is asked as a moment of failures. Unlike a Recorder it includes what is absent.
type attempts struct {
	host.Kernel
	mu     *sync.Mutex
	moment *recording.Moment
}

func noteAttempt[T any](a attempts, answers *recording.Answers[T], key string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answers.Set(key, recording.Failure[T](syscall.EIO))
}

func (a attempts) ReadFile(path string, buffer []byte) ([]byte, error) {
	noteAttempt(a, &a.moment.Files, path)
	return a.Kernel.ReadFile(path, buffer)
}

func (a attempts) List(path string) ([]host.Entry, error) {
	noteAttempt(a, &a.moment.Directories, path)
	return a.Kernel.List(path)
}

func (a attempts) Identify(path string) (uint64, error) {
	noteAttempt(a, &a.moment.IDs, path)
	return a.Kernel.Identify(path)
}

func (a attempts) LinkName(path string) (string, error) {
	noteAttempt(a, &a.moment.Links, path)
	return a.Kernel.LinkName(path)
}

func (a attempts) Ask(call host.Call) error {
	a.mu.Lock()
	answers := a.moment.Questions[call.Section()]
	answers.Set(call.Key(), recording.Failure[json.RawMessage](syscall.EIO))
	a.moment.Questions[call.Section()] = answers
	a.mu.Unlock()
	return a.Kernel.Ask(call)
}

func (a attempts) Enter(namespace host.Namespace) host.Kernel {
	a.Kernel = a.Kernel.Enter(namespace)
	return a
}

// What a reader reads without declaring it would be missing from redacted recordings, and nobody would be told.
func TestReadersDeclareAllThatTheyRead(t *testing.T) {
	moment := &recording.Moment{Questions: map[string]recording.Answers[json.RawMessage]{}}
	k := attempts{Kernel: testkit.FullHost(), mu: new(sync.Mutex), moment: moment}
	testkit.NewCollector(t, k, testkit.Everything).Points()
	doctor.Examine(t.Context(), testkit.NewCollector(t, k, readEverything).Engine)

	for _, section := range slices.Sorted(maps.Keys(host.Sections())) {
		if len(moment.Questions[section]) == 0 && !strings.HasPrefix(section, "test_") {
			t.Errorf("nothing on testkit.FullHost leads to the question %q", section)
		}
	}
	redactor := recording.NewRedactor()
	redactor.Redact(moment)
	if undeclared := redactor.Undeclared(); len(undeclared) > 0 {
		t.Errorf("these need a host.FileRule, or a question's RedactKey and RedactAnswer:\n%s", strings.Join(undeclared, "\n"))
	}
}

func TestWhatIsNotDeclaredDoesNotLeak(t *testing.T) {
	const device = "sys/class/infiniband/mlx5_0"
	k := testkit.NewKernel()
	k.Put(device, "fw_ver 28.1", "new_file secret", "secret_file 1", "new_link -> secret", "new_dir/secret 1",
		"ports/1/state 4: ACTIVE", "ports/secret/state 4: ACTIVE")
	k.Put("sys/class/new", "secret/state up")
	k.Fail(device+"/board_id", fmt.Errorf("open /secret: %w", fs.ErrPermission))
	k.Fail(device+"/hca_type", syscall.EIO)
	answer := testkit.Value(transceiver{Serial: "secret", Celsius: 40, Spare: new("secret")})
	testkit.Answers[transceiver](k, "test_declared").Set("secret_eth", answer)
	testkit.Answers[transceiver](k, "test_undeclared").Set("secret_eth", answer)
	k.Inside(7).Put(device, "new_file secret")

	moment := recordReads(t, k, func(h *host.Host) {
		for _, file := range []string{"fw_ver", "board_id", "hca_type", "new_file", "secret_file", "ports/secret/state"} {
			_, _ = h.Text(device + "/" + file)
		}
		_, _ = h.List(device + "/ports")
		_, _ = h.List(device + "/new_dir")
		_, _ = h.Kernel().LinkName(device + "/new_link")
		h.Exists("sys/class/new/secret")
		_, _ = declaredQuestion.Ask(h, "secret_eth")
		_, _ = undeclaredQuestion.Ask(h, "secret_eth")
		_, _ = h.Kernel().Enter(host.Namespace{ID: 7}).ReadFile(device+"/new_file", nil)
	})
	moment.Files.Set(device+"/ports/1/rate", recording.Answer[string]{Value: "secret", Error: "secret", Kind: "secret"})
	redactor := recording.NewRedactor()
	redactor.Redact(moment)
	file := store(t, moment)

	if content := unzip(t, file); strings.Contains(content, "secret") || strings.Contains(content, "new") {
		t.Errorf("the recording is:\n%s", content)
	}
	want := []string{
		"directories " + device + "/new_dir",
		"files " + device + "/new_file",
		"files " + device + "/ports/secret/state",
		"files " + device + "/secret_file",
		"ids sys/class/new/secret",
		"links " + device + "/new_link",
		"test_undeclared secret_eth",
	}
	if diff := cmp.Diff(want, redactor.Undeclared()); diff != "" {
		t.Errorf("undeclared, -want +got:\n%s", diff)
	}

	replay := hostOf(t, file)
	if version, err := replay.Text(device + "/fw_ver"); version != "28.1" || err != nil {
		t.Errorf("a declared file: %q, %v", version, err)
	}
	if ports, err := replay.List(device + "/ports"); !slices.Equal(host.Names(ports), []string{"1"}) || err != nil {
		t.Errorf("a declared directory: %v, %v", ports, err)
	}
	if got, err := declaredQuestion.Ask(replay, "net1"); !cmp.Equal(got, transceiver{Serial: "serial1", Celsius: 40}) || err != nil {
		t.Errorf("a declared question: %v, %v", got, err)
	}
	if _, err := replay.Text(device + "/board_id"); !errors.Is(err, fault.ErrForbidden) {
		t.Errorf("an error has lost its kind with its text: %v", err)
	}
	if _, err := replay.Text(device + "/hca_type"); !strings.Contains(fmt.Sprint(err), syscall.EIO.Error()) {
		t.Errorf("the text of an error number is lost: %v", err)
	}
}

// The kernel's tables and lines can grow, and what is added to them has not been declared harmless.
func TestUnknownPartsOfDeclaredAnswersDoNotLeak(t *testing.T) {
	const connected, tos = 4, 3
	k := testkit.NewKernel()
	k.SetRDSCounters("send_queued 1")
	k.SetRDSTable(10001, append(testkit.RDSConnection(2, 2, "203.0.113.8", "203.0.113.9", "tcp", connected, tos), "secret"...))
	k.Write("proc/net/sdp", testkit.SDPSockets+"sl secret\n4: a b c d secret secret\n")
	k.Write("proc/self/mountstats", testkit.Mount("filer:/a", "/a", "vers=secret", 5)+"\txprt:\trdma 0 0 secret\n")

	file := wantNothingLost(t, k)
	var moment recording.Moment
	testkit.Must(t, json.Unmarshal([]byte(strings.Split(unzip(t, file), "\n")[1]), &moment))
	var connections host.Rows
	testkit.Must(t, json.Unmarshal(moment.Questions["rds"]["10001"].Value, &connections))
	if content := unzip(t, file) + string(connections.Data); strings.Contains(content, "secret") {
		t.Errorf("the recording is:\n%s", content)
	}
}
