package collect

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/semconv"
)

// Config holds the options of the library, the agent and the receiver.
type Config struct {
	// Root is a directory that holds sys/ and proc/, or a recording. Kernel, if it is set, is read in its place.
	Root   string
	Kernel host.Kernel

	Families, Devices, Metrics Filter
	Essential                  bool

	PerCPU, EBPF, RDSPeers, Owners, Optics, Neighbors, UnsafeReads bool

	Expected Expected
	// CheckInputs names the metrics that the checks look at. They are read even if they are not selected; see [Config.Reads].
	CheckInputs []string

	// SlowInterval is how often what is costly and rarely moves is read, or 0 for every collection.
	SlowInterval time.Duration
	// PeakPeriod is how often traffic is sampled between collections, or 0 for never.
	PeakPeriod time.Duration

	ReadTimeout   time.Duration
	CountFromZero bool
	MaxOpenFiles  int
	// MaxSeries is the limit for each metric, or 0 for none.
	MaxSeries int
	// OnError is told once of each problem. It may be nil.
	OnError func(error)

	// EnterNamespaces lets Owners look for devices in other network namespaces, which a library must not do to its host's threads.
	EnterNamespaces bool
	// OneShot says that no later collection will come to use a late result.
	OneShot bool
	// Explain adds the notes that only doctor gives, and the reads that only they need.
	Explain bool
}

// DefaultMaxSeries is the most that the SDK takes by default before it folds series together.
const DefaultMaxSeries = 1999

// A shorter period would keep a firmware busy, and a longer one would leave few samples in the minute that a peak is of.
const (
	minPeakPeriod = 10 * time.Millisecond
	maxPeakPeriod = 30 * time.Second
)

// DefaultConfig returns the library's defaults.
func DefaultConfig() Config {
	return Config{ReadTimeout: 2 * time.Second, MaxOpenFiles: host.DefaultMaxOpenFiles, MaxSeries: DefaultMaxSeries}
}

// DeltaPreferred reports whether the environment asks OTLP exporters for deltas of observable counters.
func DeltaPreferred() bool {
	return strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE")), "delta")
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
		c.Expected.validate(),
	}
	if c.ReadTimeout <= 0 {
		errs = append(errs, fmt.Errorf("read timeout must be positive, not %v", c.ReadTimeout))
	}
	if c.SlowInterval < 0 {
		errs = append(errs, fmt.Errorf("slow interval must be 0 (every collection) or more, not %v", c.SlowInterval))
	}
	if c.PeakPeriod != 0 && (c.PeakPeriod < minPeakPeriod || c.PeakPeriod > maxPeakPeriod) {
		errs = append(errs, fmt.Errorf("the period of peaks must be 0 (none) or from %v to %v, not %v", minPeakPeriod, maxPeakPeriod, c.PeakPeriod))
	}
	if c.MaxOpenFiles < 0 {
		errs = append(errs, fmt.Errorf("max open files must be 0 or more, not %d", c.MaxOpenFiles))
	}
	if c.MaxSeries < 0 {
		errs = append(errs, fmt.Errorf("max series must be 0 (no limit) or more, not %d", c.MaxSeries))
	}
	return errors.Join(errs...)
}

// Selects reports whether the options ask for a metric.
func (c *Config) Selects(m *Metric) bool {
	if c.Essential && !m.Essential {
		return false
	}
	// The metrics about the readers belong to no family.
	if m.Family != "" && !c.Families.Allows(string(m.Family)) {
		return false
	}
	return c.Metrics.Allows(m.Name)
}

// Reads reports whether a metric is to be read. Besides the selected ones, that is what the checks look at, so that a
// preset or a list of metrics does not change their findings. What the user has excluded is never read, and neither is
// a family that a list of families leaves out, unless that list has nothing but the checks.
func (c *Config) Reads(m *Metric) bool {
	if c.Selects(m) {
		return true
	}
	if !slices.Contains(c.CheckInputs, m.Name) || matchesAny(c.Metrics.Exclude, m.Name) {
		return false
	}
	families := c.Families
	if !slices.ContainsFunc(Catalogue(), c.includesFamilyOfHost) {
		families.Include = nil
	}
	return families.Allows(string(m.Family))
}

// includesFamilyOfHost reports whether m is read from the host, and its family is in the list of families.
func (c *Config) includesFamilyOfHost(m *Metric) bool {
	switch m.Family {
	case "", semconv.FamilyCheck, semconv.FamilyFlow:
		return false
	}
	return matchesAny(c.Families.Include, string(m.Family))
}
