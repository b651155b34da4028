package docs

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// program is a service with all that the manual's code takes for granted. Its arguments are the number of the block
// to run or the title of a recipe, a root, and the file of a counter in that root.
const program = `package main

import (
	"context"
	"io"
	"log"
	"os"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/readers/mlx5"
)

var (
	ctx, stop = context.WithCancel(context.Background())
	root      = instrument.WithRoot(os.Args[2])
	fd        = -1
	handle    uint32
	exporter  metric.Exporter
	provider  *metric.MeterProvider
	rdma      *instrument.Instrumentation
	blocks    = map[string]func() error{}
	recipes   = map[string]func(){}
)

// work counts 7 errors, and is told to stop when its input ends.
func work() error {
	defer stop()
	if err := os.WriteFile(os.Args[3], []byte("7"), 0o600); err != nil {
		return err
	}
	_, err := io.ReadAll(os.Stdin)
	return err
}

func main() {
	if recipe := recipes[os.Args[1]]; recipe != nil {
		recipe()
		return
	}
	var err error
	exporter, err = otlpmetricgrpc.New(ctx)
	if err != nil {
		log.Fatal(err)
	}
	rdma, err = instrument.Start(instrument.WithMeterProvider(metric.NewMeterProvider()), root)
	if err != nil {
		log.Fatal(err)
	}
	if err := blocks[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}
`

const startCall = "instrument.Start("

// blockSource returns the code that adds a block to the program. One that starts the library is followed by work.
func blockSource(number int, block string) string {
	result := "nil"
	if strings.Contains(block, startCall) {
		block = strings.Replace(block, startCall, startCall+"root, ", 1)
		result = "work()"
		if !strings.Contains(block, "provider = ") {
			block = "provider = metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(exporter)))\n" + block
		}
	}
	return fmt.Sprintf("\nfunc init() {\nblocks[\"%d\"] = func() error {\n%sreturn %s\n}\n}\n", number, block, result)
}

// TestCode runs each block of Go in a module of its own, which gets the library in the way that the manual says.
// A block that starts the library is stopped during an export, and must lose nothing. One that is a whole program is a recipe.
func TestCode(t *testing.T) {
	source := program
	dir := t.TempDir()
	var blocks, names []string
	for _, page := range pages(t) {
		for _, block := range testkit.Blocks(t, page, "go") {
			if strings.HasPrefix(block, packageMain) {
				addRecipe(t, dir, titleOf(t, page, block), block)
				continue
			}
			source += blockSource(len(blocks), block)
			blocks = append(blocks, block)
			names = append(names, filepath.Base(page))
		}
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o600))
	// The modules that this needs are the clone's own, so they are in the cache.
	sh(t, dir, `go mod init example.com/service; cp "$CLONE/go.sum" .
		`+testkit.Blocks(t, "docs/embedding.md", "sh")[0]+"go build -mod=mod -o service .")

	for title, check := range recipeChecks {
		t.Run(title, func(t *testing.T) { check(t, recipe{binary: filepath.Join(dir, "service"), title: title}) })
	}
	for number, block := range blocks {
		t.Run(names[number], func(t *testing.T) {
			receiver, inFlight := testkit.SlowDeltaReceiver(t)
			root := testkit.EveryFile(t)
			counter := filepath.Join(root, testkit.PortDir("mlx5_0"), "counters/symbol_error")
			runUntil(t, exec.Command(filepath.Join(dir, "service"), fmt.Sprint(number), root, counter), inFlight)
			if strings.Contains(block, startCall) {
				testkit.Received(receiver).Want(t, "sum port.symbol_error -> 7")
			}
		})
	}
}

// runUntil runs a command to its end, and closes its input as soon as stop has a value.
func runUntil(t *testing.T, cmd *exec.Cmd, stop <-chan struct{}) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stderr = &output
	input, err := cmd.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	go func() {
		select {
		case <-stop:
			_ = input.Close()
		case <-t.Context().Done():
		}
	}()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
}
