package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// highlights is a choice of metrics from the built-in recording, each with the number of its series to show. Together
// they fill one screen, so a new family need not be here.
var highlights = []struct {
	metric string
	series int
}{
	{semconv.PortIO, 1}, {semconv.PortPackets, 1}, {semconv.PortUp, 1}, {semconv.MLX5Prefix + "np_cnp_sent", 1}, {semconv.FlowIO, 1},
	{semconv.PauseTime, 1}, {semconv.OwnerResourceCount, 1}, {semconv.RDSPrefix + "send_queued", 2}, {semconv.SDPPrefix + "sendmsg", 1},
	{semconv.RTRSIO, 1}, {semconv.RTRSCPUMigrations, 1}, {semconv.NFSServerCompletions, 1}, {semconv.NFSClientPrefix + "sends", 1},
	{semconv.NFSServerReadDuration, 1},
}

var shownAttributes = []attribute.Key{
	semconv.DeviceNameKey, semconv.FlowNameKey, semconv.ProcessNameKey, semconv.ResourceTypeKey, semconv.ServerAddressKey,
	semconv.OperationKey, semconv.DirectionKey, semconv.MigrationDirectionKey,
}

// printScreen shows, of each highlight, the series that rose most between the first export and the last.
func printScreen(out io.Writer, first, last []snapshot.Point) error {
	before := map[string]float64{}
	for _, p := range first {
		before[p.Series()] = p.Float
	}
	rise := func(p snapshot.Point) float64 { return p.Float - before[p.Series()] }
	slices.SortStableFunc(last, func(a, b snapshot.Point) int {
		return cmp.Or(cmp.Compare(rise(b), rise(a)), cmp.Compare(a.Series(), b.Series()))
	})

	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	fmt.Fprintln(table, "\nMETRIC\tOF\tVALUE\tRISE")
	var footer string
	for _, h := range highlights {
		for _, p := range last {
			if p.Name != h.metric || h.series == 0 {
				continue
			}
			h.series--
			if p.Kind == semconv.Histogram {
				footer = describeHistogram(&p)
				continue
			}
			change := ""
			if p.Kind == semconv.Counter {
				change = fmt.Sprintf("+%.4g", rise(p))
			}
			fmt.Fprintf(table, "%s\t%.24s\t%s\t%s\n", p.Name, describe(&p), p.Value(), change)
		}
	}
	fmt.Fprint(table, footer)
	fmt.Fprintln(table, "\nNext: go run ./cmd/otelrdma top --demo")
	return table.Flush()
}

func describe(p *snapshot.Point) string {
	var words []string
	for _, key := range shownAttributes {
		if value := p.Attribute(key); value != "" {
			words = append(words, value)
		}
	}
	if cpu := p.Attribute(semconv.CPUKey); cpu != "" {
		words = append(words, "CPU", cpu)
	}
	return text.Printable(strings.Join(words, " "))
}

func describeHistogram(p *snapshot.Point) string {
	fullest := slices.Index(p.Counts, slices.Max(p.Counts))
	bound := p.Bounds[min(fullest, len(p.Bounds)-1)]
	return fmt.Sprintf("%s: a histogram, %d of %d samples just under %.2g s\n", p.Name, p.Counts[fullest], p.Samples(), bound)
}
