// Package docs runs the commands and the code of the manual. Blocks marked "text" need root or systemd, and are not run.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

// pages returns the paths of the manual's pages within the repository.
func pages(t *testing.T) []string {
	names, err := filepath.Glob(testkit.Repository("docs/*.md"))
	testkit.Must(t, err)
	for i, name := range names {
		names[i] = "docs/" + filepath.Base(name)
	}
	return append(names, "README.md", "CONTRIBUTING.md")
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(content)
}

// sh runs a script in which $CLONE is the repository.
func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CLONE="+testkit.Repository(""))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", script, err, output)
	}
}

func TestCommands(t *testing.T) {
	dir := t.TempDir()
	receiver := testkit.Receiver(t)
	sh(t, testkit.Repository(""), "go build -o "+dir+"/bin/otelrdma ./cmd/otelrdma")
	// Each command that does not end by itself is stopped once it has said something. CI runs the make targets for real.
	const prelude = `PATH=$PWD/bin:$PATH
		make() { command make -n -C "$CLONE" "$@"; }
		briefly() { rm -f log; env "$@" >log 2>&1 & until [ -s log ]; do sleep 0.1; done; kill $!; wait $! || { cat log; false; }; }
		`
	endless := regexp.MustCompile(`(?m)^(.*otelrdma (run( --rds-peers| --listen \S+)?|top --demo))$`)
	local := strings.NewReplacer("http://collector:4317", receiver.URL, ":9464", "127.0.0.1:0")
	for _, page := range pages(t) {
		for _, block := range testkit.Blocks(t, page, "sh") {
			// The commands of that page are run by TestCode and by test/release.
			if page != "docs/embedding.md" {
				sh(t, dir, prelude+local.Replace(endless.ReplaceAllString(block, "briefly $1")))
			}
		}
	}
	if len(receiver.Exports()) < 3 {
		t.Errorf("%d exports arrived", len(receiver.Exports()))
	}
	t.Run("runbook", func(t *testing.T) { testRunbook(t, dir+"/bin") })
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#]+)`)
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(read(t, testkit.Repository(page)), -1) {
			if _, err := os.Stat(filepath.Join(testkit.Repository(filepath.Dir(page)), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestREADMEListsEveryPage(t *testing.T) {
	_, table, _ := strings.Cut(read(t, testkit.Repository("README.md")), "## Manual")
	for _, page := range pages(t) {
		if page != "README.md" && !strings.Contains(table, "]("+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}

// catalogueNames returns the names of all metrics, in OpenTelemetry's and Prometheus's spelling, and of their attributes.
func catalogueNames() map[string]bool {
	names := map[string]bool{}
	for _, m := range semconv.All() {
		names[m.Name] = true
		names[manual.PrometheusName(m)] = true
		for _, key := range m.Attributes {
			names[string(key)] = true
		}
	}
	return names
}

func TestNamesAreInTheCatalogue(t *testing.T) {
	known := catalogueNames()
	dottedName := regexp.MustCompile("`(rdma\\.\\w+\\.[\\w.]+)`")
	// This is a row of a table that gives our Prometheus name for that of another exporter.
	migratedName := regexp.MustCompile("(?m)^\\| `\\w+_\\w+` \\| `(rdma_\\w+).*\\|.*\\|$")
	for _, page := range pages(t) {
		content := read(t, testkit.Repository(page))
		for _, pattern := range []*regexp.Regexp{dottedName, migratedName} {
			for _, match := range pattern.FindAllStringSubmatch(content, -1) {
				if !known[match[1]] {
					t.Errorf("%s names %s, which is not in the catalogue", page, match[1])
				}
			}
		}
	}
}

func TestSharedNamesAreMarked(t *testing.T) {
	known := catalogueNames()
	peerRow := regexp.MustCompile("(?m)^\\| `(rdma_\\w+)` .*")
	for _, row := range peerRow.FindAllStringSubmatch(read(t, testkit.Repository("docs/migrating.md")), -1) {
		if known[row[1]] != strings.Contains(row[0], "Same name") {
			t.Errorf("a row must say \"Same name\" exactly if we have a metric of that name: %s", row[0])
		}
	}
}

func TestEveryPeerMetricIsAnswered(t *testing.T) {
	page := read(t, testkit.Repository("docs/migrating.md"))
	for line := range strings.Lines(read(t, testkit.Capture(t, "../peer-metrics.txt"))) {
		name := strings.Fields(line)[0]
		if name != "#" && !strings.Contains(page, "\n| `"+name+"` |") {
			t.Errorf("docs/migrating.md lacks %s", name)
		}
	}
}

func TestEveryCheckIsDescribed(t *testing.T) {
	page := read(t, testkit.Repository("docs/check.md"))
	for _, c := range families.Checks() {
		if !regexp.MustCompile("(?m)^\\| [^|]*`" + c.Name + "`").MatchString(page) {
			t.Errorf("docs/check.md has no row for %s", c.Name)
		}
	}
}
