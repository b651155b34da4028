package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/agent"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

// jsonReport is the output of "doctor --format json". Its keys are public.
type jsonReport struct {
	Healthy  bool             `json:"healthy"`
	Findings []doctor.Finding `json:"findings"`
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is read, why the rest is not, and how to fix it",
		Long: "Say what is read, why the rest is not, and how to fix it. Give it the agent's user, flags and variables.\n" +
			"If an OTLP endpoint is set, it is sent one export without points. ('otelrdma check' says whether the host is fit for a job.)\n\n" +
			"Exit status: 0 all is well; 1 there is a problem, such as a read that was cut off by --read-timeout,\n" +
			"or no RDMA at all; 2 a flag is wrong.",
	}
	format := addFormat(cmd, "text")
	var run agent.Agent
	o := addAgentOptions(cmd, &run)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		protection, err := run.CheckServer()
		if err != nil {
			return err
		}
		if err := o.resolve(cmd); err != nil {
			return err
		}
		o.OneShot = true
		o.Explain = true
		o.OnError = nil // The findings repeat every error.
		o.CountFromZero = false
		engine, err := o.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		if o.demo {
			say(cmd, "demo, "+demo.Provenance)
		}
		findings := append(doctor.Examine(cmd.Context(), engine), examineEndpoint(cmd, &run))
		if run.WebConfigFile != "" {
			findings = append(findings, describeProtection(run.Listen, protection))
		}
		if cmd.Context().Err() != nil {
			return failed(errInterrupted)
		}
		healthy := !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Problem })
		if format.isJSON() {
			err = writeJSONLine(cmd.OutOrStdout(), jsonReport{Healthy: healthy, Findings: findings})
		} else {
			writeFindings(cmd.OutOrStdout(), findings)
		}
		if err == nil && !healthy {
			return exitStatus(exitFailure)
		}
		return failed(err)
	}
	return cmd
}

func examineEndpoint(cmd *cobra.Command, run *agent.Agent) doctor.Finding {
	finding := doctor.Finding{Verdict: doctor.Problem, Family: "otlp"}
	if err := agent.CheckEnvironment(); err != nil {
		finding.Message = err.Error()
		finding.Remedy = "correct the variable; the agent does not start with it"
	} else if run.OnlyServes() {
		finding.Verdict = doctor.Note
		finding.Message = "not used: the agent would serve Prometheus on " + run.Listen
	} else if variable := agent.SwitchedOffBy(); variable != "" {
		finding.Verdict = doctor.Note
		finding.Message = "the agent sends nothing, so no endpoint was tried"
		finding.Remedy = "unset " + variable
	} else if agent.Endpoint() == "" {
		finding.Verdict = doctor.Note
		finding.Message = "no endpoint is set, so none was tried"
		finding.Remedy = "set OTEL_EXPORTER_OTLP_ENDPOINT"
	} else if err := agent.Probe(cmd.Context(), func(warning string) { say(cmd, warning) }); err != nil {
		finding.Message = agent.Endpoint() + " does not take an export: " + err.Error()
		finding.Remedy = "check the address, the scheme (http:// is without TLS), OTEL_EXPORTER_OTLP_PROTOCOL, the certificates and the headers"
	} else {
		finding.Verdict = doctor.OK
		finding.Message = agent.Endpoint() + " takes exports"
	}
	finding.Message = agent.Scrub(finding.Message)
	return finding
}

// describeProtection says whom the agent would serve.
func describeProtection(address string, protection agent.Protection) doctor.Finding {
	if weakness := protection.Weakness(); weakness != "" {
		return doctor.Finding{Verdict: doctor.Note, Family: "listen", Message: weakness, Remedy: "give it a tls_server_config with a cert_file and a key_file"}
	}
	var proofs []string
	if protection.ClientCertificate {
		proofs = append(proofs, "a trusted certificate")
	}
	if protection.Password {
		proofs = append(proofs, "a password")
	}
	clients := "any client"
	if len(proofs) > 0 {
		clients = "clients with " + strings.Join(proofs, " and ")
	}
	return doctor.Finding{Verdict: doctor.OK, Family: "listen", Message: "the agent would serve https on " + address + " to " + clients}
}

func writeFindings(out io.Writer, findings []doctor.Finding) {
	for _, f := range findings {
		fmt.Fprintf(out, "%-8s %s: %s\n", f.Verdict, text.Printable(strings.TrimSpace(f.Family+" "+f.Device)), text.Printable(f.Message))
		if f.Remedy != "" {
			fmt.Fprintf(out, "%8s -> %s\n", "", text.Printable(f.Remedy))
		}
	}
}
