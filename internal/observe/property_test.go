package observe_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/internal/family/flow"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// world is a host with one device and one flow, and a model of what each reader must get from them.
type world struct {
	t            *testing.T
	random       *rand.Rand
	kernel       *testkit.Kernel
	provider     *metric.MeterProvider
	readers      []*modelReader
	registration *observe.Registration

	plugged bool
	// raw is the device's counter. read is its value when it was last read, if hasSeries says that it has a series.
	raw, read uint64
	hasSeries bool

	flow    *flow.Flow
	flowRaw uint64
}

type modelReader struct {
	*metric.ManualReader
	delta bool
	// device and flow are the series of the two counters.
	device, flow modelSeries
}

type modelSeries struct {
	// owed is what the reader's next point must add. total is its last point, or 0 if its last collection had none.
	owed, total int64
}

// TestEachReaderGetsEachEventOnce lets readers collect at very different rates, while the device and the flow come and
// go and the library is restarted. Each point must have exactly the events that its reader has not had.
func TestEachReaderGetsEachEventOnce(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), kernel: testkit.NewKernel()}
			var readers []*metric.ManualReader
			for i := range 1 + int(seed*seed%23) {
				r := &modelReader{ManualReader: deltaReader(), delta: true}
				if i%3 == 2 {
					r = &modelReader{ManualReader: metric.NewManualReader()}
				}
				w.readers = append(w.readers, r)
				readers = append(readers, r.ManualReader)
			}
			w.provider = newProvider(readers...)
			for step := 0; step < 400 && !t.Failed(); step++ {
				w.step()
			}
		})
	}
}

func (w *world) step() {
	switch choice := w.random.IntN(20); {
	case choice == 0:
		w.toggleLibrary()
	case choice == 1:
		w.toggleDevice()
	case choice < 5:
		w.toggleFlow()
	case choice < 10:
		w.count()
	default:
		// The first readers collect often, and the last ones seldom.
		w.collect(w.readers[w.random.IntN(1+w.random.IntN(len(w.readers)))])
	}
}

func (w *world) toggleLibrary() {
	if w.registration == nil {
		w.registration = start(w.t, w.provider, w.kernel, testkit.FromZero)
		w.readDevice()
		return
	}
	testkit.Must(w.t, w.registration.Shutdown(w.t.Context()))
	w.registration = nil
	w.flow = nil
	w.endDeviceSeries()
	for _, r := range w.readers {
		r.flow.owed = 0
	}
}

func (w *world) toggleDevice() {
	if w.plugged {
		w.kernel.Remove(testkit.DeviceDir("mlx5_0"))
		w.plugged = false
		// One reader sees that it has gone. A replug that no collection sees is the engine's matter.
		w.collect(w.readers[0])
		return
	}
	w.kernel.AddMLX5("mlx5_0")
	w.plugged = true
	w.raw = w.random.Uint64N(1000)
	setCounter(w.kernel, "port_rcv_packets", w.raw)
}

func (w *world) toggleFlow() {
	if w.flow != nil {
		testkit.Must(w.t, w.flow.Unregister(w.t.Context()))
		w.flow = nil
		return
	}
	if w.registration == nil {
		return
	}
	w.flowRaw = w.random.Uint64N(1000)
	var err error
	w.flow, err = w.registration.Flows().Register("a", []string{semconv.FlowPackets}, func(dst []uint64) error {
		dst[0] = w.flowRaw
		return nil
	})
	testkit.Must(w.t, err)
}

func (w *world) count() {
	events := w.random.Uint64N(100)
	if w.plugged {
		w.raw += events
		setCounter(w.kernel, "port_rcv_packets", w.raw)
	}
	if w.flow != nil {
		w.flowRaw += events
		for _, r := range w.readers {
			r.flow.owed += int64(events)
		}
	}
}

// readDevice is what a read of the engine does. A series counts from the read that first sees it.
func (w *world) readDevice() {
	if !w.plugged {
		w.endDeviceSeries()
		return
	}
	if w.hasSeries {
		for _, r := range w.readers {
			r.device.owed += int64(w.raw - w.read)
		}
	}
	w.read = w.raw
	w.hasSeries = true
}

// endDeviceSeries drops what the readers have not collected yet. Only a flow has a last point.
func (w *world) endDeviceSeries() {
	w.hasSeries = false
	for _, r := range w.readers {
		r.device.owed = 0
	}
}

func (w *world) collect(r *modelReader) {
	if w.registration != nil {
		w.readDevice()
	}
	want(w.t, r.ManualReader,
		"port.packets receive -> "+r.device.next(w.hasSeries, r.delta),
		"mlx5.flow.packets -> "+r.flow.next(w.flow != nil || r.flow.owed > 0, r.delta))
}

// next returns the value that the reader must export now.
func (s *modelSeries) next(hasPoint, delta bool) string {
	if !hasPoint {
		s.total = 0
		return "none"
	}
	gained := s.owed
	s.owed = 0
	s.total += gained
	if delta {
		return fmt.Sprint(gained)
	}
	return fmt.Sprint(s.total)
}
