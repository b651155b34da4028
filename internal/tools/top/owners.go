package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// ownerLines returns a line with the programs that hold the most queue pairs on the ports, if owners are read.
func ownerLines(table *rates.Table) []Line {
	const maxPrograms = 3
	counts := map[string]int64{}
	var programs []string
	for _, s := range table.Named(semconv.OwnerResourceCount).Where(semconv.ResourceTypeKey, "qp") {
		program := cmp.Or(s.Attribute(semconv.ProcessNameKey), "?")
		if _, seen := counts[program]; !seen {
			programs = append(programs, program)
		}
		counts[program] += s.Int
	}
	if len(programs) == 0 {
		return nil
	}

	slices.SortStableFunc(programs, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	var entries []string
	for _, program := range programs[:min(len(programs), maxPrograms)] {
		entries = append(entries, fmt.Sprintf("%s %d", program, counts[program]))
	}
	return []Line{family.SummaryLine("QPs", false, "%s", strings.Join(entries, ", "))}
}
