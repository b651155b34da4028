package main

import (
	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/agent"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Export over OTLP, or serve Prometheus, until stopped",
		Long: "Export until stopped. OTLP is set up by the standard variables: OTEL_EXPORTER_OTLP_ENDPOINT,\n" +
			"_PROTOCOL, _HEADERS, _CERTIFICATE, OTEL_METRIC_EXPORT_INTERVAL, OTEL_RESOURCE_ATTRIBUTES and so on.",
		Example: "  OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 otelrdma run\n  otelrdma run --listen :9464",
	}
	a := &agent.Agent{Log: func(message string) { say(cmd, message) }}
	cmd.Flags().BoolVar(&a.Once, "once", false, "collect, export and exit")
	o := addAgentOptions(cmd, a)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := a.Check(); err != nil {
			return err
		}
		if err := o.resolve(cmd); err != nil {
			return err
		}
		if o.demo {
			say(cmd, "demo, "+demo.Provenance)
			if a.Node == "" {
				a.Node = "demo" // so that it does not pass for this host
			}
		}
		return failed(a.Run(cmd.Context()))
	}
	return cmd
}

// addAgentOptions adds the flags of a lasting run, which doctor takes too.
func addAgentOptions(cmd *cobra.Command, a *agent.Agent) *options {
	cmd.Flags().StringVar(&a.Listen, "listen", "", "serve /metrics and /healthz on this `address`; OTLP too only if an endpoint is set")
	cmd.Flags().StringVar(&a.Node, "node-name", "", "the `name` for service.instance.id and host.name (default: the host's)")
	o := addOptions(cmd)
	a.Config = &o.Config
	cmd.Flags().BoolVar(&o.CountFromZero, "count-from-zero", collect.DeltaPreferred(), "start counters at 0, not at the kernel's value (default under delta)")
	return o
}
