// Package nodecheck is "otelrdma check": it reads a host once or twice, keeps the state file, and writes what the table
// of checks has found.
package nodecheck

import (
	"context"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/semconv"
)

// Settings say how a host is to be checked.
type Settings struct {
	// Config has the Kernel to read. Its ReadTimeout is the time for all reads together.
	Config collect.Config
	// Watch is the time between two readings, or 0 for only one.
	Watch time.Duration
	// StateFile may be empty.
	StateFile string
}

// Report is the result of a run. Its JSON form is public.
type Report struct {
	// Status is that of the worst finding.
	Status   check.Status    `json:"status"`
	Findings []check.Finding `json:"findings"`

	// ActivePorts and Ports count the physical ones, or the virtual ones if there are no others.
	ActivePorts int `json:"-"`
	Ports       int `json:"-"`
	// Surplus is by how many ports the host exceeds the number that is expected.
	Surplus int `json:"-"`
}

// NewReport puts the findings in order, and works the status out.
func NewReport(findings ...check.Finding) Report {
	report := Report{Status: check.OK, Findings: append([]check.Finding{}, findings...)}
	check.Sort(report.Findings)
	if len(findings) > 0 {
		report.Status = report.Findings[0].Status
	}
	return report
}

// reading is one collection.
type reading struct {
	*check.Snapshot
	baseline *check.Baseline
}

// Run checks a host. It fails only if the settings are wrong, or ctx has ended.
func Run(ctx context.Context, settings Settings) (Report, error) {
	table := families.Checks()
	config := settings.Config
	config.OneShot = true
	config.OnError = nil // The findings repeat every error.
	// Only what the checks look at is read, whatever is selected for export.
	config.Essential = false
	config.Metrics.Include = []string{semconv.CheckFailing}
	config.CheckInputs = inputsFor(table, settings)
	notes, err := reviewFilters(table, &config)
	if err != nil {
		return Report{}, err
	}

	readings, err := readHost(ctx, config, settings.Watch)
	if err != nil {
		return Report{}, err
	}
	last := readings[len(readings)-1]
	var baselines []*check.Baseline
	if len(readings) > 1 {
		baselines = append(baselines, readings[0].baseline)
	}
	if settings.StateFile != "" {
		stored, stateNotes := exchangeState(settings.StateFile, last)
		notes = append(notes, stateNotes...)
		if stored != nil {
			baselines = append(baselines, stored)
		}
	}
	for _, baseline := range baselines {
		baseline.Age = max(last.baseline.Time.Sub(baseline.Time), 0) // The clock may have been set back.
	}

	findings := table.Run(last.Snapshot, baselines...)
	report := NewReport(append(findings, notes...)...)
	report.countPorts(last.Ports)
	if expected := config.Expected; expected.Ports > 0 {
		report.Surplus = max(last.CountMeeting(expected)-expected.Ports, 0)
	}
	return report, nil
}

// inputsFor leaves out a netdev's statistics if there is no baseline to compare them with. They are most of the firmware
// commands, and are read one netdev at a time under the RTNL lock. The port's own counters stay, to show whether it answers.
func inputsFor(table check.Table, settings Settings) []string {
	if settings.Watch > 0 || settings.StateFile != "" {
		return table.Inputs()
	}
	neededNow := table.Continuous().Inputs()
	return slices.DeleteFunc(table.Inputs(), func(name string) bool {
		return collect.Named(name).Family == semconv.FamilyEthtool && !slices.Contains(neededNow, name)
	})
}

// readHost takes a second reading after the watch, unless a device is stuck. The result is certain then, and the
// device is not to be asked again.
func readHost(ctx context.Context, config collect.Config, watch time.Duration) ([]reading, error) {
	deadline := time.Now().Add(config.ReadTimeout + watch)
	if watch > 0 {
		config.ReadTimeout /= 2
	}
	first, err := read(ctx, config)
	if err != nil || watch == 0 || slices.ContainsFunc(first.Statuses, func(s collect.Status) bool { return s.Unanswered }) {
		return []reading{first}, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(watch):
	}
	config.ReadTimeout = max(config.ReadTimeout, time.Until(deadline))
	second, err := read(ctx, config)
	return []reading{first, second}, err
}

// read uses a new engine, which has nothing cached and gives the kernel's own totals. Closing it also closes the Kernel,
// but that ends only what outlives a collection, and no check needs any of that.
func read(ctx context.Context, config collect.Config) (reading, error) {
	engine, err := families.NewEngine(config)
	if err != nil {
		return reading{}, err
	}
	defer engine.Close()
	began := time.Now()
	engine.Collect(ctx, func(*collect.Point) {})
	s := check.Last(engine)
	bootID, _ := host.Of(engine.Env().Host).Text("proc/sys/kernel/random/boot_id") // A copy of sysfs has none.
	return reading{Snapshot: s, baseline: s.Baseline(began, bootID)}, ctx.Err()
}

func (r *Report) countPorts(ports []check.Port) {
	hasPhysical := slices.ContainsFunc(ports, func(p check.Port) bool { return p.Physical })
	for _, port := range ports {
		if port.Physical != hasPhysical {
			continue
		}
		r.Ports++
		if port.IsActive() {
			r.ActivePorts++
		}
	}
}
