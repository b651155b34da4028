package collect

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Labels is a set of attributes, as a node in its source's tree of them. Asking for the same path
// again gives the same node without allocating. A mapping must not keep one from one read to the next.
type Labels struct {
	// Memo is for the engine's output, to keep its own form of the set for just as long as the set lives.
	// It has no type because the engine knows no output.
	Memo any

	parent   *Labels
	last     label
	children []*Labels
	index    map[label]*Labels // of the children, once there are too many to search
	set      attribute.Set
	inUse    bool
}

type label struct {
	key    attribute.Key
	kind   attribute.Type
	text   string
	number int
}

// Text adds an attribute, unless the value is empty.
func (l *Labels) Text(key attribute.Key, value string) *Labels {
	if value == "" {
		return l
	}
	return l.with(label{key: key, kind: attribute.STRING, text: value})
}

// Int adds an attribute, unless the value is negative.
func (l *Labels) Int(key attribute.Key, value int) *Labels {
	if value < 0 {
		return l
	}
	return l.with(label{key: key, kind: attribute.INT64, number: value})
}

// Bool adds an attribute.
func (l *Labels) Bool(key attribute.Key, value bool) *Labels {
	return l.with(label{key: key, kind: attribute.BOOL, number: int(Flag(value))})
}

const mostToSearch = 8

func (l *Labels) with(added label) *Labels {
	if l.index != nil {
		if child := l.index[added]; child != nil {
			return child
		}
	} else {
		for _, child := range l.children {
			if child.last == added {
				return child
			}
		}
	}
	child := &Labels{parent: l, last: added}
	if l.children = append(l.children, child); l.index != nil {
		l.index[added] = child
	} else if len(l.children) > mostToSearch {
		l.index = map[label]*Labels{}
		for _, known := range l.children {
			l.index[known.last] = known
		}
	}
	return child
}

// Set returns the attributes of a Point's labels.
func (l *Labels) Set() attribute.Set { return l.set }

// build makes the set. Most nodes are only on the way to others and never need one.
func (l *Labels) build() {
	if l.set.Len() > 0 {
		return
	}
	var attributes []attribute.KeyValue
	for node := l; node.parent != nil; node = node.parent {
		switch added := node.last; added.kind {
		case attribute.INT64:
			attributes = append(attributes, added.key.Int(added.number))
		case attribute.BOOL:
			attributes = append(attributes, added.key.Bool(added.number != 0))
		default:
			attributes = append(attributes, added.key.String(text.Valid(added.text)))
		}
	}
	l.set = attribute.NewSet(attributes...)
}

func (l *Labels) mark() {
	for ; l != nil && !l.inUse; l = l.parent {
		l.inUse = true
	}
}

// sweep frees the nodes that have not been marked since the last sweep.
func (l *Labels) sweep() {
	l.inUse = false
	l.children = slices.DeleteFunc(l.children, func(child *Labels) bool {
		if !child.inUse {
			delete(l.index, child.last)
			return true
		}
		child.sweep()
		return false
	})
}

// Flag is 1 for true.
func Flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
