// Package doctor says what is read on a host, and why the rest is not.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Verdict is the outcome of one check.
type Verdict string

// The verdicts. Only Problem makes a host unhealthy.
const (
	OK      Verdict = "ok"
	Absent  Verdict = "absent"
	Note    Verdict = "note"
	Problem Verdict = "problem"
)

// Finding is one line of the report. Its JSON form is public.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Family  string  `json:"family"`
	Device  string  `json:"device,omitempty"`
	Message string  `json:"message"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Examine collects once.
func Examine(ctx context.Context, engine *collect.Engine) []Finding {
	points := snapshot.Take(ctx, engine)
	var findings []Finding
	found, statuses := false, engine.Statuses()
	for _, status := range statuses {
		if filter := engine.Env().Devices; isDeviceList(status) && status.Up && len(filter.Include)+len(filter.Exclude) > 0 && !slices.ContainsFunc(statuses, func(s collect.Status) bool { return s.Device != "" }) {
			findings = append(findings, Finding{Problem, "port", "", "the host has devices, but the filters leave out all of them", "compare --devices and --without-devices with 'rdma dev'"})
		}
		found = found || status.Absence == nil
		findings = append(findings, ofStatus(status, points)...)
	}
	findings = slices.Concat(findings, saturated(points), optionalCounters(points), pcieLinks(engine.Env(), points),
		deviceNotes(engine.Env(), points), unused(engine.Env(), findings))
	for _, family := range []semconv.Family{semconv.FamilyMLX5, semconv.FamilyEthtool} { // these come with the ports
		findings = append(findings, ofRider(engine.Env(), family, points, findings)...)
	}
	findings = append(findings, skippedNetdevs(engine.Env(), points)...)
	if !found {
		findings = append(findings, Finding{Problem, "host", "", "no RDMA was found that can be read, so nothing would be exported", "see the lines above; try 'otelrdma show --demo'"})
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return rank(a.Family) - rank(b.Family) })
	return findings
}

// isDeviceList reports whether the status is that of listing the devices, and not of one of them.
func isDeviceList(status collect.Status) bool {
	return status.Family == semconv.FamilyPort && status.Device == ""
}

func rank(family string) int {
	return slices.Index([]string{"port", "mlx5", "ethtool", "rds", "sdp", "rtrs", "nfs", "host"}, family)
}

func countSeries(points []snapshot.Point, family semconv.Family, device string) (count int) {
	for _, p := range points {
		// The ethtool family has the PCIe link too, which says nothing of whether a netdev was read.
		if family == semconv.FamilyEthtool && p.Attribute(semconv.InterfaceKey) == "" {
			continue
		}
		if collect.Named(p.Name).Family == family && (device == "" || p.Attribute(semconv.DeviceNameKey) == device) {
			count++
		}
	}
	return count
}

func ofStatus(status collect.Status, points []snapshot.Point) []Finding {
	var findings []Finding
	add := func(verdict Verdict, err error) {
		message, remedy := explain(err)
		message = strings.TrimPrefix(message, strings.ToUpper(string(status.Family))+": ")
		findings = append(findings, Finding{verdict, string(status.Family), status.Device, message, remedy})
	}
	if status.Absence != nil && len(status.Problems) == 0 {
		add(Absent, status.Absence)
	}
	refused := 0
	for i, problem := range status.Problems {
		failure, _ := errors.AsType[*fault.Error](problem)
		switch {
		case slices.ContainsFunc(status.Problems[:i], func(earlier error) bool { return earlier.Error() == problem.Error() }):
		case fault.IsAbsent(problem), errors.Is(problem, syscall.EFAULT):
			add(Note, problem)
		case failure != nil && failure.Kind == nil && failure.Remedy == "" && strings.HasPrefix(failure.Subject, "/sys/class/infiniband/"):
			if refused++; refused == 1 {
				add(Problem, problem)
				findings[len(findings)-1].Remedy = "the driver refuses it; a running collector backs off from such files, " +
					"and --without-devices " + status.Device + " stops the reads altogether"
			}
		default:
			add(Problem, problem)
		}
	}
	if refused > 1 {
		findings = append(findings, Finding{Problem, string(status.Family), status.Device, fmt.Sprintf("%d more files are refused and would be backed off", refused-1), ""})
	}
	hasProblem := slices.ContainsFunc(findings, func(f Finding) bool { return f.Verdict == Problem })
	if status.Up && !isDeviceList(status) && !hasProblem { // the devices speak for their list
		message := fmt.Sprintf("read, %d series", countSeries(points, status.Family, status.Device))
		findings = slices.Insert(findings, 0, Finding{OK, string(status.Family), status.Device, message, ""})
	}
	return findings
}

func explain(err error) (message, remedy string) {
	if failure, ok := errors.AsType[*fault.Error](err); ok {
		message, remedy = failure.WithRemedy("").Error(), failure.Remedy
	} else {
		message = err.Error()
	}
	switch {
	case remedy != "":
	case errors.Is(err, fault.ErrMalformed):
		remedy = "if the kernel wrote this, please report it with 'otelrdma record --redact'"
	case errors.Is(err, fault.ErrForbidden) && !strings.HasPrefix(message, "eBPF"):
		remedy = "check the process's user, seccomp filter and security module"
	}
	return message, remedy
}

// ofRider speaks for a family that has had no status of its own.
func ofRider(env *collect.Env, family semconv.Family, points []snapshot.Point, findings []Finding) []Finding {
	if !env.WantsFamily(family) || slices.ContainsFunc(findings, func(f Finding) bool { return f.Family == string(family) }) {
		return nil
	}
	if count := countSeries(points, family, ""); count > 0 {
		return []Finding{{OK, string(family), "", fmt.Sprintf("read, %d series", count), ""}}
	}
	reason := map[semconv.Family]string{
		semconv.FamilyMLX5:    "no device has mlx5's hardware counters",
		semconv.FamilyEthtool: "no netdev's statistics were read: that takes a physical Ethernet port, and a tree of files does not have them",
	}
	return []Finding{{Absent, string(family), "", reason[family], ""}}
}
