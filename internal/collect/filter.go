package collect

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Filter selects names by path.Match patterns. Exclusion wins, and without any inclusion everything is included.
type Filter struct{ Include, Exclude []string }

// Allows reports whether name is selected.
func (f Filter) Allows(name string) bool {
	return (len(f.Include) == 0 || matchesAny(f.Include, name)) && !matchesAny(f.Exclude, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // Config.Validate has refused bad patterns.
		return matches
	})
}

// check refuses bad patterns and, if the names are known, those that match none of them.
func (f Filter) check(what string, names []string, hint string) error {
	for _, pattern := range slices.Concat(f.Include, f.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%s pattern %q is not a valid glob", what, pattern)
		}
		// A device may come later, so a pattern that matches none is no error. But these are signs of a list, a comment,
		// a port or a regular expression that was passed on as one pattern, which would exclude nothing and say nothing.
		if names == nil && (strings.ContainsAny(pattern, `#,;{}|$:/"'`) || strings.ContainsFunc(pattern, unicode.IsSpace)) {
			return fmt.Errorf("%s pattern %q holds a space, a quote or one of # , ; { } | $ : /; give one glob for each name, "+
				"without a port, and write ? for such a character in a name", what, pattern)
		}
		if names != nil && !slices.ContainsFunc(names, Filter{Include: []string{pattern}}.Allows) {
			return fmt.Errorf("%s pattern %q matches no %s (%s)", what, pattern, what, hint)
		}
	}
	return nil
}
