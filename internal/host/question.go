package host

import (
	"strconv"
	"sync"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// Declaration says all there is to say about a question that takes an argument A and has an answer R.
// The answer is stored in recordings as JSON, so the JSON form of R must never change.
type Declaration[A, R any] struct {
	// Live asks the running kernel. It may reuse the memory of last, which is an earlier answer or the zero value.
	Live func(live *Live, argument A, last R) (R, error)
	// Tree, if set, finds the answer in a tree of copied files. Without it, a tree has none.
	Tree func(tree Tree, argument A) (R, error)

	// Section is the question's name in a recording, and Key names one argument within it. Neither may ever change.
	Section string
	Key     func(argument A) string
	// Fallback, if set, is a question whose answer includes this one's. It is used where a recording lacks this one's.
	Fallback *Question[A, R]

	// RedactKey and RedactAnswer return what may stay in a redacted recording. If either is nil, nothing does.
	// RedactAnswer should build a new value field by field, so that a field added later is left out until it is named there.
	RedactKey    redact.Filter
	RedactAnswer func(names *redact.Names, key string, answer R) R
	// HarmlessErrors are the errors whose texts may stay, in addition to those of the system's error numbers.
	HarmlessErrors []error
}

// Question is something other than a file that the kernel can be asked, such as a netlink request or an ioctl.
type Question[A, R any] struct {
	declaration Declaration[A, R]
	calls       sync.Pool // A call is passed as an interface, and would otherwise be allocated each time.
}

// Declare makes a question known to all kinds of Kernel. It must be called during a package's initialization.
func Declare[A, R any](declaration Declaration[A, R]) *Question[A, R] {
	addSection(declaration.Section, sectionOf(declaration))
	return &Question[A, R]{declaration: declaration}
}

// Ask returns the answer for one argument. The error does not name the question, so the caller has to add that.
func (q *Question[A, R]) Ask(h *Host, argument A) (R, error) {
	var none R
	return q.AskAgain(h, argument, none)
}

// AskAgain is Ask for a caller that has finished with an earlier answer, whose memory may be used for the new one.
func (q *Question[A, R]) AskAgain(h *Host, argument A, last R) (R, error) {
	c, pooled := q.calls.Get().(*call[A, R])
	if !pooled {
		c = new(call[A, R])
	}
	*c = call[A, R]{declaration: &q.declaration, argument: argument, last: last}
	err := h.kernel.Ask(c)
	answer := c.answer
	*c = call[A, R]{} // The pool must not keep the caller's memory alive.
	q.calls.Put(c)

	if q.declaration.Fallback != nil && fault.IsAbsent(err) && !h.IsLive() {
		return q.declaration.Fallback.AskAgain(h, argument, last)
	}
	return answer, err
}

// Call is a question with its argument, as a Kernel sees it. It is valid only until Kernel.Ask returns.
type Call interface {
	// Section and Key say where the answer is in a recording.
	Section() string
	Key() string
	// Answer returns a pointer to the answer, which is the zero value until a Kernel has set it.
	Answer() any

	run(*Live) error
	runOnTree(Tree) error
}

type call[A, R any] struct {
	declaration *Declaration[A, R]
	argument    A
	last        R
	answer      R
}

func (c *call[A, R]) Section() string { return c.declaration.Section }
func (c *call[A, R]) Key() string     { return c.declaration.Key(c.argument) }
func (c *call[A, R]) Answer() any     { return &c.answer }

func (c *call[A, R]) run(live *Live) (err error) {
	c.answer, err = c.declaration.Live(live, c.argument, c.last)
	return err
}

func (c *call[A, R]) runOnTree(tree Tree) (err error) {
	if c.declaration.Tree == nil {
		return errOnlyFiles
	}
	c.answer, err = c.declaration.Tree(tree, c.argument)
	return err
}

// All is the argument of a question that needs none.
type All struct{}

// Key is for [Declaration.Key].
func (All) Key() string { return "all" }

// NumberKey is the [Declaration.Key] of a question about something that has a number.
func NumberKey[A ~uint32 | ~int](number A) string { return strconv.FormatInt(int64(number), 10) }

// NameKey is the [Declaration.Key] of a question about something that has a name.
func NameKey[A ~string](name A) string { return string(name) }
