package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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
			"The file is the way to report a bug from hardware that others lack; --redact makes it fit to publish.\n\n" +
			"Exit status: 0 the file was written; 1 a read was cut off by --read-timeout (the file is written all the same),\n" +
			"or the file could not be written; 2 a flag is wrong.",
	}
	var f recordFlags
	cmd.Flags().StringVarP(&f.output, "output", "o", "host.otelrdma", "the `file` to write, or - for standard output")
	cmd.Flags().IntVarP(&f.count, "count", "n", 3, "moments to record")
	cmd.Flags().DurationVar(&f.interval, "interval", time.Second, "time between moments")
	cmd.Flags().BoolVar(&f.redact, "redact", false, "replace GUIDs, addresses and names")
	o := addOptions(cmd)
	// Each moment is a single read of everything.
	hideFlags(cmd, "slow-interval", "peaks")
	cmd.Args = cobra.MatchAll(cobra.MaximumNArgs(1), argumentAsOutput)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A file that the user has not named is not replaced, since it may be the only record of a fault.
		if _, err := os.Lstat(f.output); err == nil && !cmd.Flags().Changed("output") {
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

// argumentAsOutput makes the argument the value of --output. It runs before flags are filled in from variables, so the
// argument overrides OTELRDMA_OUTPUT.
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
	if err := f.checkWritable(); err != nil {
		return err
	}
	// The moments that were taken before an error are still worth having.
	r, takeErr := f.takeMoments(cmd.Context(), taker)
	if r.Len() == 0 {
		return takeErr
	}
	if err := f.write(r, cmd.OutOrStdout()); err != nil {
		return err
	}
	moments := "moments"
	if r.Len() == 1 {
		moments = "moment"
	}
	say(cmd, fmt.Sprintf("wrote %d %s to %s", r.Len(), moments, f.output))
	switch {
	case takeErr != nil:
		return takeErr
	case taker.CutOff:
		return errIncomplete
	case taker.Points == 0:
		say(cmd, noRDMA)
	}
	return nil
}

// checkWritable lets a wrong path fail now, and not after the last moment. It leaves the file as it is, or as missing.
func (f *recordFlags) checkWritable() error {
	if f.output == "-" {
		return nil
	}
	// To open and close a named pipe would end its reader's input.
	if info, err := os.Stat(f.output); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return nil
	}
	_, err := os.Lstat(f.output)
	isNew := errors.Is(err, os.ErrNotExist)
	file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if isNew {
		return errors.Join(file.Close(), os.Remove(f.output))
	}
	return file.Close()
}

// takeMoments stops early when ctx ends, but it always finishes the moment that it has begun.
func (f *recordFlags) takeMoments(ctx context.Context, taker *record.Taker) (*recording.Recording, error) {
	r := new(recording.Recording)
	redactor := recording.NewRedactor()
	for {
		moment, err := taker.Take(context.WithoutCancel(ctx))
		if err != nil {
			return r, err
		}
		if f.redact {
			redactor.Redact(moment)
		}
		if err := r.Add(moment); err != nil {
			return r, err
		}
		if r.Len() == f.count || !sleep(ctx, f.interval) {
			return r, nil
		}
	}
}

// write encodes the whole recording first, so that a failure to do so leaves an existing file as it was.
func (f *recordFlags) write(r *recording.Recording, stdout io.Writer) error {
	var content bytes.Buffer
	if err := r.Write(&content); err != nil {
		return err
	}
	if f.output == "-" {
		_, err := content.WriteTo(stdout)
		return err
	}
	return os.WriteFile(f.output, content.Bytes(), 0o600)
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
