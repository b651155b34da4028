package doctor

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestWhatWasCutOffIsAProblem(t *testing.T) {
	cutOff := &fault.Error{Subject: "a source", Cause: errors.New("the deadline came first")}
	absent := fault.Absent("another source", "it is not there", "")
	env := testkit.NewCollector(t, testkit.NewKernel()).Env()
	for name, status := range map[string]collect.Status{
		"with its error":       {Family: semconv.FamilyRDS, Up: true, Problems: []error{cutOff}},
		"with only a note":     {Family: semconv.FamilyRDS, Up: true, Problems: []error{absent}},
		"beside an absent one": {Family: semconv.FamilyNFS, Absence: absent},
		"a port":               {Family: semconv.FamilyPort, Device: "mlx5_0", Up: true, Problems: []error{cutOff}},
		"the list of devices":  {Family: semconv.FamilyPort, Up: true},
	} {
		t.Run(name, func(t *testing.T) {
			status.CutOff = true
			findings := report(&family.Examination{Env: env, Statuses: []collect.Status{status}}, families.All())
			var problems []string
			for _, f := range findings {
				// Nothing can be said of mlx5 and ethtool if the ports were not read.
				isAffected := f.Family == string(status.Family) || status.Family == semconv.FamilyPort
				if isAffected && (f.Verdict == OK || f.Verdict == Absent) {
					t.Errorf("wrong: %+v", f)
				}
				if f.Verdict == Problem {
					problems = append(problems, f.Family)
				}
			}
			if !slices.Equal(problems, []string{string(status.Family)}) {
				t.Errorf("want one problem, of %s, in %+v", status.Family, findings)
			}
		})
	}
}

func TestSlowPortIsNotOK(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.AddMLX5("mlx5_0")
		// Neither read is stuck, but together they take longer than the deadline of 2 s.
		for file, delay := range map[string]time.Duration{"counters/port_xmit_data": 1400 * time.Millisecond, "state": time.Second} {
			k.Hook(testkit.PortDir("mlx5_0")+"/"+file, func() error {
				time.Sleep(delay)
				return nil
			})
		}
		got := reportOn(t, k)
		if !strings.Contains(got, "problem port mlx5_0: read of ") || !strings.Contains(got, "cut off by the deadline") ||
			strings.Contains(got, "ok ") || strings.Contains(got, "absent ethtool") {
			t.Error(got)
		}
		time.Sleep(time.Minute) // The late read has to end within the test.
	})
}
