// Package check says whether a host is fit for a job. Each family declares its checks, and all of them make one
// [Table], which serves "otelrdma check", top and the metric rdma.check.failing.
//
// A check reads nothing itself. It looks at the points of one collection, and perhaps at a [Baseline] of earlier ones.
// docs/check.md describes every check as a user sees it.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/semconv"
)

// Status says how serious a finding is.
type Status string

// The statuses.
const (
	// OK is for a note that says nothing against the host.
	OK Status = "ok"
	// Warning is for what somebody should look at, but is no reason to keep jobs away.
	Warning Status = "warning"
	// Unknown means that something could not be read or understood.
	Unknown Status = "unknown"
	// Failed means that the host is not fit for a job.
	Failed Status = "failed"
)

func (s Status) severity() int { return slices.Index([]Status{OK, Warning, Unknown, Failed}, s) }

// Place is what a finding is about. The zero value stands for the whole host, and port 0 for a whole device.
type Place struct {
	Device string `json:"device,omitempty"`
	Port   int    `json:"port,omitempty"`
}

// PlaceOf returns the device and the port that a point is about.
func PlaceOf(p *snapshot.Point) Place {
	port, _ := p.Attributes.Value(semconv.PortNumberKey)
	return Place{Device: p.Attribute(semconv.DeviceNameKey), Port: int(port.AsInt64())}
}

// Name returns "mlx5_0/1", "mlx5_0" or "".
func (p Place) Name() string {
	if p.Port == 0 {
		return p.Device
	}
	return p.Device + "/" + strconv.Itoa(p.Port)
}

// Finding is what one check has found at one place. Its JSON form is public.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Place
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// Line returns the place and the message, safe to print.
func (f Finding) Line() string {
	if f.Device == "" {
		return text.Printable(f.Message)
	}
	return text.Printable(f.Name() + ": " + f.Message)
}

// Check is a row of the table. It has either Now or Since.
type Check struct {
	// Name is public, as the value of rdma.check.name.
	Name string
	// Needs names the metrics without which the check is left out, as when the user has excluded one.
	// Uses names those that it can do without.
	Needs, Uses []string

	// Now judges one collection.
	Now func(*Snapshot, Reporter)
	// Since judges what has happened since a baseline was taken.
	Since func(*Snapshot, *Baseline, Reporter)
	// OnlyWarnsAt says where a failure of this check is no more than a warning. It may be nil.
	OnlyWarnsAt func(*Snapshot, Place) bool
	// OnlyInCommand keeps a check that has Now out of rdma.check.failing and top.
	OnlyInCommand bool
}

// Reporter collects the findings of one check.
type Reporter struct {
	check    string
	findings *[]Finding
}

// Report adds a finding. The message goes after the name of its place, and so does not repeat that.
func (r Reporter) Report(status Status, at Place, remedy, format string, arguments ...any) {
	*r.findings = append(*r.findings, Finding{
		Check:   r.check,
		Status:  status,
		Place:   at,
		Message: fmt.Sprintf(format, arguments...),
		Remedy:  remedy,
	})
}

// Table is a list of checks. Of two findings with the same status, that of the earlier check comes first, so a check
// for a cause belongs before those for its effects.
type Table []Check

// Continuous returns the checks that the metric and top have, which are those that need no baseline.
func (t Table) Continuous() Table {
	return slices.DeleteFunc(slices.Clone(t), func(c Check) bool { return c.Now == nil || c.OnlyInCommand })
}

// Inputs names the metrics that the checks look at.
func (t Table) Inputs() []string {
	var names []string
	for _, c := range t {
		names = slices.Concat(names, c.Needs, c.Uses)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Run returns the findings, worst first. It has one for each check and place, the worst that there is.
func (t Table) Run(s *Snapshot, baselines ...*Baseline) []Finding {
	var findings []Finding
	for _, c := range t {
		if slices.ContainsFunc(c.Needs, s.lacks) {
			continue
		}
		first := len(findings)
		c.run(s, baselines, Reporter{check: c.Name, findings: &findings})
		c.lowerToWarnings(s, findings[first:])
	}
	Sort(findings)
	return withoutRepeats(findings)
}

func (c *Check) run(s *Snapshot, baselines []*Baseline, reporter Reporter) {
	if c.Now != nil {
		c.Now(s, reporter)
		return
	}
	for _, baseline := range baselines {
		c.Since(s, baseline, reporter)
	}
}

func (c *Check) lowerToWarnings(s *Snapshot, findings []Finding) {
	for i, f := range findings {
		if f.Status == Failed && c.OnlyWarnsAt != nil && c.OnlyWarnsAt(s, f.Place) {
			findings[i].Status = Warning
		}
	}
}

// Sort puts the worst findings first, and otherwise leaves them in their order.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Status.severity(), a.Status.severity()) })
}

func withoutRepeats(findings []Finding) []Finding {
	type key struct {
		check string
		place Place
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		isRepeat := seen[key{f.Check, f.Place}]
		seen[key{f.Check, f.Place}] = true
		return isRepeat
	})
}
