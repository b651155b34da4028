package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/tools/top"
)

type topView struct {
	interval time.Duration
	count    int
	title    string
	perCPU   bool
	offset   int
	model    top.Model
	last     collection
}

type collection struct {
	points  []snapshot.Point
	at      time.Time
	problem string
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
		v.perCPU, o.PerCPU, o.OnError = o.PerCPU, true, nil
		engine, err := o.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		collections := v.collect(ctx, engine)
		if terminal := top.OpenTerminal(cmd.OutOrStdout()); terminal != nil {
			defer terminal.Close()
			v.interact(terminal, collections)
			return nil
		}
		return failed(v.print(cmd.OutOrStdout(), collections))
	}
	return cmd
}

// collect runs apart from the screen, which must answer keys while a device hangs. The first collection has no rates yet.
func (v *topView) collect(ctx context.Context, engine *collect.Engine) <-chan collection {
	collections := make(chan collection)
	go func() {
		defer close(collections)
		for taken := 0; (v.count == 0 || taken <= v.count) && (taken == 0 || sleep(ctx, v.interval)); taken++ {
			c := collection{at: time.Now(), points: snapshot.Take(ctx, engine)}
			if player, ok := engine.Env().Kernel.(*recording.Player); ok {
				c.at = player.Time()
			}
			for _, status := range engine.Statuses() {
				// What is absent by its nature would stand on the screen for ever.
				at := slices.IndexFunc(status.Problems, func(err error) bool { return !fault.IsAbsent(err) })
				if at >= 0 && c.problem == "" {
					c.problem = status.Problems[at].Error()
				}
			}
			select {
			case collections <- c:
			case <-ctx.Done():
			}
		}
	}()
	return collections
}

func (v *topView) take(c collection) {
	v.last = c
	v.model.Update(c.points, c.at)
}

func (v *topView) frame(width int) (heading top.Line, body []top.Line) {
	if body = v.model.Overview(width); v.perCPU {
		body = v.model.PerCPU()
	}
	if v.last.problem != "" {
		body = append(body, top.Line{}, top.Line{Text: "see 'otelrdma doctor': " + text.Printable(v.last.problem), Style: top.Warning})
	}
	return top.Line{Text: "otelrdma " + v.last.at.Format(time.TimeOnly) + " " + text.Printable(v.title)}, body
}

func (v *topView) print(out io.Writer, collections <-chan collection) error {
	v.take(<-collections)
	for c := range collections {
		v.take(c)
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

func (v *topView) interact(terminal *top.Terminal, collections <-chan collection) {
	resized := make(chan os.Signal, 1)
	notifyResize(resized)
	page := 1
	for {
		select {
		case c, open := <-collections:
			if !open {
				return
			}
			v.take(c)
		case key := <-terminal.Keys:
			if key == top.Quit {
				return
			}
			if key == top.SwitchView {
				v.perCPU, v.offset = !v.perCPU, 0
			}
			v.offset += map[top.Key]int{top.Up: -1, top.Down: 1, top.PageUp: -page, top.PageDown: page}[key]
		case <-resized:
		}
		width, height := terminal.Size()
		heading, body := v.frame(width)
		page = max(height-2, 1)
		v.offset = max(min(v.offset, len(body)-page), 0)
		help := "q quit   c per-CPU view on/off"
		if len(body) > page {
			help += fmt.Sprintf("   ↑↓ lines %d-%d of %d", v.offset+1, v.offset+page, len(body))
		}
		screen := make([]top.Line, page+2)
		screen[0], screen[page+1] = heading, top.Line{Text: help}
		copy(screen[1:page+1], body[v.offset:])
		terminal.Draw(screen)
	}
}
