package rtrs

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

var errNoCPUs = errors.New("cannot read /sys/devices/system/cpu/possible, which says whose each column is")

// fullPage is the least that a file holds when the kernel has cut it.
const fullPage = 4095

// parseColumns gives the k-th number of a line to the k-th CPU. The line ends with its newline, if it has one.
func parseColumns(subject, line string, fileSize int, cpus []int) (map[int]uint32, error) {
	words := strings.Fields(string(text.Trim([]byte(line))))
	var err error
	if len(words) > len(cpus) {
		return nil, fault.Malformed(subject, fmt.Sprintf("%d columns", len(cpus)), line)
	}
	if endsInNumber := strings.TrimRightFunc(line, unicode.IsSpace) == line; endsInNumber && len(words) > 0 && (len(words) < len(cpus) || fileSize >= fullPage) {
		words = words[:len(words)-1] // it may have lost digits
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

// parseJointMigrations reads the older file: a header that names the CPUs, then "from:" and "to  :".
func parseJointMigrations(subject string, content []byte) (Migrations, error) {
	var m Migrations
	var errs fault.List
	var cpus []int
	for line := range strings.Lines(string(content)) {
		label, columns, isRow := strings.Cut(line, ":")
		label = string(text.Trim([]byte(label)))
		var err error
		switch {
		case isRow && label == "from":
			m.From, err = parseColumns(subject, columns, len(content), cpus)
		case isRow && label == "to":
			m.To, err = parseColumns(subject, columns, len(content), cpus)
		case cpus == nil:
			for word := range strings.FieldsSeq(label) {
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
