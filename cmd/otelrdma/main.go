// Command otelrdma exports a host's RDMA counters, and has the tools to look at them.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/agent"
	"github.com/otelrdma/otelrdma/internal/child"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/version"
)

// The exit statuses that all commands share.
const (
	exitFailure = 1 // The work failed.
	exitUsage   = 2 // A flag or a variable is wrong.
)

func main() {
	// Each processor costs memory and wake-ups, and hosts with RDMA have hundreds. Reads that wait for the firmware still overlap.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	avoidHugePages()

	// The first signal asks the command to finish, and the second ends the process at once. A child does not count
	// signals, since one Ctrl-C reaches it twice: from the terminal and from its parent. It ends when its parent does.
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if !child.IsChild() {
		context.AfterFunc(ctx, restoreSignals)
	}
	os.Exit(child.Serve(func() int { return execute(ctx, os.Args[1:], os.Stdout, os.Stderr) }))
}

// failure is an error of a command's work. Any other error that a command returns is taken for a wrong setting.
type failure struct{ error }

// failed marks an error, if there is one, as a failure.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// exitStatus ends the program with this status and no message. It is for a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "otelrdma",
		Short: "OpenTelemetry metrics for everything Linux knows about RDMA",
		Long: "OpenTelemetry metrics for everything Linux knows about RDMA.\n\n" +
			"Every flag is also a variable: --per-cpu is OTELRDMA_PER_CPU=true.",
		Version:            version.Version,
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
		PersistentPreRunE:  prepare,
	}
	root.AddCommand(runCommand(), showCommand(), topCommand(), checkCommand(), doctorCommand(), recordCommand(), versionCommand())
	root.SetArgs(arguments)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	say(root, err.Error())
	if cmd.Name() == checkName {
		return checkErrorStatus(cmd, arguments, err)
	}
	if _, ok := errors.AsType[failure](err); ok {
		return exitFailure
	}
	return exitUsage
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "otelrdma %s %s %s/%s\n", version.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// say writes one line to standard error, with no secret and nothing that could control a terminal.
func say(cmd *cobra.Command, message string) {
	message = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(message), "otelrdma: "), "\n", "; ")
	fmt.Fprintln(cmd.ErrOrStderr(), "otelrdma: "+text.Printable(agent.Scrub(message)))
}
