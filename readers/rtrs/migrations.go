package rtrs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

var errNoCPUs = errors.New("cannot read /sys/devices/system/cpu/possible, which says which CPU each column is for")

// fullPage is the smallest size of a file that the kernel has cut short.
const fullPage = 4095

// parseColumns parses a line that has a number for each of the CPUs, as rtrs_clt_stats_migration_from_cnt_to_str in
// rtrs-clt-stats.c prints it. The line must not have been trimmed, because its end shows whether it was cut short.
func parseColumns(subject, line string, fileSize int, cpus []int) (map[int]uint32, error) {
	words := text.Words(line)
	var err error
	if len(words) > len(cpus) {
		return nil, fault.Malformed(subject, fmt.Sprintf("%d columns", len(cpus)), line)
	}
	// NULs at the end say nothing, since they may have been added to a file that was cut short.
	unfilled := strings.TrimRight(line, "\x00")
	endsInNumber := len(words) > 0 && strings.HasSuffix(unfilled, words[len(words)-1])
	mayBeCut := len(words) < len(cpus) || fileSize >= fullPage
	if endsInNumber && mayBeCut {
		// The last number may have lost digits.
		words = words[:len(words)-1]
	}
	if len(words) < len(cpus) {
		err = &fault.Error{Kind: fault.ErrMalformed, Subject: subject, Cause: fmt.Errorf("cut short after %d of %d CPUs", len(words), len(cpus))}
	}
	counts := make(map[int]uint32, len(words))
	for i, word := range words {
		if count, ok := text.Uint32(word); ok {
			counts[cpus[i]] = count
		} else {
			err = fault.Malformed(subject, "a count", word)
		}
	}
	return counts, err
}

// parseJointMigrations parses the one file of Linux 5.15 and earlier: a header that names the CPUs, then "from:" and "to  :".
func parseJointMigrations(subject string, content []byte) (Migrations, error) {
	var m Migrations
	var errs fault.List
	var cpus []int
	for line := range strings.Lines(string(content)) {
		label, columns, isRow := strings.Cut(line, ":")
		label = text.TrimString(label)
		var err error
		switch {
		case isRow && label == "from":
			m.From, err = parseColumns(subject, columns, len(content), cpus)
		case isRow && label == "to":
			m.To, err = parseColumns(subject, columns, len(content), cpus)
		case cpus == nil:
			for _, word := range text.Words(label) {
				cpu, ok := text.Uint(strings.TrimPrefix(word, "CPU"))
				if !ok || cpu >= text.MaxCPUs {
					return Migrations{}, fault.Malformed(subject, "a header of CPUs", line)
				}
				cpus = append(cpus, int(cpu))
			}
		}
		errs.Add(err)
	}
	if len(errs) == 0 && (m.From == nil || m.To == nil) {
		errs.Add(fault.Malformed(subject, "a line for each direction", string(content)))
	}
	return m, errs.Err()
}
