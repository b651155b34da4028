package family

import (
	"fmt"
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/semconv"
)

// Doctor is what a family adds to "otelrdma doctor". Without any of it, doctor still says whether the family was read,
// is absent or has failed, with the remedy that each error carries.
type Doctor struct {
	// Hints returns what the reads alone do not show, such as an option that would add metrics on this host.
	Hints func(*Examination) []Finding

	// Review may change the findings that doctor has made of the errors in one of the family's statuses.
	Review func(*Examination, collect.Status, []Finding) []Finding

	// Summary returns the message for a status that has no problem, or "" if it is to have no line.
	// The default is [ReadSeries] of all the status's points.
	Summary func(*Examination, collect.Status) string
}

// Verdict says how serious a finding is. It is named after its key in doctor's JSON.
type Verdict string

// The verdicts. Only a Problem makes doctor fail.
const (
	OK      Verdict = "ok"
	Absent  Verdict = "absent"
	Note    Verdict = "note"
	Problem Verdict = "problem"
)

// Finding is one line of doctor's report. Its JSON form is public.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Family  string  `json:"family"`
	Device  string  `json:"device,omitempty"`
	Message string  `json:"message"`
	Remedy  string  `json:"remedy,omitempty"`
	// Cause is the error that the finding was made of, if there was one.
	Cause error `json:"-"`
}

// Examination is the one collection on which doctor reports.
type Examination struct {
	Env      *collect.Env
	Points   []snapshot.Point
	Statuses []collect.Status
	// Findings has what doctor has found so far. Hints are asked for last, and so see the findings of every status.
	Findings []Finding
}

// IsOK reports whether doctor has found that the family, or one of its devices, was read without a problem.
func (e *Examination) IsOK(name semconv.Family) bool {
	return slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.Family == string(name) && f.Verdict == OK })
}

// PointsOf returns the points of a family. Unless device is empty, it returns only those of that device.
func (e *Examination) PointsOf(name semconv.Family, device string) []snapshot.Point {
	var points []snapshot.Point
	for _, p := range e.Points {
		if collect.Named(p.Name).Family == name && (device == "" || p.Attribute(semconv.DeviceNameKey) == device) {
			points = append(points, p)
		}
	}
	return points
}

// ReadSeries is the message for something that was read without a problem.
func ReadSeries(points []snapshot.Point) string {
	return fmt.Sprintf("read, %d series", len(points))
}
