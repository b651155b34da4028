package recording_test

import (
	"encoding/json"
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// transceiver is the answer to two questions that only these tests know, as a new family would declare them.
type transceiver struct {
	Serial  string            `json:"serial"`
	Celsius float64           `json:"celsius"`
	Notes   map[string]string `json:"notes,omitempty"`
	Spare   *string           `json:"spare,omitempty"`
}

var (
	declaredQuestion = host.Declare(host.Declaration[string, transceiver]{
		Section:   "test_declared",
		Key:       host.NameKey[string],
		RedactKey: redact.Netdev,
		RedactAnswer: func(names *redact.Names, _ string, t transceiver) transceiver {
			return transceiver{Serial: names.StandIn("serial%d", t.Serial), Celsius: t.Celsius}
		},
	})
	undeclaredQuestion = host.Declare(host.Declaration[string, transceiver]{Section: "test_undeclared", Key: host.NameKey[string]})
)

// recordReads returns the moment that holds what reads asks of k.
func recordReads(t *testing.T, k host.Kernel, reads func(*host.Host)) *recording.Moment {
	t.Helper()
	recorder := recording.NewRecorder(k)
	reads(host.NewHost(recorder, 0))
	moment, err := recorder.Moment()
	testkit.Must(t, err)
	return moment
}

// store returns the file of a recording with one moment.
func store(t *testing.T, moment *recording.Moment) []byte {
	t.Helper()
	var r recording.Recording
	testkit.Must(t, r.Add(moment))
	return write(t, &r)
}

func hostOf(t *testing.T, file []byte) *host.Host { return host.NewHost(open(t, file).Play(false), 0) }

func TestAnyQuestionIsReplayed(t *testing.T) {
	k := testkit.NewKernel()
	answers := testkit.Answers[transceiver](k, "test_undeclared")
	original := transceiver{Serial: "A\xff", Celsius: -1.5, Notes: map[string]string{"\xfe": "\xfd"}, Spare: new("\xfc")}
	answers.Set("eth0", testkit.Value(original))
	answers.Set("zero", testkit.Value(transceiver{}))
	k.Fail("test_undeclared/failing", syscall.EOPNOTSUPP)
	replay := hostOf(t, store(t, recordReads(t, k, func(h *host.Host) {
		for _, netdev := range []string{"eth0", "zero", "failing", "missing"} {
			_, _ = undeclaredQuestion.Ask(h, netdev)
		}
	})))

	got, err := undeclaredQuestion.Ask(replay, "eth0")
	want := transceiver{Serial: `A\xff`, Celsius: -1.5, Notes: map[string]string{`\xfe`: `\xfd`}, Spare: new(`\xfc`)}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if *original.Spare != "\xfc" || original.Notes["\xfe"] != "\xfd" {
		t.Error("recording has changed the answer that the reader got")
	}
	if got, err := undeclaredQuestion.AskAgain(replay, "zero", got); err != nil || got.Serial != "" {
		t.Errorf("a zero answer: %v, %v", got, err)
	}
	if _, err := undeclaredQuestion.Ask(replay, "failing"); !errors.Is(err, syscall.EOPNOTSUPP) {
		t.Errorf("a failure: %v", err)
	}
	if _, err := undeclaredQuestion.Ask(replay, "missing"); !fault.IsAbsent(err) {
		t.Errorf("what was absent: %v", err)
	}
}

func TestCounterSets(t *testing.T) {
	// Earlier releases did not record this question. Its answer is a part of the owners'.
	got, err := nldev.CounterSets.Ask(hostOf(t, read(t, version1)), 3)
	if err != nil || len(got.Sets) != 1 {
		t.Errorf("from an old recording: %+v, %v", got, err)
	}

	k := testkit.NewKernel()
	testkit.Answers[nldev.Ownership](k, "counter_sets").Set("1", testkit.Value(nldev.Ownership{Sets: make([]nldev.CounterSet, 2)}))
	replay := hostOf(t, store(t, recordReads(t, k, func(h *host.Host) { _, _ = nldev.CounterSets.Ask(h, 1) })))
	got, err = nldev.CounterSets.Ask(replay, 1)
	if err != nil || len(got.Sets) != 2 {
		t.Errorf("from a new recording: %+v, %v", got, err)
	}
}

// Each answer of the sample goes through its question's type, so a renamed section or field shows as a difference.
func TestVersion1IsWrittenAsItWasRead(t *testing.T) {
	sample := strings.Split(string(read(t, version1)), "\n")[1]
	var moment recording.Moment
	testkit.Must(t, json.Unmarshal([]byte(sample), &moment))
	for section, answers := range moment.Questions {
		for key, answer := range answers {
			typed := host.Sections()[section].NewAnswer()
			testkit.Must(t, json.Unmarshal(answer.Value, typed))
			encoded, err := json.Marshal(typed)
			testkit.Must(t, err)
			answers.Set(key, testkit.Value(json.RawMessage(encoded)))
		}
	}
	written := strings.Split(unzip(t, store(t, &moment)), "\n")[1]
	var want, got any
	testkit.Must(t, errors.Join(json.Unmarshal([]byte(sample), &want), json.Unmarshal([]byte(written), &got)))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-read +written:\n%s", diff)
	}
}

func TestSectionsOfLaterReleasesArePassedOver(t *testing.T) {
	h := hostOf(t, []byte(header+`{"not_yet_known":[1],"files":{"a":{"value":"b"}}}`))
	if content, err := h.Text("a"); content != "b" || err != nil {
		t.Errorf("%q, %v", content, err)
	}
}
