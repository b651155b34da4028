package recording

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// fileRule is a host.FileRule together with the part of its path that has yet to be matched.
type fileRule struct {
	*host.FileRule
	rest [][]string // for each element, the names that it accepts
}

// fileRules are the rules that can apply at or below some directory. A path is matched by going down one element at a time.
type fileRules []fileRule

// declaredFileRules returns the rules as they are at the root.
func declaredFileRules() fileRules {
	var rules fileRules
	for _, declared := range host.FileRules() {
		rule := fileRule{FileRule: &declared}
		for element := range strings.SplitSeq(declared.Path, "/") {
			rule.rest = append(rule.rest, strings.Split(strings.Trim(element, "{}"), ","))
		}
		rules = append(rules, rule)
	}
	return rules
}

func isRelative(name string) bool { return name == "." || name == ".." }

// spellsOut reports whether the rule's next element has this very name, as opposed to "*".
func (r fileRule) spellsOut(name string) bool {
	return len(r.rest) > 0 && name != "*" && slices.Contains(r.rest[0], name)
}

func (r fileRule) acceptsAnyName() bool { return len(r.rest) > 0 && r.rest[0][0] == "*" }

// below returns the rules for one entry of the directory.
func (rules fileRules) below(name string) fileRules {
	if isRelative(name) {
		return rules
	}
	var matching fileRules
	for _, rule := range rules {
		if rule.spellsOut(name) || rule.acceptsAnyName() {
			matching = append(matching, fileRule{FileRule: rule.FileRule, rest: rule.rest[1:]})
		}
	}
	return matching
}

// here joins the rules whose paths end at this place. Several packages may each have declared a part.
func (rules fileRules) here() host.FileRule {
	var joined host.FileRule
	for _, rule := range rules {
		if len(rule.rest) > 0 {
			continue
		}
		if rule.Entries != nil {
			joined.Entries = rule.Entries
		}
		if rule.Content != nil {
			joined.Content = rule.Content
		}
		if rule.Link != nil {
			joined.Link = rule.Link
		}
		if rule.Excerpt != nil {
			joined.Excerpt = rule.Excerpt
		}
	}
	return joined
}

// entry returns what may stay of the name of one entry of the directory, or "" if nothing may.
func (rules fileRules) entry(names *redact.Names, name string) string {
	if isRelative(name) || slices.ContainsFunc(rules, func(rule fileRule) bool { return rule.spellsOut(name) }) {
		return name
	}
	if filter := rules.here().Entries; filter != nil {
		return filter(names, name)
	}
	return ""
}

// redactPath returns a path with its stand-ins, and the rules for that place. It fails if any element may not stay.
func (rules fileRules) redactPath(names *redact.Names, path string) (redacted string, at fileRules, ok bool) {
	elements := strings.Split(path, "/")
	for i, element := range elements {
		elements[i] = rules.entry(names, element)
		if elements[i] == "" {
			return "", nil, false
		}
		rules = rules.below(element)
	}
	return strings.Join(elements, "/"), rules, true
}

// excerpt returns what is recorded of a file's content.
func (rules fileRules) excerpt(path string, content []byte) string {
	for element := range strings.SplitSeq(path, "/") {
		rules = rules.below(element)
	}
	usedLines := rules.here().Excerpt
	if usedLines == nil {
		return string(content)
	}
	return strings.Join(append(usedLines(content), ""), "\n")
}
