package top

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Window is the part of a view that a terminal shows.
type Window struct {
	View View
	// offset is the number of lines that have been scrolled off the top of the screen.
	offset int
}

// viewKeys has the view that each key goes to. Pressed in that view, it goes back to the ports.
var viewKeys = map[Key]View{ShowPorts: Ports, ShowJobs: Jobs, ShowChecks: Checks, ShowCPUs: CPUs}

const keysHelp = "q quit  p ports  o jobs  f checks  c CPUs"

// pageLength is the number of lines between the heading and the line of help.
func pageLength(height int) int { return max(height-2, 1) }

// Press may scroll too far. The next frame corrects that.
func (w *Window) Press(key Key, height int) {
	switch key {
	case Up:
		w.offset--
	case Down:
		w.offset++
	case PageUp:
		w.offset -= pageLength(height)
	case PageDown:
		w.offset += pageLength(height)
	case NextView:
		*w = Window{View: Views[(slices.Index(Views, w.View)+1)%len(Views)]}
	case ShowPorts, ShowJobs, ShowChecks, ShowCPUs:
		if w.View == viewKeys[key] {
			*w = Window{View: Ports}
		} else {
			*w = Window{View: viewKeys[key]}
		}
	}
}

// Frame returns all rows of the terminal: the heading, as much of the view as fits, and a line of help.
func (w *Window) Frame(heading Line, m *Model, width, height int) []Line {
	body := Wrap(m.Screen(w.View, width), width)
	page := pageLength(height)
	w.offset = max(min(w.offset, len(body)-page), 0)
	frame := make([]Line, page+2)
	frame[0] = heading
	copy(frame[1:page+1], body[w.offset:])
	frame[page+1] = w.helpLine(body, page)
	return frame
}

// helpLine says first whether trouble has been scrolled out of sight, since a narrow screen cuts off the line's end.
func (w *Window) helpLine(body []Line, page int) Line {
	if len(body) <= page {
		return Line{Text: keysHelp}
	}
	end := w.offset + page
	help := fmt.Sprintf("↑↓ lines %d-%d of %d  %s", w.offset+1, end, len(body), keysHelp)
	var directions []string
	if slices.ContainsFunc(body[:w.offset], isTrouble) {
		directions = append(directions, "↑")
	}
	if slices.ContainsFunc(body[end:], isTrouble) {
		directions = append(directions, "↓")
	}
	if len(directions) == 0 {
		return Line{Text: help}
	}
	return family.Linef(Alarm, "! more %s  %s", strings.Join(directions, ""), help)
}

// isTrouble passes over a row that is only a warning and has no mark, such as that of a port without a cable.
func isTrouble(line Line) bool {
	return line.Style == Alarm || line.Style == Warning && (!line.IsRow || strings.Contains(line.Text, "!"))
}

// Wrap breaks the lines that are too long and are not rows of a table.
func Wrap(lines []Line, width int) []Line {
	var wrapped []Line
	for _, line := range lines {
		if line.IsRow {
			wrapped = append(wrapped, line)
			continue
		}
		for _, part := range wrapText(text.Printable(line.Text), width) {
			wrapped = append(wrapped, Line{Text: part, Style: line.Style})
		}
	}
	return wrapped
}

// wrapText indents the parts after the first by two more than the line itself, but by no more than a third of the width.
func wrapText(line string, width int) []string {
	ownIndent := len(line) - len(strings.TrimLeft(line, " "))
	indent := strings.Repeat(" ", min(ownIndent+2, width/3))
	var parts []string
	for utf8.RuneCountInString(line) > width {
		end := breakAt(line, width)
		parts = append(parts, strings.TrimRight(line[:end], " "))
		line = indent + strings.TrimLeft(line[end:], " ")
	}
	return append(parts, line)
}

// breakAt returns the byte at which to break a line that is too long. In a list of errors, which has a comma after
// each closing bracket, it keeps an entry together. Otherwise it breaks between words, or within one that fits on no line.
func breakAt(line string, width int) int {
	runes := []rune(line)
	// A space just beyond the width is a place to break too.
	start := string(runes[:width+1])
	if i := strings.LastIndex(start, "), "); i >= 0 {
		return i + len("),")
	}
	indent := len(start) - len(strings.TrimLeft(start, " "))
	if i := strings.LastIndex(start, " "); i > indent {
		return i
	}
	return len(string(runes[:width]))
}
