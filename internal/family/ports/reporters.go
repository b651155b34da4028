package ports

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// reportersReader reads the health reporters that a device's driver has in devlink.
type reportersReader struct {
	*device
	pciAddress string
	reporters  []devlink.Reporter
	backoff    host.Backoff
}

// newReporters returns a source without a gate. It asks the firmware nothing, and matters most when that is in trouble.
func (d *device) newReporters(pciAddress string) *collect.Source {
	r := &reportersReader{device: d, pciAddress: pciAddress}
	source := d.newSource("health reporters", schedule.Settings{Lane: &d.lanes.devlink}, r.read)
	source.Secondary = true
	source.Schedule.WaitsForOthers = true
	return source
}

func (r *reportersReader) read(out *collect.Output) error {
	if err := r.backoff.Waiting(); err != nil {
		return err
	}
	var err error
	r.reporters, err = devlink.Reporters.AskAgain(r.kernelHost(), r.pciAddress, r.reporters)
	if isNetlinkBarred(err) {
		// The device's own source says that once for all questions.
		return nil
	}
	if fault.IsAbsent(err) {
		return err
	}
	if err != nil {
		return r.backoff.Failed(fault.Wrap("devlink health of "+r.rdma.Name(), err))
	}
	r.backoff.Succeeded()

	// Each port has its own reporters under the same names. Their counts are added up, and they are up if all of them are.
	for i, reporter := range r.reporters {
		labels := r.labels(out).Text(semconv.ReporterNameKey, reporter.Name)
		part := series.Part{Number: reporter.Port}
		out.Count(r.metrics.reporterErrors, labels, series.Reading{Value: reporter.Errors, Rule: series.Clearable, Part: part})
		out.Count(r.metrics.reporterRecoveries, labels, series.Reading{Value: reporter.Recoveries, Rule: series.Clearable, Part: part})

		hasName := func(other devlink.Reporter) bool { return other.Name == reporter.Name }
		if slices.IndexFunc(r.reporters, hasName) == i {
			isInError := func(other devlink.Reporter) bool { return hasName(other) && !other.Healthy }
			out.Flag(r.metrics.reporterUp, labels, !slices.ContainsFunc(r.reporters, isInError))
		}
	}
	return nil
}
