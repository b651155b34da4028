package collect_test

import (
	"errors"
	"math"
	"runtime"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// engineOf returns an engine with a source of the family sdp that reads as given, and a healthy one of the family rds.
func engineOf(t *testing.T, source *collect.Source) *collect.Engine {
	t.Helper()
	source.Key = "under test"
	source.Family = semconv.FamilySDP
	healthy := &collect.Source{Key: "healthy", Family: semconv.FamilyRDS, Read: func(out *collect.Output) error {
		out.Level(collect.Named(semconv.RDSConnectionCount), out.Labels(), 3)
		return nil
	}}
	config := collect.DefaultConfig()
	config.Kernel = testkit.NewKernel()
	engine, err := collect.New(config, func(*collect.Env) []*collect.Source { return []*collect.Source{source, healthy} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func reading(read func(*collect.Output)) *collect.Source {
	return &collect.Source{Read: func(out *collect.Output) error {
		read(out)
		return nil
	}}
}

func TestMistakeOfASourceCostsOnlyThatSource(t *testing.T) {
	histogram, counter := collect.Named(semconv.NFSServerReadDuration), collect.Named(semconv.PortIO)
	one := series.Reading{Value: 1}
	for name, mistake := range map[string]func(*collect.Output){
		"a bucket beyond the last":   func(out *collect.Output) { out.Histogram(histogram, []float64{1}).Bucket(2, one) },
		"a negative bucket":          func(out *collect.Output) { out.Histogram(histogram, []float64{1}).Bucket(-1, one) },
		"a histogram without bounds": func(out *collect.Output) { out.Histogram(histogram, nil).Bucket(0, one) },
		"a counter as a histogram":   func(out *collect.Output) { out.Histogram(counter, []float64{1}).Sum(one) },
		"a histogram as a counter":   func(out *collect.Output) { out.Count(histogram, out.Labels(), one) },
		"a counter as a level":       func(out *collect.Output) { out.Level(counter, out.Labels(), 1) },
		"no metric":                  func(out *collect.Output) { out.Count(nil, out.Labels(), one) },
		"no labels":                  func(out *collect.Output) { out.Count(counter, nil, one) },
		"no child":                   func(out *collect.Output) { out.Child(nil) },
		"no such rank":               func(out *collect.Output) { out.Child(&collect.Source{Schedule: schedule.Settings{Rank: 9}}) },
		"the end of its goroutine":   func(*collect.Output) { runtime.Goexit() },
	} {
		t.Run(name, func(t *testing.T) {
			source := reading(mistake)
			source.Close = func() { panic("at the end too") }
			engine := engineOf(t, source)
			snapshot.Take(t.Context(), engine)
			testkit.Points(snapshot.Take(t.Context(), engine)).Want(t,
				"reader.errors sdp panic -> 2", "reader.up sdp -> 0", "rds.connection.count -> 3", "nfs.* -> none", "port.* -> none")
		})
	}
}

func TestLevelsMayBeSignedAndFractional(t *testing.T) {
	whole, fractional := collect.Named(semconv.PortHardwareGauge), collect.Named(semconv.PCIeStallUtilization)
	engine := engineOf(t, reading(func(out *collect.Output) {
		named := func(name string) *collect.Labels { return out.Labels().Text(semconv.CounterNameKey, name) }
		out.SignedLevel(whole, named("negative"), -40)
		out.Level(whole, named("all-ones"), math.MaxUint64)
		out.FractionalLevel(fractional, named("tiny"), -0.0000000000125)
		out.FractionalLevel(fractional, named("nan"), math.NaN())
		out.FractionalLevel(fractional, named("infinite"), math.Inf(-1))
	}))
	testkit.Points(snapshot.Take(t.Context(), engine)).Want(t,
		whole.Name+" -> -40", fractional.Name+" -> -0.0000000000125", "reader.errors sdp malformed -> 3")
}

func TestMessageOfManyAbsencesStillShowsAFailure(t *testing.T) {
	var log testkit.Log
	engine := engineOf(t, reading(func(out *collect.Output) {
		for _, subject := range []string{"a", "b", "c"} {
			out.Note(fault.Absent(subject, "it is not there", ""))
		}
		out.Note(fault.Wrap("d", syscall.EIO))
	}))
	engine.Env().OnError = log.Handle
	snapshot.Take(t.Context(), engine)
	if messages := log.Take(); len(messages) != 1 || !errors.Is(messages[0], syscall.EIO) {
		t.Errorf("messages: %v", messages)
	}
}
