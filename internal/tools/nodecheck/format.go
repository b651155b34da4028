package nodecheck

import (
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Text returns the report for a person: two lines for each finding, and last one for the whole.
func (r Report) Text() string {
	var out strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "%-8s %s [%s]\n", f.Status, f.Line(), f.Check)
		if f.Status != check.OK {
			fmt.Fprintf(&out, "%8s -> %s\n", "", text.Printable(f.Remedy))
		}
	}
	verdict := map[check.Status]string{
		check.OK:      "fit for a job",
		check.Warning: "fit for a job, with warnings",
		check.Unknown: "not known to be fit for a job",
		check.Failed:  "not fit for a job",
	}[r.Status]
	if r.Ports > 0 {
		verdict += "; " + r.portCount()
	}
	// People tend to expect only the ports for the jobs. The ports for storage would then make up for one that is missing.
	if r.Surplus > 0 {
		verdict += fmt.Sprintf("; --expected-ports would be met with %d fewer", r.Surplus)
	}
	fmt.Fprintf(&out, "%s: %s\n", r.Status, verdict)
	return out.String()
}

func (r Report) portCount() string {
	return fmt.Sprintf("%d of %d ports active", r.ActivePorts, r.Ports)
}

// headline is the worst finding, or the count of ports if there is nothing wrong.
func (r Report) headline() string {
	if r.Status == check.OK {
		return r.portCount()
	}
	return r.Findings[0].Line()
}

// Nagios returns the output of a monitoring plugin: a line with the status, and then one for each finding.
func (r Report) Nagios() string {
	word := map[check.Status]string{check.OK: "OK", check.Warning: "WARNING", check.Unknown: "UNKNOWN", check.Failed: "CRITICAL"}[r.Status]
	lines := []string{"RDMA " + word + " - " + r.headline()}
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", f.Status, f.Line(), text.Printable(f.Remedy)))
	}
	// Whatever follows a vertical bar would be taken for performance data.
	return strings.ReplaceAll(strings.Join(lines, "\n"), "|", `\x7c`) + "\n"
}

// NPD returns one line for node-problem-detector, which keeps 80 bytes. The line's end is among them.
func (r Report) NPD() string {
	const maxLength = 80 - len("\n")
	line := r.headline()
	if len(line) > maxLength {
		// The cut may have left a part of a character.
		line = strings.ToValidUTF8(line[:maxLength-len("...")], "") + "..."
	}
	return line + "\n"
}
