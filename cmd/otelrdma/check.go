package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
	"github.com/otelrdma/otelrdma/internal/tools/nodecheck"
)

const (
	checkName    = "check"
	formatNagios = "nagios"
	formatNPD    = "npd"

	// exitUnknown is the status of a check that could not tell, in every format.
	exitUnknown = 3

	// minCheckTimeout keeps a device that is merely being asked from passing for one that does not answer.
	minCheckTimeout = 100 * time.Millisecond
)

type checkFlags struct {
	watch, timeout time.Duration
	stateFile      string
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   checkName,
		Short: "Say whether this host is fit for a job, and where the fault is",
		Long: "Say whether this host is fit for a job, and where the fault is. ('otelrdma doctor' says whether it can be read.)\n" +
			"Without --expected-*, each port is compared with the others of its kind. Errors count only by how they rise:\n" +
			"during --watch, or since the run that left --state.\n\n" +
			"Exit status: 0 ok or a warning; 1 failed; 3 unknown; 2 a flag is wrong.\n" +
			"With --format nagios: 0 ok; 1 a warning; 2 failed; 3 unknown, or a flag is wrong.",
		Example: "  otelrdma check --expected-ports 8 --expected-speed 400G --watch 5s\n  otelrdma check --state /run/rdma.json   # before a job, and again after it",
	}
	var f checkFlags
	cmd.Flags().DurationVar(&f.watch, "watch", 0, "read again after this long, and judge the errors in between")
	cmd.Flags().StringVar(&f.stateFile, "state", "", "judge the errors since the run that wrote this `file`, and write it anew")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 4*time.Second, "end within this time beyond --watch, whatever hangs")
	format := addFormat(cmd, "text", formatNagios, formatNPD)
	o := addOptions(cmd)
	// The command takes these like every other, so that one set of flags serves all. They choose what is exported.
	hideFlags(cmd, "metrics", "essential-metrics", "per-cpu", "ebpf", "rds-peers", "neighbors",
		"slow-interval", "peaks", "read-timeout", "max-open-files", "max-series")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.watch < 0 || f.timeout < minCheckTimeout {
			return fmt.Errorf("--timeout must be at least %v, and --watch not negative", minCheckTimeout)
		}
		report, err := f.runInTime(cmd, o)
		if err != nil {
			return err
		}
		if err := writeReport(cmd.OutOrStdout(), report, format.chosen); err != nil {
			return failed(err)
		}
		return exitStatus(checkStatus(report.Status, format.chosen))
	}
	return cmd
}

// runInTime also gives up on what the engine's deadline does not cover, such as a state file on a server that hangs.
// The reads end early enough to report on them, and the report early enough for this process to be left behind.
func (f *checkFlags) runInTime(cmd *cobra.Command, o *options) (nodecheck.Report, error) {
	reserve := min(f.timeout/4, 600*time.Millisecond)
	type result struct {
		report nodecheck.Report
		err    error
	}
	done := make(chan result, 1)
	go func() {
		report, err := f.run(cmd, o, f.timeout-reserve)
		done <- result{report, err}
	}()
	select {
	case r := <-done:
		if errors.Is(r.err, context.Canceled) {
			return r.report, failed(errInterrupted)
		}
		return r.report, r.err
	case <-time.After(f.watch + f.timeout - reserve/2):
		return unknownReport(fmt.Sprintf("the check did not end within %v", f.timeout),
			"see whether the file system of --root or --state answers, and whether the host is overloaded"), nil
	}
}

func (f *checkFlags) run(cmd *cobra.Command, o *options, readTime time.Duration) (nodecheck.Report, error) {
	if err := errors.Join(nodecheck.CheckStatePath(f.stateFile), o.resolve(cmd)); err != nil {
		return nodecheck.Report{}, err
	}
	if o.demo {
		say(cmd, "demo, "+demo.Provenance)
	}
	o.ReadTimeout = readTime
	return nodecheck.Run(cmd.Context(), nodecheck.Settings{Config: o.Config, Watch: f.watch, StateFile: f.stateFile})
}

func unknownReport(message, remedy string) nodecheck.Report {
	return nodecheck.NewReport(check.Finding{Check: check.Readable.Name, Status: check.Unknown, Message: message, Remedy: remedy})
}

func writeReport(out io.Writer, report nodecheck.Report, format string) (err error) {
	switch format {
	case formatJSON:
		err = writeJSONLine(out, report)
	case formatNagios:
		_, err = io.WriteString(out, report.Nagios())
	case formatNPD:
		_, err = io.WriteString(out, report.NPD())
	default:
		_, err = io.WriteString(out, report.Text())
	}
	return err
}

func checkStatus(status check.Status, format string) int {
	if format == formatNagios {
		return map[check.Status]int{check.OK: 0, check.Warning: 1, check.Failed: 2, check.Unknown: exitUnknown}[status]
	}
	return map[check.Status]int{check.Failed: exitFailure, check.Unknown: exitUnknown}[status]
}

// checkErrorStatus returns the exit status of a check that has no report. That must never be the one for a failed host,
// on which the caller drains it. Nagios and node-problem-detector read only standard output, so they get the error there.
func checkErrorStatus(cmd *cobra.Command, arguments []string, err error) int {
	format := requestedFormat(cmd, arguments)
	if format == formatNagios || format == formatNPD {
		_ = writeReport(cmd.OutOrStdout(), unknownReport(err.Error(), "see 'otelrdma check --help'"), format) // The error has been said already.
	}
	if _, isFailure := errors.AsType[failure](err); isFailure || format == formatNagios {
		return exitUnknown
	}
	return exitUsage
}

// requestedFormat finds --format although a flag before it may be wrong, at which the command's own parsing has stopped.
func requestedFormat(cmd *cobra.Command, arguments []string) string {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.String("format", "", "")
	_ = flags.Parse(arguments) // What it has found until then will do.
	return strings.ToLower(strings.TrimSpace(cmp.Or(*format, os.Getenv(variableOf(cmd.Flags().Lookup("format"))))))
}
