package families_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func describedNames() []string {
	var names []string
	for _, d := range families.All() {
		for _, name := range d.Names {
			names = append(names, string(name))
		}
	}
	return names
}

func TestEachFamilyOfTheCatalogueHasOneDescriptor(t *testing.T) {
	var catalogued []string
	for _, m := range semconv.All() {
		if m.Family != "" {
			catalogued = append(catalogued, string(m.Family))
		}
	}
	// A family whose metrics are not next to each other is still there twice after this.
	catalogued = slices.Compact(catalogued)
	slices.Sort(catalogued)
	described := slices.Sorted(slices.Values(describedNames()))
	if !slices.Equal(catalogued, described) {
		t.Errorf("semconv.All has %v, but families.All has %v", catalogued, described)
	}
}

func TestDescriptorsNameTheirOwnMetrics(t *testing.T) {
	for _, d := range families.All() {
		var names []string
		for _, column := range d.Top.CPUColumns {
			names = append(names, column.Metric)
		}
		for _, availability := range d.Manual.Availabilities {
			names = append(names, availability.Metrics...)
		}
		for _, name := range names {
			m, found := semconv.Lookup(name)
			if !found || !slices.Contains(d.Names, m.Family) {
				t.Errorf("%s is no metric of %v", name, d.Names)
			}
		}
	}
}

// The library links every descriptor, with its lines for top and its text for the manual.
func TestDescriptorsLinkNoTool(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	testkit.Must(t, err)
	for _, dependency := range strings.Fields(string(output)) {
		for _, forbidden := range []string{"/internal/tools/", "golang.org/x/term", "github.com/spf13/", "github.com/prometheus/", "text/template"} {
			if strings.Contains(dependency, forbidden) {
				t.Errorf("the families link %s", dependency)
			}
		}
	}
}
