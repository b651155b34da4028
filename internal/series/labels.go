package series

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Labels is a set of attributes. Each source has a tree of them, in which a child has one attribute more than its
// parent. Adding the same attributes again leads to the same node, and allocates nothing.
//
// Nodes that are out of use are freed after a read, so a source must not keep one until the next.
type Labels struct {
	// Memo lets an output keep its own form of the set for as long as the set lives.
	// It has no type because this package knows no output.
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
	truth  bool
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
	return l.with(label{key: key, kind: attribute.BOOL, truth: value})
}

func (l *Labels) with(added label) *Labels {
	if child := l.find(added); child != nil {
		return child
	}
	child := &Labels{parent: l, last: added}
	l.children = append(l.children, child)

	// A few children are found faster by going through them than in a map.
	const maxUnindexed = 8
	if l.index != nil {
		l.index[added] = child
	} else if len(l.children) > maxUnindexed {
		l.index = map[label]*Labels{}
		for _, known := range l.children {
			l.index[known.last] = known
		}
	}
	return child
}

func (l *Labels) find(wanted label) *Labels {
	if l.index != nil {
		return l.index[wanted]
	}
	for _, child := range l.children {
		if child.last == wanted {
			return child
		}
	}
	return nil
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
			attributes = append(attributes, added.key.Bool(added.truth))
		default:
			attributes = append(attributes, added.key.String(text.Valid(added.text)))
		}
	}
	l.set = attribute.NewSet(attributes...)
}

// mark keeps the node and its ancestors from the next sweep.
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
