package ports

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelrdma/otelrdma/internal/burst"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// peakReader is the part of a port's counters source that samples its traffic between collections.
type peakReader struct {
	*port
	// sampler is nil while there is no way to sample the port, and whyNot then says why. Once set, it stays.
	sampler trafficSampler
	whyNot  error
	timer   refreshTimer
	// identity tells the counts of its meters from those of an earlier source of the same port.
	identity series.Identity

	// mu guards meters, since a sample may be taken while the source is read. It is never held during a read.
	mu     sync.Mutex
	meters [len(trafficDirections)]burst.Meter
}

var trafficDirections = [2]string{semconv.Receive, semconv.Transmit}

var peakReaders atomic.Uint64

var (
	errNoPeaksInRecording = fault.Absent("peaks", "a recording has no samples between its moments", "")
	errPeaksNotSelected   = fault.Absent("peaks", "nothing is sampled, as neither of their metrics is selected",
		"leave out the essential preset, or let the filters have "+semconv.PortIOPeak)
)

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
	if r.kernelHost().IsRecording() {
		out.Note(errNoPeaksInRecording)
		return
	}
	out.Begin(nil, "peaks")
	if !standard.answered && !hardware.answered {
		out.Hold()
		return
	}
	if err := r.findSampler(hardware.counters); err != nil {
		out.Note(err)
		return
	}
	if !r.Samples() {
		return
	}
	out.KeepSampling()

	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for i, direction := range trafficDirections {
		meter := &r.meters[i]
		labels := portLabels.Text(semconv.DirectionKey, direction)
		if rate, found := meter.Peak(now); found {
			out.FractionalLevel(r.metrics.peak, labels, rate)
		}
		// It is reported while it is still empty, so that its series starts before its first sample.
		r.reportUtilization(out, labels, meter)
	}
}

// findSampler returns why there is none, if that is so.
func (r *peakReader) findSampler(hardware []rdma.Counter) error {
	if r.sampler == nil && r.timer.isDue(r.kernelHost()) {
		r.sampler, r.whyNot = r.newTrafficSampler(hardware)
		if fault.IsAbsent(r.whyNot) {
			r.timer.restart()
		}
	}
	return r.whyNot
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
		r.pause()
		return nil
	}
	readings, err := r.sampler.sample()
	if err != nil {
		return err
	}
	link := burst.Link{Speed: r.bytesPerSecond.Load(), Nominal: r.driver.isSoftware()}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, reading := range readings {
		if reading != (burst.Reading{}) {
			r.meters[i].Add(reading, link)
		}
	}
	return nil
}

func (r *peakReader) pause() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.meters {
		r.meters[i].Pause()
	}
}

func (r *peakReader) close() {
	if r != nil && r.sampler != nil {
		r.sampler.close()
	}
}
