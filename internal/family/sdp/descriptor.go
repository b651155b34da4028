package sdp

import (
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor describes the family.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilySDP},
		Sources: sources,
		Top: family.Top{
			Lines:  topLines,
			Errors: family.ErrorsOf(semconv.SDPPrefix, "zcopy_tx_timeout", "zcopy_tx_error", "fmr_alloc_error"),
			CPUColumns: []family.CPUColumn{
				{Title: "SDP SEND", Metric: semconv.SDPPrefix + "sendmsg"},
				{Title: "SDP RECV", Metric: semconv.SDPPrefix + "recvmsg"},
			},
		},
	}
}

func topLines(table *rates.Table) []family.Line {
	counter := func(name string) rates.List { return table.Named(semconv.SDPPrefix + name) }
	// The essential preset has only the second of these.
	if len(counter("sendmsg")) == 0 && len(counter("tx_bytes")) == 0 {
		return nil
	}
	failures := counter("zcopy_tx_error").Rate()
	return []family.Line{family.SummaryLine("SDP", failures.Value > 0, "%s sockets  in %s  out %s  sends %s  zcopy errors %s",
		table.Named(semconv.SDPSocketCount).Total().Short(),
		counter("rx_bytes").Rate().In("B/s"), counter("tx_bytes").Rate().In("B/s"),
		counter("sendmsg").Rate().In("/s"), failures.In("/s"))}
}
