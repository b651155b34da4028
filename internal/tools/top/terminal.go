package top

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Key is something that the user pressed.
type Key int

// The keys.
const (
	Quit Key = iota
	SwitchView
	Up
	Down
	PageUp
	PageDown
)

var keys = map[string]Key{
	"q": Quit, "Q": Quit, "\x03": Quit, "\x04": Quit, "c": SwitchView, "\t": SwitchView,
	"k": Up, "\x1b[A": Up, "j": Down, "\x1b[B": Down, "\x1b[5~": PageUp, "\x1b[6~": PageDown, " ": PageDown,
}

var colours = map[Style]string{Heading: "\x1b[7m", Warning: "\x1b[33m", Alarm: "\x1b[1;31m"}

// Terminal is a screen that top has taken over.
type Terminal struct {
	Keys <-chan Key

	out     *os.File
	colour  bool
	restore func()
}

// OpenTerminal returns nil if out is a pipe or a file, or cannot move its cursor.
func OpenTerminal(out io.Writer) *Terminal {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	t := &Terminal{out: file, colour: os.Getenv("NO_COLOR") == "", restore: func() {}}
	if state, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		t.restore = func() { _ = term.Restore(int(os.Stdin.Fd()), state) }
		pressed := make(chan Key, 16)
		t.Keys = pressed
		go readKeys(os.Stdin, pressed)
	}
	fmt.Fprint(file, "\x1b[?1049h\x1b[?25l\x1b[?7l") // the other screen, no cursor, no wrapping
	return t
}

func readKeys(in io.Reader, pressed chan<- Key) {
	var buffer [64]byte
	for {
		n, err := in.Read(buffer[:])
		if err != nil {
			return
		}
		for rest := string(buffer[:n]); rest != ""; {
			length := 1
			for sequence, key := range keys {
				if strings.HasPrefix(rest, sequence) {
					pressed <- key
					length = len(sequence)
				}
			}
			rest = rest[length:]
		}
	}
}

// Close gives the screen back as it was.
func (t *Terminal) Close() {
	fmt.Fprint(t.out, "\x1b[?7h\x1b[?25h\x1b[?1049l")
	t.restore()
}

// Size returns columns and rows.
func (t *Terminal) Size() (width, height int) {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width < 1 || height < 1 {
		return 80, 24
	}
	return width, height
}

// Draw replaces the screen with as much of lines as fits.
func (t *Terminal) Draw(lines []Line) {
	width, height := t.Size()
	var screen strings.Builder
	for row := range height {
		fmt.Fprintf(&screen, "\x1b[%d;1H\x1b[2K", row+1)
		if row >= len(lines) {
			continue
		}
		runes := []rune(lines[row].Text)
		if len(runes) > width {
			runes = append(runes[:width-1], '…')
		}
		if colour := colours[lines[row].Style]; t.colour && colour != "" {
			screen.WriteString(colour + string(runes) + "\x1b[0m")
		} else {
			screen.WriteString(string(runes))
		}
	}
	fmt.Fprint(t.out, screen.String())
}
