package check

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/semconv"
)

// Metric returns the family that makes rdma.check.failing from the table's continuous checks. It has no sources.
// The engine's configuration must have their inputs.
func (t Table) Metric() collect.Family {
	return func(env *collect.Env) []*collect.Source {
		failing := collect.Named(semconv.CheckFailing)
		if !env.Exports(failing) {
			return nil
		}
		continuous := t.Continuous()
		s := NewSnapshot(env)
		env.Derive(func(result collect.Result, out *collect.Output) {
			s.Update(result)
			for _, f := range continuous.Failing(s) {
				labels := out.Labels().Text(semconv.CheckNameKey, f.Check).Text(semconv.CheckStatusKey, string(f.Status))
				labels = labels.Text(semconv.DeviceNameKey, f.Device)
				if f.Port > 0 {
					labels = labels.Int(semconv.PortNumberKey, f.Port)
				}
				out.Level(failing, labels, 1)
			}
		})
		return nil
	}
}

// Failing returns the findings that the metric and top show: those that fail or warn. What is unknown shows in
// rdma.reader.* instead.
//
// A host that has no RDMA device at all gets none unless something is expected of it, since one program or one
// DaemonSet often serves hosts of all kinds.
func (t Table) Failing(s *Snapshot) []Finding {
	if s.lacks(semconv.CheckFailing) {
		return nil
	}
	var failing []Finding
	for _, f := range t.Run(s) {
		isAboutEmptyHost := f.Check == NoActivePort && len(s.Devices) == 0 && !s.Env.Expected.IsSet()
		if (f.Status == Failed || f.Status == Warning) && !isAboutEmptyHost {
			failing = append(failing, f)
		}
	}
	return failing
}

// NoActivePort is the name of the check that fails a host without an active port.
const NoActivePort = "no_active_port"
