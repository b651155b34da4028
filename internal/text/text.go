// Package text reads the kernel's text, also after a person has copied it through an editor.
package text

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isPadding reports whether r may surround a value without being a part of it. Besides white space, that is NUL, which
// fills up a file that was copied at the size that sysfs states, and the byte order mark that some editors add.
func isPadding(r rune) bool {
	const byteOrderMark = '\ufeff'
	return r == 0 || r == byteOrderMark || unicode.IsSpace(r)
}

// Trim drops the padding at both ends: white space, NULs and byte order marks.
func Trim(content []byte) []byte { return bytes.TrimFunc(content, isPadding) }

// TrimString is Trim for a string.
func TrimString(s string) string { return strings.TrimFunc(s, isPadding) }

// Words splits a line wherever it has padding.
func Words(line string) []string { return strings.FieldsFunc(line, isPadding) }

// FirstWord returns the first of a line's words, or "" if it has none.
func FirstWord(line string) string {
	for word := range strings.FieldsFuncSeq(line, isPadding) {
		return word
	}
	return ""
}

// Lines yields the lines that are not blank, trimmed. A line may end in a line feed, a carriage return or both.
func Lines(content []byte) iter.Seq[string] {
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	return func(yield func(string) bool) {
		for line := range strings.FieldsFuncSeq(string(content), isLineEnd) {
			line = TrimString(line)
			if line != "" && !yield(line) {
				return
			}
		}
	}
}

// CString cuts a fixed-size field at its first NUL.
func CString(field []byte) []byte {
	before, _, _ := bytes.Cut(field, []byte{0})
	return before
}

// Valid spells out the bytes that are not UTF-8, which OTLP refuses. Names that differ only in such bytes stay different.
// Valid text is left as it is, so a name with the four characters \xff looks like one with that byte.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return escape(s, func(rune) bool { return true })
}

// Printable is like Valid, and also spells out whatever could control a terminal.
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

// SplitExport splits the device of an NFS mount, which is "server:/path" or "[address]:/path". See nfs(5).
func SplitExport(device string) (server, export string) {
	if address, export, ok := strings.Cut(device, "]:"); ok {
		return address + "]", export
	}
	server, export, _ = strings.Cut(device, ":")
	return server, export
}
