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
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	// Each processor costs memory and wake-ups, and hosts with RDMA have hundreds. Reads that wait for the firmware still overlap.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	avoidHugePages()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// failure is an error of the work, as opposed to one of its flags. Without a message it is an exit code alone.
type failure struct{ error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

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
		PersistentPreRunE:  flagsFromEnvironment,
	}
	root.AddCommand(runCommand(), showCommand(), topCommand(), doctorCommand(), recordCommand(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "otelrdma %s %s %s/%s\n", version.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
	root.SetArgs(arguments)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	work, isFailure := errors.AsType[failure](err)
	if !isFailure || work.error != nil {
		say(root, err.Error())
	}
	if isFailure {
		return exitFailure
	}
	return exitUsage
}

// say writes one line to standard error, with no secret and nothing that could control a terminal.
func say(cmd *cobra.Command, message string) {
	message = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSpace(message), "otelrdma: "), "\n", "; ")
	fmt.Fprintln(cmd.ErrOrStderr(), "otelrdma: "+text.Printable(agent.Scrub(message)))
}
