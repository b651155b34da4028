package collect

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/semconv"
)

// Config holds the options of the library, the agent and the receiver.
type Config struct {
	Root   string
	Kernel host.Kernel // read in place of Root, if set

	Families, Devices, Metrics Filter
	Essential                  bool

	PerCPU, EBPF, RDSPeers, Owners, UnsafeReads bool

	ReadTimeout   time.Duration
	CountFromZero bool
	MaxOpenFiles  int
	MaxSeries     int // for each metric; 0 is no limit
	OnError       func(error)

	// EnterNamespaces lets Owners look for devices in other network namespaces, which a library must not do to its host's threads.
	EnterNamespaces bool
	// OneShot says that no later collection will come to use a late result.
	OneShot bool
	// Explain adds the notes that only doctor gives, and the reads that only they need.
	Explain bool
	// Uninterrupted keeps a collection going to its deadline when its context is cancelled. Otherwise the one
	// that follows at once, as at a stop, would pass over every source whose read is still in flight.
	Uninterrupted bool
}

// DefaultMaxSeries is the most that the SDK takes by default before it folds series together.
const DefaultMaxSeries = 1999

// DefaultConfig returns the library's defaults.
func DefaultConfig() Config {
	return Config{ReadTimeout: 2 * time.Second, MaxOpenFiles: host.DefaultMaxOpenFiles, MaxSeries: DefaultMaxSeries}
}

// DeltaPreferred reports whether the environment asks OTLP exporters for deltas of observable counters.
func DeltaPreferred() bool {
	return strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE")), "delta")
}

// Filter selects names by path.Match patterns. Exclusion wins; no inclusion means everything.
type Filter struct{ Include, Exclude []string }

// Allows reports whether name is selected.
func (f Filter) Allows(name string) bool {
	return (len(f.Include) == 0 || matchesAny(f.Include, name)) && !matchesAny(f.Exclude, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// check refuses bad patterns and, if the names are known, those that match none.
func (f Filter) check(what string, names []string, hint string) error {
	for _, pattern := range slices.Concat(f.Include, f.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%s pattern %q is not a valid glob", what, pattern)
		}
		if names != nil && !slices.ContainsFunc(names, Filter{Include: []string{pattern}}.Allows) {
			return fmt.Errorf("%s pattern %q matches no %s (%s)", what, pattern, what, hint)
		}
	}
	return nil
}

// Validate checks everything but the root.
func (c *Config) Validate() error {
	var families, metrics []string
	for _, m := range Catalogue() {
		metrics = append(metrics, m.Name)
		if m.Family != "" && !slices.Contains(families, string(m.Family)) {
			families = append(families, string(m.Family))
		}
	}
	errs := []error{
		c.Families.check("family", families, "there are "+strings.Join(families, ", ")),
		c.Metrics.check("metric", metrics, "names have dots, as in "+semconv.PortIO),
		c.Devices.check("device", nil, ""),
	}
	if c.ReadTimeout <= 0 {
		errs = append(errs, fmt.Errorf("read timeout must be positive, not %v", c.ReadTimeout))
	}
	if c.MaxOpenFiles < 0 {
		errs = append(errs, fmt.Errorf("max open files must be 0 or more, not %d", c.MaxOpenFiles))
	}
	if c.MaxSeries < 0 {
		errs = append(errs, fmt.Errorf("max series must be 0 (no limit) or more, not %d", c.MaxSeries))
	}
	return errors.Join(errs...)
}

func (c *Config) selects(m *Metric) bool {
	return (m.Family == "" || c.Families.Allows(string(m.Family))) && c.Metrics.Allows(m.Name) && (m.Essential || !c.Essential)
}
