package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// A list of points has a fact for each series, whose value is a word for each moment of the recording.
const (
	pointsPrefix = "points/"
	noPoint      = "-"
	anyValue     = "*" // This stands for a duration of the run itself, which is different each time.
)

// The options with which each recording is played. They are given as variables, which shows that those take effect.
var (
	optIn      = []string{"OTELRDMA_OWNERS=true", "OTELRDMA_RDS_PEERS=true", "OTELRDMA_EBPF=true"}
	everything = slices.Concat(optIn, []string{"OTELRDMA_PER_CPU=true", "OTELRDMA_UNSAFE_READS=true"})
	optionSets = map[string][]string{"default": nil, "opt-in": optIn, "everything": everything}
)

// playbackVariables returns the variables that play a recording. The deadline is so long that even a busy machine cuts off no read.
func playbackVariables(r storedRecording, options []string) []string {
	return slices.Concat(options, []string{"OTELRDMA_ROOT=" + r.path, "OTELRDMA_READ_TIMEOUT=1m"})
}

func (c *checkout) describePoints(recordings []storedRecording) (map[string]facts, error) {
	lists := map[string]facts{}
	for _, r := range recordings {
		for name, options := range optionSets {
			exports, err := c.play(r, options)
			if err != nil {
				return nil, err
			}
			lists[pointsPrefix+r.name+"/"+name] = tabulate(exports)
		}
	}
	return lists, nil
}

// play returns what the agent sends over OTLP for each moment. Each of its collections plays the next moment.
func (c *checkout) play(r storedRecording, options []string) ([]sink.Export, error) {
	moments, err := r.moments()
	if err != nil {
		return nil, err
	}
	receiver, err := sink.Start(sink.Options{})
	if err != nil {
		return nil, err
	}
	defer receiver.Stop()
	ctx, stop := context.WithTimeout(context.Background(), commandTimeout)
	defer stop()
	agent := c.command(ctx, append(playbackVariables(r, options),
		"OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL,
		"OTEL_METRIC_EXPORT_INTERVAL=25",
		"OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=1000000", // Each collection must arrive as one request.
	), "run")
	var log bytes.Buffer
	agent.Stderr = &log
	if err := agent.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = agent.Wait() // It is killed once it has sent enough, so an error is expected.
		stop()
		close(exited)
	}()
	for err == nil && len(collections(receiver)) < moments {
		_, err = receiver.Next(ctx)
	}
	stop()
	<-exited
	if err != nil {
		return nil, fmt.Errorf("%s with %s: the agent did not export %d moments: %w\n%s", r.name, options, moments, err, &log)
	}
	return collections(receiver)[:moments], nil
}

// collections leaves out the exports that the agent made before its instruments were registered, which played no moment.
func collections(receiver *sink.Sink) []sink.Export {
	exports := receiver.Exports()
	for len(exports) > 0 && len(exports[0].Points) == 0 {
		exports = exports[1:]
	}
	return exports
}

// tabulate returns a fact for each series, which has its values at all moments.
func tabulate(exports []sink.Export) facts {
	values := map[string][]string{}
	for moment, export := range exports {
		for _, p := range export.Points {
			series := seriesName(p)
			if values[series] == nil {
				values[series] = slices.Repeat([]string{noPoint}, len(exports))
			}
			values[series][moment] = pointValue(p)
		}
	}
	table := facts{}
	for series, words := range values {
		table[series] = strings.Join(words, " ")
	}
	return table
}

// seriesName quotes the attributes that are strings, so that a change of type shows.
func seriesName(p snapshot.Point) string {
	var pairs []string
	for _, pair := range p.Attributes.ToSlice() {
		value := pair.Value.String()
		if pair.Value.Type() == attribute.STRING {
			value = strconv.Quote(value)
		}
		pairs = append(pairs, string(pair.Key)+"="+value)
	}
	return p.Name + "{" + strings.Join(pairs, ",") + "}"
}

func pointValue(p snapshot.Point) string {
	switch {
	case p.Name == semconv.ReaderTime || p.Name == semconv.ReaderAge:
		return anyValue
	case p.Kind == semconv.Histogram:
		return strings.ReplaceAll(fmt.Sprintf("sum=%s;bounds=%v;counts=%v", p.Value(), p.Bounds, p.Counts), " ", ",")
	}
	return p.Value()
}

// keepsPoints reports whether a series has the release's value at every moment at which the release had one.
func keepsPoints(released, today string) bool {
	return slices.EqualFunc(strings.Fields(released), strings.Fields(today), func(before, after string) bool {
		return before == noPoint || before == after
	})
}
