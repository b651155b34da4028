package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// facts is one list of things that a release must keep. A key names a thing, such as a flag, and its value says what must
// stay true of it. The value is empty if the thing only has to exist.
type facts map[string]string

// String gives a line for each fact, in order, with a tab before the value.
func (f facts) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		text.WriteString(strings.TrimSuffix(name+"\t"+f[name], "\t") + "\n")
	}
	return text.String()
}

func parseFacts(text string) facts {
	parsed := facts{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		parsed[name] = value
	}
	return parsed
}

// compareLists compares every stored list with today's of the same name.
func compareLists(storeDir string, today map[string]facts) ([]string, error) {
	stored, err := readFiles(storeDir, listsDir)
	if err != nil {
		return nil, err
	}
	for list := range today {
		if stored[list] == "" {
			return nil, fmt.Errorf("the release's list %q is missing or empty, so it would not be compared", list)
		}
	}
	var breaks []string
	for _, list := range slices.Sorted(maps.Keys(stored)) {
		breaks = append(breaks, compareFacts(list, parseFacts(stored[list]), today[list])...)
	}
	return breaks, nil
}

// compareFacts returns a line for each released fact that has been removed or changed. New facts are ignored, since an
// addition breaks nothing.
func compareFacts(list string, released, today facts) []string {
	var breaks []string
	for _, name := range slices.Sorted(maps.Keys(released)) {
		value, exists := today[name]
		switch {
		case !exists:
			breaks = append(breaks, fmt.Sprintf("%s: %s: removed", list, name))
		case strings.HasPrefix(list, pointsPrefix) && keepsPoints(released[name], value):
			// The series may have gained points.
		case value != released[name]:
			breaks = append(breaks, fmt.Sprintf("%s: %s: changed from %s to %s", list, name, released[name], value))
		}
	}
	return breaks
}
