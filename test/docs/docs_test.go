// Package docs runs the commands and the code of the manual. Blocks marked "text" need root or systemd, and are not run.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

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

func sh(t *testing.T, dir, script string, variables ...string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), variables...), "CLONE="+testkit.Repository(""))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", script, err, output)
	}
}

func TestCommands(t *testing.T) {
	dir, receiver := t.TempDir(), testkit.Receiver(t)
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
			if page != "docs/embedding.md" { // TestCode and test/release run those
				sh(t, dir, prelude+local.Replace(endless.ReplaceAllString(block, "briefly $1")))
			}
		}
	}
	if len(receiver.Exports()) < 3 {
		t.Errorf("%d exports arrived", len(receiver.Exports()))
	}
}

const program = `package main

import (
	"context"
	"log"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/readers/mlx5"
)

var ctx, fd, handle = context.Background(), -1, uint32(0)

func run(block func(metric.Exporter, *metric.MeterProvider, *instrument.Instrumentation) error) {
	exporter, err := otlpmetricgrpc.New(ctx)
	if err != nil {
		log.Fatal(err)
	}
	rdma, err := instrument.Start(instrument.WithMeterProvider(metric.NewMeterProvider()))
	if err == nil {
		err = block(exporter, metric.NewMeterProvider(), rdma)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
`

func TestCode(t *testing.T) {
	dir, receiver, source := t.TempDir(), testkit.Receiver(t), program
	for _, page := range pages(t) {
		for _, block := range testkit.Blocks(t, page, "go") {
			source += "run(func(exporter metric.Exporter, provider *metric.MeterProvider, rdma *instrument.Instrumentation) error {\n{\n" + block + "}\nreturn nil\n})\n"
		}
	}
	testkit.Must(t, os.WriteFile(dir+"/main.go", []byte(source+"}\n"), 0o600))
	// The modules that this needs are the clone's own, so they are in the cache.
	sh(t, dir, `go mod init example.com/service; cp "$CLONE/go.sum" .
		`+testkit.Blocks(t, "docs/embedding.md", "sh")[0]+"go run -mod=mod .", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="+receiver.URL)
	if len(receiver.Exports()) != 1 {
		t.Errorf("%d exports arrived", len(receiver.Exports()))
	}
}

func TestLinksAndNames(t *testing.T) {
	metrics := map[string]bool{}
	for _, m := range semconv.All() {
		metrics[m.Name], metrics[manual.PrometheusName(m)] = true, true
		for _, key := range m.Attributes {
			metrics[string(key)] = true
		}
	}
	for _, page := range pages(t) {
		content := read(t, testkit.Repository(page))
		for _, link := range regexp.MustCompile(`\]\(([^)#]+)`).FindAllStringSubmatch(content, -1) {
			if _, err := os.Stat(filepath.Join(testkit.Repository(filepath.Dir(page)), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for _, name := range regexp.MustCompile("`(rdma\\.\\w+\\.[\\w.]+)`|(?m:^\\| `\\w+_\\w+` \\| `(rdma_\\w+).*\\|.*\\|$)").FindAllStringSubmatch(content, -1) {
			if !metrics[name[1]+name[2]] {
				t.Errorf("%s names %s, which is not in the catalogue", page, name[1]+name[2])
			}
		}
	}

	for _, row := range regexp.MustCompile("(?m)^\\| `(rdma_\\w+)` .*").FindAllStringSubmatch(read(t, testkit.Repository("docs/migrating.md")), -1) {
		if metrics[row[1]] != strings.Contains(row[0], "Same name") {
			t.Errorf("wrongly marked: %s", row[0])
		}
	}
}

func TestEveryPeerMetricIsAnswered(t *testing.T) {
	page := read(t, testkit.Repository("docs/migrating.md"))
	for line := range strings.Lines(read(t, testkit.Capture(t, "../peer-metrics.txt"))) {
		if name := strings.Fields(line)[0]; name != "#" && !strings.Contains(page, "\n| `"+name+"` |") {
			t.Errorf("docs/migrating.md lacks %s", name)
		}
	}
}
