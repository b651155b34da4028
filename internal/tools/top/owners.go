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

// program has the queue pairs of all processes with one name.
type program struct {
	name           string
	total, inError int64
}

func (p *program) String() string {
	if p.inError > 0 {
		return fmt.Sprintf("%s %d (%d in error)", p.name, p.total, p.inError)
	}
	return fmt.Sprintf("%s %d", p.name, p.total)
}

// ownerLines returns a line with the programs that hold the most queue pairs on the ports, if owners are read.
// Those with queue pairs in error come first, and make the line an alarm.
func ownerLines(table *rates.Table) []Line {
	const maxPrograms = 3
	programs := programsOf(table)
	if len(programs) == 0 {
		return nil
	}

	slices.SortStableFunc(programs, func(a, b *program) int {
		return cmp.Or(cmp.Compare(b.inError, a.inError), cmp.Compare(b.total, a.total))
	})
	var entries []string
	for _, p := range programs[:min(len(programs), maxPrograms)] {
		entries = append(entries, p.String())
	}
	return []Line{family.SummaryLine("QPs", programs[0].inError > 0, "%s", strings.Join(entries, ", "))}
}

// programsOf returns the programs in the order in which the table first has them.
func programsOf(table *rates.Table) []*program {
	var programs []*program
	byName := map[string]*program{}
	for _, s := range table.Named(semconv.OwnerResourceCount).Where(semconv.ResourceTypeKey, "qp") {
		name := cmp.Or(s.Attribute(semconv.ProcessNameKey), "?")
		if byName[name] == nil {
			byName[name] = &program{name: name}
			programs = append(programs, byName[name])
		}
		byName[name].total += s.Int
	}
	for _, s := range table.Named(semconv.OwnerQueuePairs).Where(semconv.QPStateKey, "err") {
		if p := byName[cmp.Or(s.Attribute(semconv.ProcessNameKey), "?")]; p != nil {
			p.inError += s.Int
		}
	}
	return programs
}
