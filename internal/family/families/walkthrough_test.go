package families_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// TestWalkthrough adds the example family of docs/families.md to the project, exactly as that page says and with no
// other change, and checks all that the page promises. The go command's overlay keeps the checkout itself untouched.
func TestWalkthrough(t *testing.T) {
	blocks := fencedBlocks(t, "docs/families.md")
	dir := t.TempDir()
	overlay := "-overlay=" + writeOverlay(t, dir, changedFiles(t, blocks))
	goCommand(t, "build", overlay, "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "./cmd/otelrdma", "./internal/tools/manual/generate")
	goCommand(t, "test", overlay, "-vet=off", "-ldflags=-s -w", "-c", "-o", dir, "./internal/family/srp")

	t.Run("its own test", func(t *testing.T) {
		wantLines(t, shell(t, dir, "srp.test -test.v"), "=== RUN TestWaitsCountOnThroughAWrap\nPASS")
	})
	t.Run("the commands", func(t *testing.T) {
		for _, step := range strings.Split(onlyBlock(t, blocks, "console").text, "$ ")[1:] {
			command, want, _ := strings.Cut(step, "\n")
			wantLines(t, shell(t, dir, command), want)
		}
		if help := shell(t, dir, "otelrdma show --help"); !strings.Contains(help, ", srp)") || strings.Contains(help, "flow") {
			t.Errorf("--families should list srp, and no family that only the library has:\n%s", help)
		}
	})
	t.Run("the manual", func(t *testing.T) {
		want := onlyBlock(t, blocks, "text")
		page := shell(t, dir, "mkdir docs && generate && cat "+want.file)
		wantLines(t, page, want.text)
		if !strings.Contains(page, "| `rdma.srp.credit_waits` | `rdma_srp_credit_waits_total` |") {
			t.Error("the metric has no row")
		}
	})
}

// block is a fenced block of Markdown. Its first line has its language, and may go on with "file=" and a path.
type block struct{ language, file, text string }

func fencedBlocks(t *testing.T, page string) []block {
	var blocks []block
	for i, part := range strings.Split(readFile(t, page), "```") {
		if i%2 == 1 {
			header, text, _ := strings.Cut(part, "\n")
			language, file, _ := strings.Cut(header, " file=")
			blocks = append(blocks, block{language, file, text})
		}
	}
	return blocks
}

func onlyBlock(t *testing.T, blocks []block, language string) block {
	found := slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.language != language })
	if len(found) != 1 {
		t.Fatalf("the page has %d %s blocks, want 1", len(found), language)
	}
	return found[0]
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(testkit.Repository(path))
	testkit.Must(t, err)
	return string(content)
}

// changedFiles returns the content of each file that the page adds or changes.
func changedFiles(t *testing.T, blocks []block) map[string]string {
	files := map[string]string{}
	for _, b := range blocks {
		switch b.language {
		case "go":
			files[b.file] = b.text
		case "diff":
			if files[b.file] == "" {
				files[b.file] = readFile(t, b.file)
			}
			files[b.file] = applyDiff(t, files[b.file], b.text)
		}
	}
	return files
}

// applyDiff applies a diff that only adds lines.
func applyDiff(t *testing.T, content, diff string) string {
	var before, after string
	for line := range strings.Lines(diff) {
		after += line[1:]
		if line[0] != '+' {
			before += line[1:]
		}
	}
	if strings.Count(content, before) != 1 {
		t.Fatalf("this diff does not fit in exactly one place:\n%s", diff)
	}
	return strings.Replace(content, before, after, 1)
}

// writeOverlay returns the path of a file for the go command's -overlay flag.
func writeOverlay(t *testing.T, dir string, files map[string]string) string {
	replace := map[string]string{}
	for path, content := range files {
		replacement := filepath.Join(dir, fmt.Sprintf("overlay%d.go", len(replace)))
		testkit.Must(t, os.WriteFile(replacement, []byte(content), 0o600))
		replace[testkit.Repository(path)] = replacement
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	testkit.Must(t, err)
	path := filepath.Join(dir, "overlay.json")
	testkit.Must(t, os.WriteFile(path, encoded, 0o600))
	return path
}

func goCommand(t *testing.T, arguments ...string) {
	cmd := exec.Command("go", arguments...)
	cmd.Dir = testkit.Repository("")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// shell runs a command in dir, where it also looks for programs. It passes on no other variable, so that doctor finds
// no OTLP endpoint to try.
func shell(t *testing.T, dir, command string) string {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

// wantLines checks that got has each line of want, however many spaces there are between the words.
func wantLines(t *testing.T, got, want string) {
	t.Helper()
	var lines []string
	for line := range strings.Lines(got) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for line := range strings.Lines(want) {
		if !slices.Contains(lines, strings.Join(strings.Fields(line), " ")) {
			t.Errorf("no %q in:\n%.2000s", line, got)
		}
	}
}
