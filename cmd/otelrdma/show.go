package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
	"github.com/otelrdma/otelrdma/semconv"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Collect once and print every point"}
	format := addFormat(cmd, "table")
	o := addOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := o.resolve(cmd); err != nil {
			return err
		}
		o.OneShot = true
		engine, err := o.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		points := snapshot.Take(cmd.Context(), engine)
		if o.demo {
			say(cmd, "demo, "+demo.Provenance)
		}
		var unread error
		if onlyFailures(points, engine.Statuses()) {
			unread = errors.New("nothing could be read; 'otelrdma doctor' says why")
		} else if len(points) == 0 {
			say(cmd, o.nothingFound())
		}
		if len(points) == 0 {
			return failed(unread)
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		if snapshot.Sort(points); format.isJSON() {
			err = writeJSON(out, points)
		} else {
			err = writeTable(out, points)
		}
		if err == nil {
			err = out.Flush()
		}
		return failed(cmp.Or(err, unread))
	}
	return cmd
}

// onlyFailures reports whether a source has failed, and no point tells of anything but the readers themselves.
func onlyFailures(points []snapshot.Point, statuses []collect.Status) bool {
	return slices.ContainsFunc(statuses, func(s collect.Status) bool { return !s.Up && len(s.Problems) > 0 }) &&
		!slices.ContainsFunc(points, func(p snapshot.Point) bool { return !strings.HasPrefix(p.Name, "rdma.reader.") })
}

func (o *options) nothingFound() string {
	if len(o.Families.Include)+len(o.Families.Exclude)+len(o.Metrics.Include)+len(o.Metrics.Exclude) > 0 {
		return "nothing that the filters select has a value here; some metrics need --owners, --ebpf, --rds-peers or --per-cpu, " +
			"and rdma.reader.* tell only of what else is selected; 'otelrdma doctor' says what is read"
	}
	return noRDMA
}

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
				value, _ = json.Marshal(kv.Value.AsString()) // a string always encodes
			}
			line.Attributes[string(kv.Key)] = value
		}
		if err := writeJSONLine(out, line); err != nil {
			return err
		}
	}
	return nil
}

// writeJSONLine also escapes the controls that JSON allows as they are, and that a terminal would obey.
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
		value, unit := p.Value(), p.Unit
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
			value, rest = fmt.Sprintf("%d samples", p.Samples()), append(rest, buckets(&p)...)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", p.Name, value, unit, text.Printable(device), text.Printable(strings.Join(rest, " ")))
	}
	return table.Flush()
}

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
