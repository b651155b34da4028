package ports

import (
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/burst"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/semconv"
)

// peakReader is the part of a port's counters source that samples its traffic between collections. The engine calls its
// sample in the lane of that source, so the two never run at once.
type peakReader struct {
	*port
	// traffic is nil while there is no way to sample the port, and whyNot then says why.
	traffic trafficSampler
	whyNot  error
	timer   refreshTimer

	meters trafficMeters
	// identity tells the counts of these meters from those of an earlier source of the same port.
	identity series.Identity
}

// trafficMeters has a meter for each of trafficDirections.
type trafficMeters [2]burst.Meter

var trafficDirections = [2]string{semconv.Receive, semconv.Transmit}

var peakReaders atomic.Uint64

var errNoPeaksInRecording = fault.Absent("peaks", "a recording has no samples between its moments", "")

// newPeakReader returns nil if no peaks are wanted of the port. A device in another network namespace has none,
// because each sample would have to enter that.
func (p *port) newPeakReader() *peakReader {
	if !p.Wants(p.metrics.peak, p.metrics.utilization) || !p.OwnsCounters || !p.isOwn() {
		return nil
	}
	return &peakReader{port: p, identity: series.Identity{Object: peakReaders.Add(1)}}
}

// report gives what the samples have shown, and has them go on. It does neither unless the device has just answered
// for some of the port's counters.
func (r *peakReader) report(out *collect.Output, portLabels *collect.Labels, standard, hardware readResult) {
	if _, isRecording := r.kernelHost().Kernel().(host.Player); isRecording {
		out.Note(errNoPeaksInRecording)
		return
	}
	out.Begin(nil, "peaks")
	if !standard.answered && !hardware.answered {
		out.Hold()
		return
	}
	if r.traffic == nil && r.timer.isDue(r.kernelHost()) {
		r.timer.restart()
		r.traffic, r.whyNot = r.newTrafficSampler(hardware.counters)
	}
	if r.traffic == nil {
		out.Note(r.whyNot)
		return
	}
	out.KeepSampling()

	now := time.Now()
	for i, direction := range trafficDirections {
		meter := &r.meters[i]
		labels := portLabels.Text(semconv.DirectionKey, direction)
		if rate, found := meter.Peak(now); found {
			out.FractionalLevel(r.metrics.peak, labels, rate)
		}
		if meter.HasUtilization() {
			r.reportUtilization(out, labels, meter)
		} else {
			out.Hold() // The series may be there from before the device was registered anew.
		}
	}
}

func (r *peakReader) reportUtilization(out *collect.Output, labels *collect.Labels, meter *burst.Meter) {
	reading := func(value uint64) series.Reading {
		return series.Reading{Value: value, Origin: series.Zero, Identity: r.identity}
	}
	histogram := out.Histogram(r.metrics.utilization, burst.Bounds[:]).With(labels)
	for bucket, count := range meter.Counts {
		histogram.Bucket(bucket, reading(count))
	}
	histogram.Sum(reading(meter.Sum))
}

// sample is the source's Sample function. A port that the last collection found down costs no command.
func (r *peakReader) sample() error {
	if r.isDown.Load() {
		for i := range r.meters {
			r.meters[i].Pause()
		}
		return nil
	}
	return r.traffic.sample(&r.meters, burst.Link{Speed: r.bytesPerSecond.Load(), Nominal: r.driver.isSoftware()})
}

func (r *peakReader) close() {
	if r != nil && r.traffic != nil {
		r.traffic.close()
	}
}
