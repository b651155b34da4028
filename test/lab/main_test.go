//go:build lab

// Package lab holds the tests that run inside QEMU, against a real kernel. "make lab" runs them.
// Expected values come from the traffic that a test made, or from tools that are not ours.
package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// roles are the helper programs that this binary contains. A test that needs a second process runs "lab.test ROLE ARGUMENTS",
// since the guest has no compiler.
var roles = map[string]func(arguments []string) error{"hold": hold, "confine": confine}

func TestMain(m *testing.M) {
	guest.Check()
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// patience is the read timeout of most tests. It is long enough for an emulated CPU on a busy machine.
const patience = 20 * time.Second

// library is the instrumentation with two readers, one cumulative and one delta. Each collection uses both at
// once, and fails the test if a counter has fallen or the deltas do not add up to the totals.
type library struct {
	*instrument.Instrumentation
	t       *testing.T
	log     testkit.Log
	readers [2]*metric.ManualReader
	totals  map[string]int64 // The cumulative reader's last value of each counter.
	deltas  map[string]int64 // The sum of all that the delta reader has seen of each counter.
}

// startLibrary starts the instrumentation on the guest's own kernel, and shuts it down when the test ends.
func startLibrary(t *testing.T, options ...instrument.Option) *library {
	l := &library{t: t}
	selectors := []metric.TemporalitySelector{metric.CumulativeTemporalitySelector, metric.DeltaTemporalitySelector}
	producers := []*histogram.Producer{histogram.NewProducer(selectors[0]), histogram.NewProducer(selectors[1])}
	for i := range l.readers {
		l.readers[i] = metric.NewManualReader(metric.WithTemporalitySelector(selectors[i]), metric.WithProducer(producers[i]))
	}
	provider := metric.NewMeterProvider(metric.WithReader(l.readers[0]), metric.WithReader(l.readers[1]))
	var err error
	l.Instrumentation, err = instrument.Start(append([]instrument.Option{
		instrument.WithMeterProvider(provider), instrument.WithErrorHandler(l.log.Handle), instrument.WithReadTimeout(patience),
	}, options...)...)
	guest.Must(t, err)
	for _, producer := range producers {
		producer.Attach(l.Instrumentation)
	}
	t.Cleanup(func() { guest.Must(t, l.Shutdown(context.Background())) })
	return l
}

// collect makes one collection, with the cumulative reader (0) or the delta reader (1), and checks none of its points.
func (l *library) collect(reader int) testkit.Points {
	var data metricdata.ResourceMetrics
	if err := l.readers[reader].Collect(context.Background(), &data); err != nil {
		l.t.Error(err)
	}
	return testkit.FromSDK(&data)
}

// points collects with both readers at once, and returns the cumulative reader's points. It fails the test if a
// counter has fallen or a delta is negative.
func (l *library) points() testkit.Points {
	l.t.Helper()
	var deltas testkit.Points
	var second sync.WaitGroup
	second.Go(func() { deltas = l.collect(1) })
	totals := l.collect(0)
	second.Wait()
	testkit.Conform(l.t, totals)

	before := l.totals
	sums := l.deltas
	l.totals = map[string]int64{}
	l.deltas = map[string]int64{}
	for _, p := range totals {
		if series := p.Series(); p.Kind == semconv.Counter {
			l.totals[series] = p.Int
			if p.Int < before[series] {
				l.t.Errorf("%s fell from %d to %d", series, before[series], p.Int)
			}
		}
	}
	for _, p := range deltas {
		if series := p.Series(); p.Kind == semconv.Counter {
			l.deltas[series] = sums[series] + p.Int
			if p.Int < 0 {
				l.t.Errorf("%s has a delta of %d", series, p.Int)
			}
		}
	}
	return totals
}

// want collects and checks the lines, as Points.Want does. It also checks that the deltas of the counters named there add
// up to their totals. Use it only for values that are not changing, because the two readers may read at different times.
func (l *library) want(lines ...string) testkit.Points {
	l.t.Helper()
	points := l.points()
	points.Want(l.t, lines...)
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		query, _, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "sum "), " -> ")
		if !found {
			continue
		}
		for _, p := range points.Select(query) {
			if p.Kind == semconv.Counter && !strings.HasPrefix(p.Name, "rdma.reader.") && l.deltas[p.Series()] != p.Int {
				l.t.Errorf("%s: the deltas add up to %d, the total is %d", p.Series(), l.deltas[p.Series()], p.Int)
			}
		}
	}
	return points
}

// until collects until the points of a query add up to a value.
func (l *library) until(query string, value int64) {
	l.t.Helper()
	guest.Until(l.t, fmt.Sprint(query, " is ", value), func() bool {
		points := l.points()
		return len(points.Select(query)) > 0 && points.Sum(query) == value
	})
}

// agent is a running "otelrdma run" and the receiver that it exports to.
type agent struct {
	*sink.Sink
	t       *testing.T
	command *exec.Cmd
	log     bytes.Buffer
}

// startAgent runs a command line that ends in "otelrdma run", and stops it when the test ends. The line may begin with
// variables. The agent exports twice a second to a receiver on the loopback interface.
func startAgent(t *testing.T, script string) *agent {
	receiver, err := sink.Start(sink.Options{})
	guest.Must(t, err)
	a := &agent{Sink: receiver, t: t, command: exec.Command("/bin/sh", "-c", "exec env "+script)}
	a.command.Env = []string{
		"PATH=/bin", "OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, "OTEL_METRIC_EXPORT_INTERVAL=500", "OTELRDMA_READ_TIMEOUT=10s",
		// The tests take each request for a whole collection, however many ports there are.
		"OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=0",
	}
	a.command.Stderr = &a.log
	guest.Must(t, a.command.Start())
	t.Cleanup(func() {
		if a.command.ProcessState == nil {
			a.stop()
		}
		receiver.Stop()
	})
	return a
}

// next waits for the next export that has points.
func (a *agent) next() testkit.Points {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		export, err := a.Next(ctx)
		guest.Must(a.t, err)
		if len(export.Points) > 0 {
			return export.Points
		}
	}
}

// fresh returns an export whose collection began after the call. It skips one, whose collection may have begun already.
func (a *agent) fresh() testkit.Points {
	a.next()
	return a.next()
}

// confirmed returns the second export whose collection began after the call. A counter that has fallen, or has jumped
// by half its range or more, may be believed only once the next reading agrees, so fresh can still show its old total.
// A fall to 0 needs readings a second apart, which this agent's seldom are.
func (a *agent) confirmed() testkit.Points {
	a.fresh()
	return a.next()
}

// until returns the first export in which the points of a query add up to a value.
func (a *agent) until(query string, value int64) (points testkit.Points) {
	a.t.Helper()
	guest.Until(a.t, fmt.Sprint(query, " is ", value), func() bool {
		points = a.next()
		return len(points.Select(query)) > 0 && points.Sum(query) == value
	})
	return points
}

// stop ends the agent with SIGTERM and returns its last export.
func (a *agent) stop() testkit.Points {
	a.t.Helper()
	guest.Must(a.t, a.command.Process.Signal(syscall.SIGTERM))
	if err := a.command.Wait(); err != nil || a.t.Failed() {
		a.t.Errorf("the agent ended with %v, and logged:\n%s", a.command.ProcessState, &a.log)
	}
	exports := a.Exports()
	if len(exports) == 0 {
		a.t.Fatal("nothing was exported")
	}
	return exports[len(exports)-1].Points
}

// show runs a script that ends in "otelrdma show", and returns its points and messages.
func show(t *testing.T, script string) (testkit.Points, string) {
	t.Helper()
	command := exec.Command("/bin/sh", "-ec", script)
	command.Env = []string{"PATH=/bin", "OTELRDMA_FORMAT=json", "OTELRDMA_READ_TIMEOUT=20s"}
	var messages strings.Builder
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &messages)
	}
	return testkit.FromJSON(t, output), messages.String()
}

// lines is a short name for fmt.Sprintf, with which the tests format their expectations.
func lines(format string, arguments ...any) string { return fmt.Sprintf(format, arguments...) }
