package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

// options are the library's, as flags.
type options struct {
	collect.Config
	demo bool
}

func addOptions(cmd *cobra.Command) *options {
	o := &options{Config: collect.DefaultConfig()}
	o.EnterNamespaces = true
	cmd.Args = cobra.NoArgs
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.Root, "root", "", "read this `path`: a directory that holds sys/ and proc/, or a recording")
	flags.BoolVar(&o.demo, "demo", false, "play the built-in recording, with --ebpf, --rds-peers and --owners on by default")
	for _, f := range []struct {
		name, hint string
		filter     *collect.Filter
	}{{"families", " (port, mlx5, ethtool, rds, sdp, rtrs, nfs)", &o.Families}, {"devices", "", &o.Devices}, {"metrics", "", &o.Metrics}} {
		flags.StringSliceVar(&f.filter.Include, f.name, nil, "only the "+f.name+" that match these `globs`"+f.hint)
		flags.StringSliceVar(&f.filter.Exclude, "without-"+f.name, nil, "not the "+f.name+" that match these `globs`")
	}
	flags.BoolVar(&o.Essential, "essential-metrics", false, "only a preset of at most 15 series a port")
	flags.BoolVar(&o.PerCPU, "per-cpu", false, "a series for each CPU, where the kernel has values for each")
	flags.BoolVar(&o.EBPF, "ebpf", false, "trace the NFS server and, with --per-cpu, read RDS for each CPU (needs CAP_SYS_ADMIN)")
	flags.BoolVar(&o.RDSPeers, "rds-peers", false, "series for each RDS connection")
	flags.BoolVar(&o.Owners, "owners", false, "who holds each device's objects, and the devices inside pods")
	flags.BoolVar(&o.UnsafeReads, "unsafe-reads", false, "also read what has crashed or stalled hosts")
	flags.DurationVar(&o.ReadTimeout, "read-timeout", o.ReadTimeout, "the deadline of a whole collection")
	flags.IntVar(&o.MaxOpenFiles, "max-open-files", o.MaxOpenFiles, "sysfs files kept open between collections")
	flags.IntVar(&o.MaxSeries, "max-series", 0, "series that a metric may have; 0 is no limit")
	completeFilters(cmd)
	return o
}

// resolve checks the options and opens what is to be read.
func (o *options) resolve(cmd *cobra.Command) (err error) {
	for _, filter := range []collect.Filter{o.Families, o.Devices, o.Metrics} {
		for _, patterns := range [][]string{filter.Include, filter.Exclude} {
			for i := range patterns {
				patterns[i] = strings.TrimSpace(patterns[i]) // "a, b"
			}
		}
	}
	if err := o.Validate(); err != nil {
		return err
	}
	o.OnError = func(err error) { say(cmd, err.Error()) }
	switch {
	case o.demo && o.Root != "":
		return errors.New("--demo and --root each name what to read; give one")
	case o.demo:
		chosen := o.Config
		err = demo.Use(&o.Config)
		unless := func(flag string, value bool) bool { return value || !cmd.Flags().Changed(flag) }
		o.EBPF, o.RDSPeers, o.Owners = unless("ebpf", chosen.EBPF), unless("rds-peers", chosen.RDSPeers), unless("owners", chosen.Owners)
		return err
	}
	o.Kernel, err = root.Open(o.Root)
	return err
}

// engine is for a command that has resolved its options.
func (o *options) engine() (*collect.Engine, error) { return families.NewEngine(o.Config) }

const (
	variablePrefix = "OTELRDMA_"
	noRDMA         = "no RDMA was found; 'otelrdma doctor' says what was looked for, and 'otelrdma show --demo' what you would see"
)

func variableOf(flag *pflag.Flag) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// flagsFromEnvironment fills in the flags that were not given.
func flagsFromEnvironment(cmd *cobra.Command, _ []string) error {
	var errs []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if value := strings.TrimSpace(os.Getenv(variableOf(flag))); value != "" && !flag.Changed && flag.Name != "help" && flag.Name != "version" {
			if err := cmd.Flags().Set(flag.Name, value); err != nil && flag.Value.Type() == "bool" {
				errs = append(errs, fmt.Errorf("%s: %q is not true or false", variableOf(flag), value))
			} else if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", variableOf(flag), err))
			}
		}
	})
	known := map[string]bool{"OTELRDMA_CAPTURES": true, "OTELRDMA_LAB_CACHE": true, "OTELRDMA_SOAK": true} // the tests' own
	for _, command := range cmd.Root().Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) { known[variableOf(flag)] = true })
	}
	for _, entry := range os.Environ() {
		// Only a warning, since Kubernetes sets such variables by itself for a Service named otelrdma.
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, variablePrefix) && !known[name] {
			say(cmd, name+" is not a setting of otelrdma, and is ignored")
		}
	}
	return errors.Join(errs...)
}

// formatFlag is --format.
type formatFlag struct{ plain, chosen string }

func addFormat(cmd *cobra.Command, plain string) *formatFlag {
	f := &formatFlag{plain: plain, chosen: plain}
	cmd.Flags().Var(f, "format", plain+" or json")
	complete(cmd, cobra.FixedCompletions([]string{plain, "json"}, cobra.ShellCompDirectiveNoFileComp), "format")
	return f
}

func (f *formatFlag) isJSON() bool   { return f.chosen == "json" }
func (f *formatFlag) String() string { return f.chosen }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(value string) error {
	switch value {
	case "json":
		f.chosen = value
	case "table", "text": // one variable serves both commands
		f.chosen = f.plain
	default:
		return fmt.Errorf("it must be %s or json", f.plain)
	}
	return nil
}
