package testkit

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
)

// Answers returns a Kernel's answers to the question with a section, by the keys that a recording has for them.
// They may be changed between collections. T must be the type of the question's answer.
func Answers[T any](k *Kernel, section string) *recording.Answers[T] {
	k.mu.Lock()
	defer k.mu.Unlock()
	table, found := k.questions[section].(*answerTable[T])
	if !found {
		table = &answerTable[T]{byKey: recording.Answers[T]{}}
		k.questions[section] = table
	}
	return &table.byKey
}

type answerer interface{ answer(host.Call) error }

type answerTable[T any] struct{ byKey recording.Answers[T] }

func (t *answerTable[T]) answer(call host.Call) (err error) {
	answer, ok := call.Answer().(*T)
	if !ok {
		panic(fmt.Sprintf("the test has answers of type %T for %q, which needs a %T", answer, call.Section(), call.Answer()))
	}
	*answer, err = t.byKey.Get(call.Key())
	return err
}

// Sockets has short names for the [Answers] that many tests set. A new question need not be added here.
type Sockets struct {
	Devices    recording.Answers[[]nldev.Device]
	Status     recording.Answers[nldev.Status]
	Counters   recording.Answers[[]nldev.Counter]
	Optional   recording.Answers[[]nldev.Counter]
	Resources  recording.Answers[[]nldev.Counter]
	Ownership  recording.Answers[nldev.Ownership]
	RDS        recording.Answers[host.Rows]
	EBPF       recording.Answers[[]bpf.Row]
	Ethtool    recording.Answers[[]nldev.Counter]
	Processes  recording.Answers[host.Process]
	Namespaces recording.Answers[[]host.Namespace]
}

func socketsOf(k *Kernel) Sockets {
	return Sockets{
		Devices:    *Answers[[]nldev.Device](k, "devices"),
		Status:     *Answers[nldev.Status](k, "port_status"),
		Counters:   *Answers[[]nldev.Counter](k, "port_counters"),
		Optional:   *Answers[[]nldev.Counter](k, "optional_counters"),
		Resources:  *Answers[[]nldev.Counter](k, "resources"),
		Ownership:  *Answers[nldev.Ownership](k, "ownership"),
		RDS:        *Answers[host.Rows](k, "rds"),
		EBPF:       *Answers[[]bpf.Row](k, "ebpf"),
		Ethtool:    *Answers[[]nldev.Counter](k, "ethtool"),
		Processes:  *Answers[host.Process](k, "processes"),
		Namespaces: *Answers[[]host.Namespace](k, "namespaces"),
	}
}

// Ask implements host.Kernel.
func (k *Kernel) Ask(call host.Call) error {
	if err := k.touch(hookName(call)); err != nil {
		return err
	}
	k.mu.Lock()
	answers := k.questions[call.Section()]
	k.mu.Unlock()
	if answers == nil {
		return fs.ErrNotExist
	}
	return answers.answer(call)
}

// hookName returns the name by which [Kernel.Hook] and [Kernel.Reads] know a call.
func hookName(call host.Call) string {
	device, _, _ := strings.Cut(call.Key(), "/")
	name := call.Section() + "/" + call.Key()
	switch {
	case call.Section() == "port_counters":
		return "netlink/counters/" + device
	case call.Section() == "ownership":
		return "netlink/owners/" + device
	case name == "ebpf/nfs_server":
		return "ebpf"
	default:
		return name
	}
}

// Value is the answer to a question that succeeds. For one that fails, see [recording.Failure].
func Value[T any](value T) recording.Answer[T] { return recording.Answer[T]{Value: value} }

// Counters parses "name value name value ...", with or without colons.
func Counters(words string) (counters []nldev.Counter) {
	for pair := range slices.Chunk(strings.Fields(strings.ReplaceAll(words, ":", " ")), 2) {
		counter := nldev.Counter{Name: pair[0]}
		if _, err := fmt.Sscan(pair[1], &counter.Value); err != nil {
			panic(err)
		}
		counters = append(counters, counter)
	}
	return counters
}
