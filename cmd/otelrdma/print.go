package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// jsonPoint is one line of "show --format json". Its keys are public.
type jsonPoint struct {
	Name       string                     `json:"name"`
	Unit       string                     `json:"unit"`
	Kind       semconv.Kind               `json:"kind"`
	Value      json.Number                `json:"value,omitempty"`
	Bounds     []float64                  `json:"bounds,omitempty"`
	Counts     []uint64                   `json:"counts,omitempty"`
	Attributes map[string]json.RawMessage `json:"attributes"`
}

func writeJSON(out io.Writer, points []snapshot.Point) error {
	for _, p := range points {
		line := jsonPoint{Name: p.Name, Unit: p.Unit, Kind: p.Kind, Bounds: p.Bounds, Counts: p.Counts, Attributes: map[string]json.RawMessage{}}
		if p.Kind != semconv.Histogram {
			line.Value = json.Number(p.Value())
		}
		for _, kv := range p.Attributes.ToSlice() {
			value := json.RawMessage(kv.Value.String())
			if kv.Value.Type() == attribute.STRING {
				value, _ = json.Marshal(kv.Value.AsString()) // A string can always be encoded.
			}
			line.Attributes[string(kv.Key)] = value
		}
		if err := writeJSONLine(out, line); err != nil {
			return err
		}
	}
	return nil
}

// writeJSONLine writes a value as one line. JSON allows some control characters, such as U+009B, to stand as they
// are. A terminal would obey them, so they are escaped too.
func writeJSONLine[T any](out io.Writer, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var line strings.Builder
	for _, r := range string(encoded) {
		if r >= 0x7f && r <= 0xffff && text.Printable(string(r)) != string(r) {
			fmt.Fprintf(&line, `\u%04x`, r)
		} else {
			line.WriteRune(r)
		}
	}
	_, err = fmt.Fprintln(out, line.String())
	return err
}

func writeTable(out io.Writer, points []snapshot.Point) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "METRIC\tVALUE\tUNIT\tDEVICE\tATTRIBUTES")
	for _, p := range points {
		value := p.Value()
		// The units "1" and "{packet}" only say that something is counted.
		unit := p.Unit
		if unit == "1" || strings.HasSuffix(unit, "}") {
			unit = ""
		}
		device := p.Attribute(semconv.DeviceNameKey)
		if port := p.Attribute(semconv.PortNumberKey); port != "" {
			device += "/" + port
		}
		var rest []string
		for _, kv := range p.Attributes.ToSlice() {
			if kv.Key != semconv.DeviceNameKey && kv.Key != semconv.PortNumberKey {
				rest = append(rest, string(kv.Key)+"="+kv.Value.String())
			}
		}
		if p.Kind == semconv.Histogram {
			value = fmt.Sprintf("%d samples", p.Samples())
			rest = append(rest, buckets(&p)...)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", p.Name, value, unit, text.Printable(device), text.Printable(strings.Join(rest, " ")))
	}
	return table.Flush()
}

// buckets describes the buckets of a histogram that are not empty, such as "<=8191:800". The last one has no bound.
func buckets(p *snapshot.Point) (filled []string) {
	for i, count := range p.Counts {
		if count > 0 && i < len(p.Bounds) {
			filled = append(filled, fmt.Sprintf("<=%.10g:%d", p.Bounds[i], count))
		} else if count > 0 {
			filled = append(filled, fmt.Sprintf("more:%d", count))
		}
	}
	return filled
}
