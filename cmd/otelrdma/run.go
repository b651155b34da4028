package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/otelrdma/otelrdma/internal/agent"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

const (
	logFormatFlag = "log-format"
	webConfigFlag = "web-config-file"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Export over OTLP, or serve Prometheus, until stopped",
		Long: "Export until stopped. OTLP is set up by the standard variables: OTEL_EXPORTER_OTLP_ENDPOINT,\n" +
			"_PROTOCOL, _HEADERS, _CERTIFICATE, OTEL_METRIC_EXPORT_INTERVAL, OTEL_RESOURCE_ATTRIBUTES and so on.",
		Example: "  OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 otelrdma run\n  otelrdma run --listen :9464",
	}
	a := new(agent.Agent)
	cmd.Flags().BoolVar(&a.Once, "once", false, "collect, export and exit")
	logFormat := addFormatFlag(cmd, logFormatFlag, "write the log as ", "text")
	o := addAgentOptions(cmd, a)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a.Log = agent.NewLogger(cmd.ErrOrStderr(), logFormat.isJSON())
		if err := a.Check(); err != nil {
			return refuseSetting(cmd, err)
		}
		if err := o.resolve(cmd); err != nil {
			return refuseSetting(cmd, err)
		}
		if o.demo {
			a.Log.Info("demo, " + demo.Provenance)
			// The demo's points must not pass for this host's.
			a.Node = cmp.Or(a.Node, "demo")
		}
		if !a.Once {
			surviveHangups(cmd.Context(), a.Log)
			keepHeapSmall()
		}
		err := a.Run(cmd.Context())
		logFinalError(cmd)
		return failed(err)
	}
	return cmd
}

// addAgentOptions adds the flags of a lasting run, which doctor takes too.
func addAgentOptions(cmd *cobra.Command, a *agent.Agent) *options {
	flags := cmd.Flags()
	flags.StringVar(&a.Listen, "listen", agent.DefaultListen(), "serve /metrics and /healthz on this `address`; OTLP too only if an endpoint is set")
	flags.StringVar(&a.WebConfigFile, webConfigFlag, "", "give --listen TLS and authentication from this `file`, as node_exporter's --web.config.file does")
	flags.SetNormalizeFunc(acceptNodeExporterSpelling)
	flags.BoolVar(&a.WithoutScopeLabels, "without-scope-labels", false, "leave the otel_scope_* labels out of what --listen serves")
	flags.StringVar(&a.Node, "node-name", "", "the `name` for service.instance.id and host.name (default: the host's)")
	o := addOptions(cmd)
	a.Config = &o.Config
	flags.BoolVar(&o.CountFromZero, "count-from-zero", collect.DeltaPreferred(), "start counters at 0, not at the kernel's value (default under delta)")
	return o
}

func acceptNodeExporterSpelling(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "web.config.file" {
		return webConfigFlag
	}
	return pflag.NormalizedName(name)
}

// keepHeapSmall lets the heap grow by half between two runs of the garbage collector, where Go's default is to let it
// double, and to 4 MB at least. The agent's heap is only about half of that. docs/performance.md has the cost.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// surviveHangups keeps SIGHUP from ending the process. Tools that rotate logs or certificates send it to ask for a reload.
func surviveHangups(ctx context.Context, log *slog.Logger) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-hangups:
				log.Info("SIGHUP changes nothing: certificates and --web-config-file are read whenever they are used, and other settings need a restart")
			case <-ctx.Done():
				return
			}
		}
	}()
}

// logsJSON reports whether cmd has been told to write its log as JSON.
func logsJSON(cmd *cobra.Command) bool {
	flag := cmd.Flags().Lookup(logFormatFlag)
	return flag != nil && flag.Value.String() == formatJSON
}

// logWarning writes a warning into the log if cmd keeps one, and as a plain line if not.
func logWarning(cmd *cobra.Command, message string) {
	if cmd.Flags().Lookup(logFormatFlag) == nil {
		say(cmd, message)
		return
	}
	agent.NewLogger(cmd.ErrOrStderr(), logsJSON(cmd)).Warn(message)
}

// logFinalError makes a log record of the line with which the program reports the error that ends it.
func logFinalError(cmd *cobra.Command) {
	handler := agent.NewLogger(cmd.ErrOrStderr(), logsJSON(cmd)).Handler()
	cmd.Root().SetErr(slog.NewLogLogger(handler, slog.LevelError).Writer())
}

// refuseSetting returns its error, if there is one, and has it reported as JSON if the log is in that format.
// Otherwise it is a plain line, as for every other command.
func refuseSetting(cmd *cobra.Command, err error) error {
	if err != nil && logsJSON(cmd) {
		logFinalError(cmd)
	}
	return err
}
