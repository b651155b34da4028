package rtrs

import (
	"fmt"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor describes the family.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilyRTRS},
		Sources: sources,
		Checks:  checks,
		Top: family.Top{
			Lines:  topLines,
			Errors: family.ErrorsOf("rdma.rtrs.", "failovers", "reconnects"),
			CPUColumns: []family.CPUColumn{
				{Title: "RTRS OUT", Metric: semconv.RTRSCPUMigrations, Key: semconv.MigrationDirectionKey, Value: "from"},
				{Title: "RTRS IN", Metric: semconv.RTRSCPUMigrations, Key: semconv.MigrationDirectionKey, Value: "to"},
			},
		},
	}
}

// topLines returns a line for each session.
func topLines(table *rates.Table) []family.Line {
	sessionKeys := []attribute.Key{semconv.RTRSRoleKey, semconv.RTRSSessionKey}
	var lines []family.Line
	for _, session := range table.Named(semconv.RTRSIO).Distinct(sessionKeys...) {
		io := table.Named(semconv.RTRSIO).Like(session, sessionKeys...)
		up := table.Named(semconv.RTRSPathUp).Like(session, sessionKeys...)

		// Only a client knows the state of its paths.
		paths := fmt.Sprintf("%d paths", len(io.Distinct(semconv.RTRSPathKey)))
		if len(up) > 0 {
			paths = fmt.Sprintf("%s of %d paths up", up.Total().Short(), len(up))
		}
		someAreDown := up.Total().Value < float64(len(up))
		lines = append(lines, family.SummaryLine("RTRS", someAreDown, "%s %.20s  %s  read %s  write %s",
			session.Attribute(semconv.RTRSRoleKey), session.Attribute(semconv.RTRSSessionKey), paths,
			io.Where(semconv.OperationKey, "read").Rate().In("B/s"), io.Where(semconv.OperationKey, "write").Rate().In("B/s")))
	}
	return lines
}
