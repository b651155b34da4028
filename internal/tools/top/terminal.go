package top

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/otelrdma/otelrdma/internal/family"
)

// Key is something that the user pressed.
type Key int

// The keys.
const (
	Quit Key = iota
	NextView
	ShowPorts
	ShowJobs
	ShowChecks
	ShowCPUs
	Up
	Down
	PageUp
	PageDown
)

// keys has the bytes that a terminal in raw mode sends for each key. "\x03" is Ctrl-C, and "\x04" is Ctrl-D.
var keys = map[string]Key{
	"q": Quit, "Q": Quit, "\x03": Quit, "\x04": Quit,
	"\t": NextView, "p": ShowPorts, "o": ShowJobs, "f": ShowChecks, "c": ShowCPUs,
	"k": Up, "\x1b[A": Up, "j": Down, "\x1b[B": Down, "\x1b[5~": PageUp, "\x1b[6~": PageDown, " ": PageDown,
}

// colours has the escape sequence of each style: reversed, yellow, and bold red.
var colours = map[family.Style]string{Heading: "\x1b[7m", Warning: "\x1b[33m", Alarm: "\x1b[1;31m"}

// These switch to the alternate screen, hide the cursor and stop long lines from wrapping, and undo all that.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// Terminal is a screen that top has taken over.
type Terminal struct {
	Keys <-chan Key

	out     *os.File
	colour  bool
	restore func()
}

// OpenTerminal takes over the screen. It returns nil if out is a pipe or a file, or cannot move its cursor.
func OpenTerminal(out io.Writer) *Terminal {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	t := &Terminal{out: file, colour: os.Getenv("NO_COLOR") == "", restore: func() {}}
	// If the input is no terminal, top runs without keys.
	state, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err == nil {
		t.restore = func() { _ = term.Restore(int(os.Stdin.Fd()), state) }
		pressed := make(chan Key, 16)
		t.Keys = pressed
		go readKeys(os.Stdin, pressed)
	}
	fmt.Fprint(file, enterScreen)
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
	fmt.Fprint(t.out, leaveScreen)
	t.restore()
}

// Size returns the number of columns and rows, or the usual 80 by 24 if the terminal does not say.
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
		fmt.Fprintf(&screen, "\x1b[%d;1H\x1b[2K", row+1) // This moves to the row and clears it.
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
