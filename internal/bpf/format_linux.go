package bpf

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// format is what a tracepoint's format file says.
type format struct {
	id     uint64
	fields map[string]field
}

type field struct{ offset, size int16 }

// parseFormat reads what f_show in kernel/trace/trace_events.c prints. It keeps only the fields that are plain numbers.
func parseFormat(content []byte) (format, error) {
	idLine := regexp.MustCompile(`(?m)^\s*ID:\s*(\d{1,9})\s*$`)
	fieldLine := regexp.MustCompile(`field:[^;\n]*?(\w+);\s*offset:(\d{1,4});\s*size:([1248]);`)
	match := idLine.FindSubmatch(content)
	if match == nil {
		return format{}, fmt.Errorf("%w tracepoint format: no ID", fault.ErrMalformed)
	}
	number := func(digits []byte) int {
		value, _ := strconv.Atoi(string(digits)) // The patterns let only short numbers through.
		return value
	}
	f := format{id: uint64(number(match[1])), fields: map[string]field{}}
	for _, match := range fieldLine.FindAllSubmatch(content, -1) {
		f.fields[string(match[1])] = field{offset: int16(number(match[2])), size: int16(number(match[3]))}
	}
	return f, nil
}
