package main

import (
	"go/importer"
	"go/types"
	"maps"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// sample has each way in which a public package can depend on an internal one.
var sample = files{
	"internal/inner/api.go": `package inner
		type Host struct{ cache map[string]int }
		func (*Host) NotInherited() {}
		type Options struct{ Limit int }
		type Settings struct{ Secret int }`,
	"public/api.go": `package public
		import "github.com/otelrdma/otelrdma/internal/inner"
		const Name = "rdma.port.io"
		var ErrAbsent error
		type Host inner.Host
		func Open(path string) (*Host, error) { return nil, nil }
		func (*Host) Close() error { return nil }
		type Options = inner.Options
		type Option interface{ apply(*inner.Settings) }
		type Reader interface{ Read() int }
		type Owner struct{ PID int; name string }
		type Device struct{ base }
		type base struct{ Index int }
		type List[T any] struct{ Items []T }
		func (List[T]) First() (first T) { return }`,
	"spare/api.go": `package spare`,
}

func apiOf(t *testing.T, sources files) *api {
	t.Helper()
	a := &api{importer: &sourceImporter{sources: sources, others: importer.Default()}}
	for name := range sources {
		if dir := strings.TrimSuffix(name, "/api.go"); !strings.HasPrefix(dir, "internal/") {
			pkg, err := a.importer.Import(modulePath + "/" + dir)
			testkit.Must(t, err)
			a.public = append(a.public, pkg)
		}
	}
	return a
}

func TestAPIChanges(t *testing.T) {
	stubs, err := apiOf(t, sample).stubs()
	testkit.Must(t, err)
	const passes = ""
	for _, change := range []struct{ name, from, to, want string }{
		{"a new function", "const Name", "func New() {}\nconst Name", passes},
		{"a new field", "PID int;", "PID int; Job string;", passes},
		{"a new private field", "cache map", "size int; cache map", passes},
		{"a hidden internal method", "NotInherited", "Other", passes},
		{"a hidden internal field", "Secret int", "Other string", passes},
		{"a new method of a sealed interface", "apply(", "String() string; configure(", passes},
		{"a function removed", "func Open", "func open", "api: public: Open: removed"},
		{"a parameter's type", "path string", "path []byte", "api: public: Open: changed"},
		{"a method removed", "Close()", "Shut()", "api: public: (*Host).Close: removed"},
		{"a generic method removed", "First()", "Last()", "First: removed"},
		{"a constant's value", "rdma.port.io", "rdma.port.bytes", "api: public: Name: value changed"},
		{"a variable's type", "ErrAbsent error", "ErrAbsent string", "api: public: ErrAbsent: changed"},
		{"a field's type", "PID int", "PID uint32", "api: public: Owner.PID: changed"},
		{"a promoted field", "Index int", "Number int", "Index: removed"},
		{"a new slice field", "PID int;", "PID int; Jobs []string;", "api: public: Owner: old is comparable, new is not"},
		{"a private field that cannot be compared", "name string", "name []byte", "api: public: Owner: old is comparable, new is not"},
		{"a new method of an open interface", "Read() int", "Read() int; Reset()", "api: public: Reader.Reset: added"},
		{"a field behind an alias", "Limit int", "Most int", "api: internal/inner: Options.Limit: removed"},
	} {
		t.Run(change.name, func(t *testing.T) {
			changed := files{}
			for name, source := range sample {
				changed[name] = strings.Replace(source, change.from, change.to, 1)
			}
			if maps.Equal(changed, sample) {
				t.Fatalf("the sample has no %q", change.from)
			}
			breaks, err := apiOf(t, changed).breaks(stubs)
			testkit.Must(t, err)
			got := strings.Join(breaks, "\n")
			if (got == "") != (change.want == passes) || !strings.Contains(got, change.want) {
				t.Errorf("breaks: %q, want %q", got, change.want)
			}
		})
	}
}

func TestRemovedPackageIsABreak(t *testing.T) {
	stubs, err := apiOf(t, sample).stubs()
	testkit.Must(t, err)
	fewer := maps.Clone(sample)
	delete(fewer, "spare/api.go")
	breaks, err := apiOf(t, fewer).breaks(stubs)
	if err != nil || len(breaks) != 1 || !strings.HasPrefix(breaks[0], "api: spare: removed") {
		t.Errorf("breaks: %q, %v", breaks, err)
	}
}

// If a stub lost the private field that keeps a type from being compared, the check would demand that the type be comparable.
func TestStubsKeepATypeIncomparable(t *testing.T) {
	stubs, err := apiOf(t, sample).stubs()
	testkit.Must(t, err)
	pkg, err := apiOf(t, stubs).importer.Import(modulePath + "/public")
	testkit.Must(t, err)
	if types.Comparable(pkg.Scope().Lookup("Host").Type()) {
		t.Errorf("Host can be compared in:\n%s", stubs["public/api.go"])
	}
}
