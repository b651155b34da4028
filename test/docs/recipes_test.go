package docs

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

// recipeChecks has a check of what arrives for each whole program of the manual, by the heading above it. TestCode runs them.
var recipeChecks = map[string]func(*testing.T, recipe){
	"Beside an existing provider": checkBesideAProvider,
	"With a Prometheus reader":    checkPrometheusReader,
	"Under delta":                 checkDelta,
}

const packageMain = "package main\n"

// titleOf returns the last heading before a block.
func titleOf(t *testing.T, page, block string) string {
	before, _, _ := strings.Cut(read(t, testkit.Repository(page)), block)
	headings := regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(before, -1)
	return headings[len(headings)-1][1]
}

// recipeSupport goes into the package of each recipe.
const recipeSupport = `package recipe

import (
	"net"
	"net/http"
	"os"

	"github.com/otelrdma/otelrdma/instrument"
)

var Main = main

var testRoot = instrument.WithRoot(os.Args[2])

// serveOnTestSocket serves on the socket that the test has opened, whatever the address.
func serveOnTestSocket(_ string, handler http.Handler) error {
	listener, err := net.FileListener(os.NewFile(3, "socket"))
	if err != nil {
		return err
	}
	return http.Serve(listener, handler)
}
`

// addRecipe makes a recipe a package of the program in dir, since linking a program for each would take too long.
// It changes only what the recipe reads, and where it listens.
func addRecipe(t *testing.T, dir, title, source string) {
	if recipeChecks[title] == nil {
		t.Fatalf("the recipe %q has no check", title)
	}
	name := strings.ToLower(strings.ReplaceAll(title, " ", ""))
	edit := strings.NewReplacer(packageMain, "package recipe\n", startCall, startCall+"testRoot, ", "http.ListenAndServe(", "serveOnTestSocket(")
	testkit.Must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	for file, content := range map[string]string{
		name + "/recipe.go":  edit.Replace(source),
		name + "/support.go": recipeSupport,
		name + ".go":         fmt.Sprintf("package main\nimport recipe \"example.com/service/%s\"\nfunc init() { recipes[%q] = recipe.Main }\n", name, title),
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
	}
}

// recipe is one that has been built.
type recipe struct{ binary, title string }

// running is a recipe that has been started. It exports to receiver, and serves at url.
type running struct {
	cmd      *exec.Cmd
	receiver *sink.Sink
	url      string
}

func (r recipe) start(t *testing.T, root string) running {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	testkit.Must(t, err)
	defer socket.Close()

	receiver := testkit.Receiver(t)
	cmd := exec.CommandContext(t.Context(), r.binary, r.title, root)
	// There are no other variables, so that a recipe must choose its temporality itself.
	cmd.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_METRIC_EXPORT_INTERVAL=50"}
	cmd.ExtraFiles = []*os.File{socket}
	cmd.Stderr = t.Output()
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it, if it was still running.
	return running{cmd: cmd, receiver: receiver, url: "http://" + listener.Addr().String()}
}

func (r running) stop(t *testing.T) {
	testkit.Must(t, r.cmd.Process.Signal(syscall.SIGTERM))
	testkit.Must(t, r.cmd.Wait())
}

// await returns once the exports so far add up to a sum.
func (r running) await(t *testing.T, query string, sum int64) {
	for i := 0; ; i++ {
		testkit.ExportAt(t, r.receiver, i)
		if points := testkit.Received(r.receiver); len(points.Select(query)) > 0 && points.Sum(query) >= sum {
			return
		}
		if i > 1000 {
			t.Fatalf("%s has not reached %d", query, sum)
		}
	}
}

func (r running) scrape(t *testing.T) string {
	client := http.Client{Timeout: time.Minute}
	response, err := client.Get(r.url + "/metrics")
	testkit.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", response.Status, body)
	}
	return string(body)
}

// overwrite replaces a file's content with one that is no shorter. Unlike with os.WriteFile, no reader finds the file empty.
func overwrite(t *testing.T, root, name, content string) {
	file, err := os.OpenFile(filepath.Join(root, name), os.O_WRONLY, 0)
	testkit.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(content)
	testkit.Must(t, err)
}

var symbolErrors = testkit.PortDir("mlx5_0") + "/counters/symbol_error"

// hostWithOldErrors has had 5000 symbol errors since it booted, and 900 sends over SDP.
func hostWithOldErrors(t *testing.T) (root string) {
	root = testkit.EveryFile(t)
	overwrite(t, root, symbolErrors, "5000\n")
	return root
}

func checkBesideAProvider(t *testing.T, r recipe) {
	root := hostWithOldErrors(t)
	service := r.start(t, root)
	service.await(t, "port.symbol_error", 5000)
	overwrite(t, root, symbolErrors, "5007\n")
	service.stop(t)

	exports := service.receiver.Exports()
	last := testkit.Points(exports[len(exports)-1].Points)
	last.Want(t, "port.symbol_error mlx5_0 -> 5007", "sdp.send_size.samples -> 900")
	if !slices.ContainsFunc(last, func(p snapshot.Point) bool { return p.Name == "service.requests" && p.Int == 1 }) {
		t.Errorf("the same export lacks the service's one request:\n%s", last)
	}
}

func checkPrometheusReader(t *testing.T, r recipe) {
	root := hostWithOldErrors(t)
	service := r.start(t, root)
	wantLines := func(patterns ...string) {
		t.Helper()
		scrape := service.scrape(t)
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(scrape) {
				t.Errorf("no line is %s:\n%.3000s", pattern, scrape)
			}
		}
	}
	wantLines(`rdma_port_symbol_error_total\{.*rdma_device_name="mlx5_0",rdma_port_number="1".*\} 5000`,
		`rdma_sdp_send_size_bytes_bucket\{.*le="\+Inf"\} 900`, `rdma_sdp_send_size_bytes_count\{.*\} 900`, `go_goroutines \d+`)
	overwrite(t, root, symbolErrors, "5007\n")
	overwrite(t, root, "proc/net/sdpstats", testkit.SDPStats(2))
	wantLines(`rdma_port_symbol_error_total\{.*\} 5007`, `rdma_sdp_send_size_bytes_count\{.*\} 1800`)

	// The demo's recording has nearly every metric. The rules must find each one that it has.
	recording := testkit.Repository("internal/tools/demo/demo.otelrdma")
	scrape := r.start(t, recording).scrape(t)
	recorded := testkit.NewCollector(t, nil, func(c *collect.Config) { c.Root = recording }).Points()
	inRules := regexp.MustCompile(`\w+`).FindAllString(read(t, testkit.Repository("deploy/prometheus/rules.yaml")), -1)
	checked := 0
	for _, m := range semconv.All() {
		name := manual.PrometheusName(m)
		if !slices.Contains(inRules, name) || len(recorded.Select(m.Name)) == 0 {
			continue
		}
		checked++
		if !strings.Contains(scrape, "\n# TYPE "+name+" ") {
			t.Errorf("the rules use %s, which the scrape lacks", name)
		}
	}
	if checked < 20 {
		t.Errorf("only %d of the rules' names were checked", checked)
	}
}

func checkDelta(t *testing.T, r recipe) {
	root := hostWithOldErrors(t)
	service := r.start(t, root)
	service.await(t, "port.symbol_error", 0)
	service.await(t, "sdp.send_size", 0)
	overwrite(t, root, symbolErrors, "5003\n")
	service.await(t, "port.symbol_error", 3)
	// Only the last export is sure to have these.
	overwrite(t, root, symbolErrors, "5010\n")
	overwrite(t, root, "proc/net/sdpstats", testkit.SDPStats(3))
	service.stop(t)

	points := testkit.Received(service.receiver)
	points.Want(t, "sum port.symbol_error -> 10", "sum port.io -> 0", "sum sdp.send_size.samples -> 1800")
	var samples uint64
	for _, p := range points.Select("sdp.send_size") {
		samples += p.Samples()
	}
	if samples != 1800 {
		t.Errorf("the histograms have %d samples, want the 1800 that were added", samples)
	}
	for i, export := range service.receiver.Exports() {
		if len(testkit.Points(export.Points).Select("port.symbol_error")) > 0 && !export.Delta {
			t.Errorf("export %d is cumulative", i)
		}
	}
}
