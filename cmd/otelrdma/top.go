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
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/tools/top"
)

// topSession is the state of a running top.
type topSession struct {
	interval time.Duration
	count    int
	title    string
	window   top.Window
	model    top.Model
	heading  top.Line
}

func topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch throughput, congestion and errors",
		Long: "Watch throughput, congestion, errors and failing checks, by port or by job and pod.\n" +
			"Keys: p shows the ports, o the jobs and pods that own them, f the failing checks and c the CPUs. Arrows scroll, q quits.\n" +
			"Into a pipe it prints one plain frame after another. NO_COLOR switches colour off.",
	}
	var s topSession
	cmd.Flags().DurationVar(&s.interval, "interval", time.Second, "time between collections")
	cmd.Flags().IntVarP(&s.count, "count", "n", 0, "stop after this many frames; 0 is never")
	viewName := cmd.Flags().String("view", string(top.Ports), "the `view` to show first: "+listViews()+"; jobs switches --owners on")
	complete(cmd, cobra.FixedCompletions(viewNames(), cobra.ShellCompDirectiveNoFileComp), "view")
	o := addOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if s.interval < 10*time.Millisecond || s.count < 0 {
			return errors.New("--interval must be at least 10ms, and --count not negative")
		}
		view, err := parseView(*viewName)
		if err != nil {
			return err
		}
		s.window.View = view
		if err := o.resolve(cmd); err != nil {
			return err
		}
		s.title, _ = os.Hostname()
		if o.demo {
			s.title = "demo (a lab recording; no real card, and SDP is made up)"
		} else if o.Root != "" {
			s.title = o.Root
		}
		if o.PerCPU && !cmd.Flags().Changed("view") {
			s.window.View = top.CPUs
		}
		if s.window.View == top.Jobs && !cmd.Flags().Changed("owners") {
			o.Owners = true
		}
		top.Configure(&o.Config)
		engine, err := o.engine()
		if err != nil {
			return err
		}
		defer engine.Close()
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		collections := s.collect(ctx, engine)
		terminal := top.OpenTerminal(cmd.OutOrStdout())
		if terminal == nil {
			return failed(s.print(cmd.OutOrStdout(), collections))
		}
		defer terminal.Close()
		s.interact(terminal, collections)
		return nil
	}
	return cmd
}

func parseView(name string) (top.View, error) {
	view := top.View(strings.ToLower(name))
	if view == "pods" { // One view has both.
		view = top.Jobs
	}
	if !slices.Contains(top.Views, view) {
		return "", fmt.Errorf("--view must be %s, not %q", listViews(), name)
	}
	return view, nil
}

func viewNames() []string {
	var names []string
	for _, view := range top.Views {
		names = append(names, string(view))
	}
	return names
}

func listViews() string { return listAlternatives(viewNames()) }

// collect reads in a goroutine of its own, since the screen must answer keys while a device hangs.
// A rate takes two collections, so there is one more of them than there are frames.
func (s *topSession) collect(ctx context.Context, engine *collect.Engine) <-chan top.Collection {
	collections := make(chan top.Collection)
	go func() {
		defer close(collections)
		for frames := 0; ; frames++ {
			select {
			case collections <- collectOnce(ctx, engine):
			case <-ctx.Done():
				return
			}
			if s.count > 0 && frames == s.count {
				return
			}
			if !sleep(ctx, s.interval) {
				return
			}
		}
	}()
	return collections
}

func collectOnce(ctx context.Context, engine *collect.Engine) top.Collection {
	c := top.Collect(ctx, engine)
	// The rates of a recording follow from the times at which it was made.
	if player, ok := engine.Env().Kernel.(*recording.Player); ok {
		c.At = player.Time()
	}
	return c
}

func (s *topSession) update(c top.Collection) {
	s.model.Update(c)
	s.heading = top.Line{Text: "otelrdma " + c.At.Format(time.TimeOnly) + " " + text.Printable(s.title)}
}

// print writes one plain frame after another, for a pipe or a file. It wraps no line, so that grep finds all of one.
func (s *topSession) print(out io.Writer, collections <-chan top.Collection) error {
	first, open := <-collections
	if !open {
		return nil
	}
	s.update(first)
	for c := range collections {
		s.update(c)
		frame := []string{s.heading.Text}
		for _, line := range s.model.Screen(s.window.View, 80) {
			frame = append(frame, strings.TrimRight(line.Text, " "))
		}
		if _, err := fmt.Fprint(out, strings.Join(frame, "\n"), "\n\n"); err != nil {
			return err
		}
	}
	return nil
}

// interact redraws the screen after each collection, key and change of size, until the user quits.
func (s *topSession) interact(terminal *top.Terminal, collections <-chan top.Collection) {
	resized := make(chan os.Signal, 1)
	notifyResize(resized)
	for {
		width, height := terminal.Size()
		terminal.Draw(s.window.Frame(s.heading, &s.model, width, height))
		select {
		case c, open := <-collections:
			if !open {
				return
			}
			s.update(c)
		case key := <-terminal.Keys:
			if key == top.Quit {
				return
			}
			s.window.Press(key, height)
		case <-resized:
		}
	}
}
