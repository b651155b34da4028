// Package testkit is what the tests share: a kernel in memory, and ways to ask about points.
package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Points are the points of one collection. Their methods take a query, such as "rdma.port.io mlx5_0 receive number=1".
//
// A query begins with a metric's name, from which "rdma." may be left out. A name that ends in "*" matches every metric that
// begins with it. Each further word must match one of the point's attributes. A word is either an attribute's value, or
// "key=value", where the end of the key is enough.
type Points []snapshot.Point

// Select returns the points that match a query.
func (all Points) Select(query string) (found Points) {
	words := strings.Fields(query)
	name, isPrefix := strings.CutSuffix("rdma."+strings.TrimPrefix(words[0], "rdma."), "*")
	for _, p := range all {
		nameMatches := p.Name == name || isPrefix && strings.HasPrefix(p.Name, name)
		if nameMatches && matchesAll(&p, words[1:]) {
			found = append(found, p)
		}
	}
	return found
}

func matchesAll(p *snapshot.Point, words []string) bool {
	for _, word := range words {
		if !matchesWord(p, word) {
			return false
		}
	}
	return true
}

// matchesWord reports whether one of the point's attributes matches a word of a query.
func matchesWord(p *snapshot.Point, word string) bool {
	key, value, hasKey := strings.Cut(word, "=")
	return slices.ContainsFunc(p.Attributes.ToSlice(), func(kv attribute.KeyValue) bool {
		return kv.Value.String() == word || hasKey && strings.HasSuffix(string(kv.Key), key) && kv.Value.String() == value
	})
}

// Sum adds up the integers that match a query.
func (all Points) Sum(query string) (sum int64) {
	for _, p := range all.Select(query) {
		sum += p.Int
	}
	return sum
}

// One returns the only point that matches a query.
func (all Points) One(t testing.TB, query string) *snapshot.Point {
	t.Helper()
	found := all.Select(query)
	if len(found) != 1 {
		t.Fatalf("%s: %d points, want 1; the metric has:\n%s", query, len(found), all.Select(strings.Fields(query)[0]))
	}
	return &found[0]
}

// Want checks lines of the form "query -> value". The query must match exactly one point, which must have that value. With
// the value "none" it must match no point. In a line of the form "sum query -> value" it may match several, which are added up.
func (all Points) Want(t testing.TB, lines ...string) {
	t.Helper()
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		query, want, found := strings.Cut(strings.TrimSpace(line), " -> ")
		if !found {
			if query != "" {
				t.Fatalf("no arrow in %q", line)
			}
			continue
		}
		query, isSum := strings.CutPrefix(query, "sum ")
		got := "none"
		switch matches := all.Select(query); {
		case isSum && len(matches) > 0:
			got = fmt.Sprint(matches.Sum(query))
		case len(matches) == 1:
			got = matches[0].Value()
		case len(matches) > 1:
			got = fmt.Sprint(len(matches), " points")
		}
		if got != want {
			t.Errorf("%s: got %s, want %s; the metric has:\n%.1500s", query, got, want, all.Select(strings.Fields(query)[0]))
		}
	}
}

// Values maps each series to its value, so that two collections can be compared. It leaves out the durations of the
// collection itself, which are different each time.
func (all Points) Values() map[string]string {
	values := map[string]string{}
	for _, p := range all {
		if p.Name != semconv.ReaderTime && p.Name != semconv.ReaderAge {
			values[p.Series()] = fmt.Sprint(p.Kind, " ", p.Unit, " ", p.Value(), p.Bounds, p.Counts)
			// A histogram's sum is left out, because the JSON output does not have it.
			if p.Kind == semconv.Histogram {
				values[p.Series()] = fmt.Sprint(p.Unit, p.Bounds, p.Counts)
			}
		}
	}
	return values
}

func (all Points) String() string {
	var lines strings.Builder
	for _, p := range all {
		fmt.Fprintln(&lines, p.Series(), p.Value())
	}
	return lines.String()
}

// FromSDK converts what a reader collected.
func FromSDK(data *metricdata.ResourceMetrics) (all Points) {
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			base := snapshot.Point{Name: m.Name, Unit: m.Unit, Kind: semconv.Gauge}
			sumKinds := map[bool]semconv.Kind{true: semconv.Counter, false: semconv.UpDown}
			switch data := m.Data.(type) {
			case metricdata.Gauge[int64]:
				all = appendNumbers(all, base, data.DataPoints)
			case metricdata.Gauge[float64]:
				all = appendNumbers(all, base, data.DataPoints)
			case metricdata.Sum[int64]:
				base.Kind = sumKinds[data.IsMonotonic]
				all = appendNumbers(all, base, data.DataPoints)
			case metricdata.Sum[float64]:
				base.Kind = sumKinds[data.IsMonotonic]
				all = appendNumbers(all, base, data.DataPoints)
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					base.Kind = semconv.Histogram
					base.Attributes = p.Attributes
					base.IsFloat = true
					base.Float = p.Sum
					base.Bounds = p.Bounds
					base.Counts = p.BucketCounts
					all = append(all, base)
				}
			}
		}
	}
	return all
}

func appendNumbers[N int64 | float64](all Points, p snapshot.Point, points []metricdata.DataPoint[N]) Points {
	for _, n := range points {
		p.Attributes = n.Attributes
		p.Float = float64(n.Value)
		_, p.IsFloat = any(n.Value).(float64)
		if !p.IsFloat {
			p.Int = int64(n.Value)
		}
		all = append(all, p)
	}
	return all
}

// FromJSON parses the output of "otelrdma show --format json".
func FromJSON(t testing.TB, output []byte) (all Points) {
	t.Helper()
	for line := range bytes.Lines(output) {
		var parsed struct {
			Name, Unit string
			Kind       semconv.Kind
			Value      json.Number
			Bounds     []float64
			Counts     []uint64
			Attributes map[string]json.RawMessage
		}
		if err := json.Unmarshal(line, &parsed); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		p := snapshot.Point{Name: parsed.Name, Unit: parsed.Unit, Kind: parsed.Kind, Bounds: parsed.Bounds, Counts: parsed.Counts}
		var err error
		p.Int, err = parsed.Value.Int64()
		p.Float, _ = parsed.Value.Float64()
		p.IsFloat = err != nil
		var attributes []attribute.KeyValue
		for _, key := range slices.Sorted(maps.Keys(parsed.Attributes)) {
			value := string(parsed.Attributes[key])
			_ = json.Unmarshal(parsed.Attributes[key], &value) // This unquotes a string. It fails for a number, which stays as it is written.
			attributes = append(attributes, attribute.String(key, value))
		}
		p.Attributes = attribute.NewSet(attributes...)
		all = append(all, p)
	}
	return all
}
