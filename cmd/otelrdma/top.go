package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/tools/top"
)

// topView is the state of a running top.
type topView struct {
	interval time.Duration
	count    int
	title    string
	perCPU   bool
	// offset is the number of lines that have been scrolled off the top of the screen.
	offset int
	model  top.Model
	last   collection
}

// collection is what one frame is made from.
type collection struct {
	points  []snapshot.Point
	at      time.Time
	problem string
	failing []check.Finding
}

func topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch throughput, congestion and errors",
		Long: "Watch throughput, congestion and errors. Keys: c switches to the per-CPU view (--per-cpu starts there), arrows scroll, q quits.\n" +
			"Into a pipe it prints one plain frame after another. NO_COLOR switches colour off.",
	}
	var v topView
	cmd.Flags().DurationVar(&v.interval, "interval", time.Second, "time between collections")
	cmd.Flags().IntVarP(&v.count, "count", "n", 0, "stop after this many frames; 0 is never")
	o := addOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if v.interval < 10*time.Millisecond || v.count < 0 {
			return errors.New("--interval must be at least 10ms, and --count not negative")
		}
		if err := o.resolve(cmd); err != nil {
			return err
		}
		v.title, _ = os.Hostname()
		if o.demo {
			v.title = "demo (a lab recording; no real card, and SDP is made up)"
		} else if o.Root != "" {
			v.title = o.Root
		}
		// The flag only chooses the first view. Values for each CPU are always read, since a key switches to them.
		v.perCPU = o.PerCPU
		o.PerCPU = true
		o.OnError = nil // A message would be written across the screen, so problems are part of the frame.
		engine, err := o.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		collections := v.collect(ctx, engine)
		terminal := top.OpenTerminal(cmd.OutOrStdout())
		if terminal == nil {
			return failed(v.print(cmd.OutOrStdout(), collections))
		}
		defer terminal.Close()
		v.interact(terminal, collections)
		return nil
	}
	return cmd
}

// collect reads in a goroutine of its own, since the screen must answer keys while a device hangs.
// A rate takes two collections, so there is one more of them than there are frames.
func (v *topView) collect(ctx context.Context, engine *collect.Engine) <-chan collection {
	collections := make(chan collection)
	go func() {
		defer close(collections)
		for frames := 0; ; frames++ {
			select {
			case collections <- collectOnce(ctx, engine):
			case <-ctx.Done():
				return
			}
			if v.count > 0 && frames == v.count {
				return
			}
			if !sleep(ctx, v.interval) {
				return
			}
		}
	}()
	return collections
}

func collectOnce(ctx context.Context, engine *collect.Engine) collection {
	c := collection{at: time.Now()}
	c.points = snapshot.Take(ctx, engine)
	c.problem = firstProblem(engine.Statuses())
	c.failing = families.Checks().Continuous().Failing(check.Last(engine))
	// The rates of a recording follow from the times at which it was made.
	if player, ok := engine.Env().Kernel.(*recording.Player); ok {
		c.at = player.Time()
	}
	return c
}

// firstProblem leaves out what a host simply does not have, as that would stay on the screen for ever.
func firstProblem(statuses []collect.Status) string {
	for _, status := range statuses {
		for _, problem := range status.Problems {
			if !fault.IsAbsent(problem) {
				return problem.Error()
			}
		}
	}
	return ""
}

func (v *topView) update(c collection) {
	v.last = c
	v.model.Update(c.points, c.at)
}

func (v *topView) frame(width int) (heading top.Line, body []top.Line) {
	if v.perCPU {
		body = v.model.PerCPU()
	} else {
		body = append(top.CheckLines(v.last.failing), v.model.Overview(width)...)
	}
	if v.last.problem != "" {
		body = append(body, top.Line{}, top.Line{Text: "see 'otelrdma doctor': " + text.Printable(v.last.problem), Style: top.Warning})
	}
	return top.Line{Text: "otelrdma " + v.last.at.Format(time.TimeOnly) + " " + text.Printable(v.title)}, body
}

// print writes one plain frame after another, for a pipe or a file.
func (v *topView) print(out io.Writer, collections <-chan collection) error {
	v.update(<-collections)
	for c := range collections {
		v.update(c)
		heading, body := v.frame(80)
		frame := []string{heading.Text}
		for _, line := range body {
			frame = append(frame, strings.TrimRight(line.Text, " "))
		}
		if _, err := fmt.Fprint(out, strings.Join(frame, "\n"), "\n\n"); err != nil {
			return err
		}
	}
	return nil
}

// interact redraws the screen after each collection, key and change of size, until the user quits.
func (v *topView) interact(terminal *top.Terminal, collections <-chan collection) {
	resized := make(chan os.Signal, 1)
	notifyResize(resized)
	for {
		select {
		case c, open := <-collections:
			if !open {
				return
			}
			v.update(c)
		case key := <-terminal.Keys:
			if key == top.Quit {
				return
			}
			_, height := terminal.Size()
			v.press(key, pageLength(height))
		case <-resized:
		}
		v.draw(terminal)
	}
}

// pageLength is the number of lines between the heading and the line of help.
func pageLength(height int) int { return max(height-2, 1) }

// press may scroll too far. The next draw corrects that.
func (v *topView) press(key top.Key, page int) {
	switch key {
	case top.SwitchView:
		v.perCPU = !v.perCPU
		v.offset = 0
	case top.Up:
		v.offset--
	case top.Down:
		v.offset++
	case top.PageUp:
		v.offset -= page
	case top.PageDown:
		v.offset += page
	}
}

func (v *topView) draw(terminal *top.Terminal) {
	width, height := terminal.Size()
	heading, body := v.frame(width)
	page := pageLength(height)
	v.offset = max(min(v.offset, len(body)-page), 0)
	help := "q quit   c per-CPU view on/off"
	if len(body) > page {
		help += fmt.Sprintf("   ↑↓ lines %d-%d of %d", v.offset+1, v.offset+page, len(body))
	}
	screen := make([]top.Line, page+2)
	screen[0] = heading
	copy(screen[1:page+1], body[v.offset:])
	screen[page+1] = top.Line{Text: help}
	terminal.Draw(screen)
}
