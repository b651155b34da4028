package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/tools/record"
)

type recordFlags struct {
	output   string
	count    int
	interval time.Duration
	redact   bool
}

func recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record [file]",
		Short: "Save several moments of this host to a file that --root replays",
		Long: "Save what the readers read, socket replies included, and nothing else. Options that are off are not recorded.\n" +
			"The file is the way to report a bug from hardware that others lack; --redact makes it fit to publish.",
	}
	var f recordFlags
	cmd.Flags().StringVarP(&f.output, "output", "o", "host.otelrdma", "the `file` to write, or - for standard output")
	cmd.Flags().IntVarP(&f.count, "count", "n", 3, "moments to record")
	cmd.Flags().DurationVar(&f.interval, "interval", time.Second, "time between moments")
	cmd.Flags().BoolVar(&f.redact, "redact", false, "replace GUIDs, addresses and names")
	o := addOptions(cmd)
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), argumentAsOutput)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, err := os.Lstat(f.output); err == nil && !cmd.Flags().Changed("output") { // it may be the only record of a fault
			return failed(fmt.Errorf("%s exists; name a file to write, or to replace", f.output))
		}
		if f.count < 1 || f.count > recording.MaxMoments || f.interval < 0 {
			return fmt.Errorf("--count must be 1 to %d, and --interval not negative", recording.MaxMoments)
		}
		if err := o.resolve(cmd); err != nil {
			return err
		}
		defer o.Kernel.Close()
		return failed(f.record(cmd, &record.Taker{Config: o.Config}))
	}
	return cmd
}

// argumentAsOutput runs before flags are filled in from variables, so the argument goes before OTELRDMA_OUTPUT.
func argumentAsOutput(cmd *cobra.Command, arguments []string) error {
	switch {
	case len(arguments) == 0:
		return nil
	case cmd.Flags().Changed("output"):
		return errors.New("the argument and --output each name the file; give one")
	}
	return cmd.Flags().Set("output", arguments[0])
}

func (f *recordFlags) record(cmd *cobra.Command, taker *record.Taker) error {
	if f.output != "-" {
		// Find out now, not after the last moment. What is in the file stays until then.
		file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_ = file.Close()
	}
	var r recording.Recording
	redactor := recording.NewRedactor()
	var stopped error
	for r.Len() < f.count && stopped == nil && (r.Len() == 0 || sleep(cmd.Context(), f.interval)) {
		moment, err := taker.Take(context.WithoutCancel(cmd.Context()))
		if stopped = err; err != nil {
			break
		}
		if f.redact {
			redactor.Redact(moment)
		}
		stopped = r.Add(moment)
	}
	if r.Len() == 0 {
		return stopped
	}
	var content bytes.Buffer
	err := r.Write(&content)
	if err == nil && f.output == "-" {
		_, err = content.WriteTo(cmd.OutOrStdout())
	} else if err == nil {
		err = os.WriteFile(f.output, content.Bytes(), 0o600)
	}
	if err == nil {
		moments := "moments"
		if r.Len() == 1 {
			moments = "moment"
		}
		say(cmd, fmt.Sprintf("wrote %d %s to %s", r.Len(), moments, f.output))
		if taker.Points == 0 {
			say(cmd, noRDMA)
		}
	}
	return cmp.Or(err, stopped)
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
