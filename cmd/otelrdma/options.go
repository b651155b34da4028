package main

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/root"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

// options are the library's options, as the flags that every command takes.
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
	flags.BoolVar(&o.demo, "demo", false, "play the built-in recording, with --ebpf, --rds-peers, --owners and --optics on by default")
	addFilter(flags, &o.Families, "families", " ("+strings.Join(families.HostNames(), ", ")+")")
	addFilter(flags, &o.Devices, "devices", "")
	addFilter(flags, &o.Metrics, "metrics", "")
	flags.BoolVar(&o.Essential, "essential-metrics", false, "only a preset of at most 15 series a port")
	flags.BoolVar(&o.PerCPU, "per-cpu", false, "a series for each CPU, where the kernel has values for each")
	flags.BoolVar(&o.EBPF, "ebpf", false, "trace the NFS server and, with --per-cpu, read RDS for each CPU (needs CAP_SYS_ADMIN)")
	flags.BoolVar(&o.RDSPeers, "rds-peers", false, "series for each RDS connection")
	flags.BoolVar(&o.Owners, "owners", false, "who holds each device's objects, and the devices inside pods")
	flags.BoolVar(&o.Optics, "optics", false, "the readings of transceivers (needs CAP_NET_ADMIN)")
	flags.BoolVar(&o.Neighbors, "neighbors", false, "the switch and port at the far end; sends two queries for each InfiniBand link-up (needs umad, or CAP_NET_RAW)")
	flags.BoolVar(&o.UnsafeReads, "unsafe-reads", false, "also read what has crashed or stalled hosts")
	flags.IntVar(&o.Expected.Ports, "expected-ports", 0, "for the checks: the `number` of active physical ports, at the expected speed")
	flags.Var((*speedFlag)(&o.Expected.Speed), "expected-speed", "for the checks: the least speed of a port, such as 400G")
	flags.Var((*patternList)(&o.Expected.Firmware), "expected-firmware", "for the checks: `globs` that every adapter's firmware version must match one of")
	flags.DurationVar(&o.SlowInterval, "slow-interval", 0, "read error counters, ethtool and state only this often, unless they move or the link changes")
	flags.DurationVar(&o.PeakPeriod, "peaks", 0, "sample each port's traffic this often, 10ms at least, for its peaks and its utilization")
	flags.DurationVar(&o.ReadTimeout, "read-timeout", o.ReadTimeout, "the deadline of a whole collection")
	flags.IntVar(&o.MaxOpenFiles, "max-open-files", o.MaxOpenFiles, "sysfs files kept open between collections")
	flags.IntVar(&o.MaxSeries, "max-series", 0, "series that a metric may have; 0 is no limit")
	completeFilters(cmd)
	return o
}

// hideFlags keeps flags out of the help of a command on which they have no effect.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// addFilter adds the two flags that include and exclude one kind of thing.
func addFilter(flags *pflag.FlagSet, filter *collect.Filter, things, hint string) {
	flags.Var((*patternList)(&filter.Include), things, "only the "+things+" that match these `globs`"+hint)
	flags.Var((*patternList)(&filter.Exclude), "without-"+things, "not the "+things+" that match these `globs`")
}

// patternList is a flag that takes patterns with commas between them, and may be given several times.
// It differs from pflag's list in that it reads every line of its value, and drops the spaces in "a, b".
type patternList []string

func (l *patternList) String() string { return strings.Join(*l, ",") }
func (l *patternList) Type() string   { return "globs" }

func (l *patternList) Set(value string) error {
	reader := csv.NewReader(strings.NewReader(value))
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	for _, pattern := range slices.Concat(lines...) {
		*l = append(*l, strings.TrimSpace(pattern))
	}
	return err
}

// speedFlag is a speed in bits a second, which is 0 until it is set.
type speedFlag uint64

func (f *speedFlag) Type() string { return "speed" }

func (f *speedFlag) String() string {
	if *f == 0 {
		return ""
	}
	return collect.FormatSpeed(uint64(*f))
}

func (f *speedFlag) Set(value string) error {
	speed, err := collect.ParseSpeed(value)
	*f = speedFlag(speed)
	return err
}

// resolve checks the options and opens what is to be read.
func (o *options) resolve(cmd *cobra.Command) error {
	if err := o.Validate(); err != nil {
		return err
	}
	o.OnError = func(err error) { say(cmd, err.Error()) }
	if o.demo {
		return o.openDemo(cmd.Flags())
	}
	var err error
	o.Kernel, err = root.Open(o.Root)
	return err
}

// openDemo switches on the opt-in features that the demo shows, unless their flags say otherwise.
func (o *options) openDemo(flags *pflag.FlagSet) error {
	if o.Root != "" {
		return errors.New("--demo and --root each name what to read; give one")
	}
	chosen := o.Config
	if err := demo.Use(&o.Config); err != nil {
		return err
	}
	o.EBPF = chosen.EBPF || !flags.Changed("ebpf")
	o.RDSPeers = chosen.RDSPeers || !flags.Changed("rds-peers")
	o.Owners = chosen.Owners || !flags.Changed("owners")
	o.Optics = chosen.Optics || !flags.Changed("optics")
	return nil
}

// engine returns a new engine. The options must have been resolved.
func (o *options) engine() (*collect.Engine, error) { return families.NewEngine(o.Config) }

const noRDMA = "no RDMA was found; 'otelrdma doctor' says what was looked for, and 'otelrdma show --demo' what you would see"
