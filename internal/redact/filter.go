package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Filter returns what may stay of a text: the text itself, a part of it, a stand-in, or "" for nothing.
type Filter func(names *Names, original string) string

// Keep is the Filter for what says nothing about a site, such as a counter's value or a name that a driver chose.
func Keep(_ *Names, original string) string { return original }

// StandIn returns a Filter that replaces an identifier; see [Names.StandIn].
func StandIn(format string) Filter {
	return func(names *Names, original string) string { return names.StandIn(format, original) }
}

// Matching returns a Filter that keeps a text only if all of it matches a regular expression.
func Matching(expression string) Filter {
	// Filters are declared at start-up, and most programs never redact anything.
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)$`) })
	return func(_ *Names, original string) string { return compiled().FindString(original) }
}

var (
	// Number keeps a decimal number, such as that of a port or an interrupt.
	Number = Matching(`\d+`)
	// PCIAddress keeps a PCI address, which is the same in every machine of a model.
	PCIAddress = Matching(`[[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7]`)
)

// EachLine returns a Filter for a file that applies filter to each line, without the white space around it.
func EachLine(filter Filter) Filter {
	return func(names *Names, content string) string {
		var kept strings.Builder
		for line := range text.Lines([]byte(content)) {
			kept.WriteString(filter(names, line) + "\n")
		}
		return kept.String()
	}
}

// EachWord returns a Filter that applies filter to each word of a list.
func EachWord(filter Filter) Filter {
	return func(names *Names, list string) string {
		words := strings.Fields(list)
		for i, word := range words {
			words[i] = filter(names, word)
		}
		return strings.Join(words, " ")
	}
}

// Each returns what keep makes of each item of a list in an answer.
func Each[T any](items []T, keep func(T) T) []T {
	if items == nil {
		return nil
	}
	kept := make([]T, len(items))
	for i, item := range items {
		kept[i] = keep(item)
	}
	return kept
}
