// Package text reads the kernel's text, also after a person has copied it through an editor.
package text

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// Trim drops a byte order mark and surrounding white space.
func Trim(content []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(content, []byte(byteOrderMark)))
}

// Lines yields the trimmed lines that are not blank.
func Lines(content []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.FieldsFuncSeq(string(Trim(content)), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line != "" && !yield(line) {
				return
			}
		}
	}
}

// Uint parses a decimal number.
func Uint(word string) (uint64, bool) {
	value, err := strconv.ParseUint(word, 10, 64)
	return value, err == nil
}

// Uint32 parses a 32-bit counter, which the kernel may have printed as signed.
func Uint32(word string) (uint32, bool) {
	value, err := strconv.ParseInt(word, 10, 64)
	return uint32(value), err == nil && value >= math.MinInt32 && value <= math.MaxUint32
}

// MaxCPUs is twice what Linux can be built for.
const MaxCPUs = 16384

// CPUs expands a list such as "0-3,8".
func CPUs(list string) ([]int, bool) {
	var cpus []int
	for span := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstOK := Uint(from)
		last, lastOK := Uint(to)
		if !firstOK || !lastOK || first > last || last >= MaxCPUs || len(cpus) > 0 && int(first) <= cpus[len(cpus)-1] {
			return nil, false
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpus, true
}

// CString cuts a fixed-size field at its first NUL.
func CString(field []byte) []byte {
	before, _, _ := bytes.Cut(field, []byte{0})
	return before
}

// Valid spells out the bytes that are not UTF-8, which OTLP refuses. Different names stay different.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return escape(s, func(rune) bool { return true })
}

// Printable also spells out whatever could control a terminal.
func Printable(s string) string { return escape(s, unicode.IsPrint) }

func escape(s string, keep func(rune) bool) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if keep(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			for _, b := range []byte(s[:size]) {
				fmt.Fprintf(&out, `\x%02x`, b)
			}
		}
		s = s[size:]
	}
	return out.String()
}

// SplitExport parts an NFS device, "server:/path" or "[address]:/path".
func SplitExport(device string) (server, export string) {
	if address, export, ok := strings.Cut(device, "]:"); ok {
		return address + "]", export
	}
	server, export, _ = strings.Cut(device, ":")
	return server, export
}
