package main

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

var (
	errNothingRead = errors.New("nothing could be read; 'otelrdma doctor' says why")
	errInterrupted = errors.New("interrupted before everything was read")
	errIncomplete  = errors.New("the result is incomplete, as some reads were cut off")
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Collect once and print every point",
		Long: "Collect once and print every point. Messages go to standard error.\n\n" +
			"Exit status: 0 the points were printed, or the host has no RDMA; 1 a read was cut off by --read-timeout\n" +
			"(the other points are printed all the same), or nothing could be read; 2 a flag is wrong.",
	}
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
		if cmd.Context().Err() != nil {
			return failed(errInterrupted)
		}
		if o.demo {
			say(cmd, "demo, "+demo.Provenance)
		}
		readErr := collectionError(points, engine.Statuses())
		if len(points) == 0 {
			if readErr == nil {
				say(cmd, o.nothingFound())
			}
			return failed(readErr)
		}
		if err := writePoints(cmd.OutOrStdout(), points, format); err != nil {
			return failed(err)
		}
		return failed(readErr)
	}
	return cmd
}

// collectionError returns the reason, if there is one, why a script must not rely on these points.
func collectionError(points []snapshot.Point, statuses []collect.Status) error {
	hasFailed := func(s collect.Status) bool { return !s.Up && len(s.Problems) > 0 }
	isCutOff := func(s collect.Status) bool { return s.CutOff }
	// The rdma.reader metrics describe the reading itself, so they are there even if every read has failed.
	describesHost := func(p snapshot.Point) bool { return !strings.HasPrefix(p.Name, "rdma.reader.") }
	switch {
	case slices.ContainsFunc(statuses, isCutOff):
		return errIncomplete
	case slices.ContainsFunc(statuses, hasFailed) && !slices.ContainsFunc(points, describesHost):
		return errNothingRead
	}
	return nil
}

// nothingFound explains a collection that had neither a point nor a failure.
func (o *options) nothingFound() string {
	if len(o.Families.Include)+len(o.Families.Exclude)+len(o.Metrics.Include)+len(o.Metrics.Exclude) > 0 {
		return "nothing that the filters select has a value here; some metrics need --owners, --ebpf, --rds-peers, --optics, --neighbors or --per-cpu, " +
			"those of --peaks need more than one read, " +
			"and rdma.reader.* describe only what else is selected; 'otelrdma doctor' says what is read"
	}
	return noRDMA
}

func writePoints(out io.Writer, points []snapshot.Point, format *formatFlag) error {
	snapshot.Sort(points)
	write := writeTable
	if format.isJSON() {
		write = writeJSON
	}
	buffered := bufio.NewWriter(out)
	if err := write(buffered, points); err != nil {
		return err
	}
	return buffered.Flush()
}
