package host

import (
	"maps"
	"slices"

	"github.com/otelrdma/otelrdma/internal/redact"
)

// What has been declared. Both are written only while packages are initialized, so they need no lock.
var (
	sections  = map[string]Section{}
	fileRules []FileRule
)

// Section is a [Declaration] without its types, for package recording. Each any is a pointer to an answer.
type Section struct {
	NewAnswer      func() any
	RedactKey      redact.Filter
	RedactAnswer   func(names *redact.Names, key string, answer any) // It changes the answer in place.
	HarmlessErrors []error
}

func sectionOf[A, R any](declaration Declaration[A, R]) Section {
	section := Section{
		NewAnswer:      func() any { return new(R) },
		RedactKey:      declaration.RedactKey,
		HarmlessErrors: declaration.HarmlessErrors,
	}
	if declaration.RedactAnswer != nil {
		section.RedactAnswer = func(names *redact.Names, key string, answer any) {
			typed := answer.(*R) //nolint:errcheck // It comes from NewAnswer.
			*typed = declaration.RedactAnswer(names, key, *typed)
		}
	}
	return section
}

func addSection(name string, section Section) {
	// A moment of a recording uses these names for what is not a question.
	reserved := []string{"", "time", "files", "directories", "ids", "links", "inside"}
	if _, taken := sections[name]; taken || slices.Contains(reserved, name) {
		panic("host: a question cannot have the section \"" + name + "\", which is taken")
	}
	sections[name] = section
}

// Sections returns the declared questions by the names of their sections.
func Sections() map[string]Section { return maps.Clone(sections) }

// FileRule says what may stay of some files in a redacted recording. What no rule allows is left out.
// A rule that has only a Path allows the recording to show that the path exists.
type FileRule struct {
	// Path is matched element by element. An element is a name, a choice such as "{state,rate}", or "*".
	// Names that are spelt out here are harmless. Those that match "*" need Entries in a rule for their directory.
	//
	// The elements "." and ".." of a path are passed over, because the devices above a device have the same files.
	Path string

	// Entries filters the names in a directory, both in its listing and in the paths below it.
	Entries redact.Filter
	// Content filters a file's content.
	Content redact.Filter
	// Link filters the last element of a symbolic link's target.
	Link redact.Filter

	// Excerpt returns the lines that the reader uses of a file that describes more than RDMA.
	// It applies to every recording, redacted or not, and Content sees only its result.
	Excerpt func(content []byte) []string
}

// DeclareFiles adds rules for the files that a reader reads. It must be called during a package's initialization.
func DeclareFiles(rules ...FileRule) { fileRules = append(fileRules, rules...) }

// FileRules returns all declared rules.
func FileRules() []FileRule { return slices.Clone(fileRules) }
