// Package collect is the engine behind every output. It joins package schedule, which says when a source is read,
// with package series, which says what its values mean, and it accounts for the health of the readers.
//
// It knows no family: each is a tree of Sources in a package of its own. docs/architecture.md has the whole picture.
package collect

import (
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// These types of package series are what families and outputs handle most.
type (
	// Metric is an entry of the catalogue.
	Metric = series.Metric
	// Labels is a set of attributes.
	Labels = series.Labels
	// Point is the value of one series.
	Point = series.Point
)

// Source is something that is read in one step, and that can fail or hang on its own.
type Source struct {
	// Key tells the source from its siblings. A new Source under an old key carries the old one's series on.
	Key string
	// Family and Device say under which series of rdma.reader.* it is accounted for.
	Family semconv.Family
	Device string

	// Identity and Origin hold for all of its readings that have none of their own.
	Identity series.Identity
	Origin   series.Origin
	// Schedule says when it may be read. Most sources need only the zero value.
	Schedule schedule.Settings

	// Secondary says that the source gives only a small part of its reader's values. If it fails or has to wait,
	// that is reported and counted, but the reader stays up. Only a read of its own that is stuck takes it down, and not
	// even that if its Schedule says that it waits for others.
	Secondary bool
	// Dispensable says that it has no values, and only finds a detail of another source's. If it is stuck, that is
	// reported and counted, but its reader is neither down nor cut off.
	Dispensable bool

	// Read reports what is there now. It may name children, which are read after it.
	// If it returns an error of absence, the source is not there, and all that it has not reported is gone.
	// If it returns another error, its counters are held and its children stay.
	Read func(*Output) error
	// Sample, if it is set, is called once in each PeakPeriod after a Read that has called [Output.KeepSampling], until
	// the next Read. It notes values for Read to report, and may run at the same time as that. It needs a Gate.
	Sample func() error
	// Close, if it is set, is called once no Read or Sample is running and none will.
	Close func()
}

// name says what the source reads, as in "port mlx5_0 (state of port 1)".
func (s *Source) name() string {
	name := string(s.Family)
	if s.Device != "" {
		name += " " + s.Device
	}
	if s.Key != s.Device && s.Key != string(s.Family) {
		name += " (" + s.Key + ")"
	}
	return name
}
