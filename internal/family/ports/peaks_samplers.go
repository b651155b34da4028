package ports

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/internal/burst"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// trafficSampler is a way to read a port's bytes in both directions, with two firmware commands at most.
// The values must be those of the moment: a counter that is brought up to date only now and then would
// make a burst of each step.
type trafficSampler interface {
	sample() (trafficReadings, error)
	close()
}

// trafficReadings has a reading for each of trafficDirections, or the zero value for one that has none.
type trafficReadings [len(trafficDirections)]burst.Reading

// newTrafficSampler takes the port's hardware counters. It returns an error of absence if the port has no such way.
func (p *port) newTrafficSampler(hardware []rdma.Counter) (trafficSampler, error) {
	switch {
	case p.driver.hasCurrentTraffic:
		return p.newNetlinkSampler(hardware)
	case p.driver.trafficWraps:
		// This is ocrdma, which asks its firmware once a second at most (ocrdma_update_stats in hw/ocrdma/ocrdma_stats.c).
	case p.driver == mlx4 && p.isEthernet():
		// Each file costs a command for every counter that a queue pair has taken (iboe_process_mad in hw/mlx4/mad.c).
	case p.driver.hasStandard, p.driver == unknownDriver:
		return p.newFileSampler()
	}
	return nil, p.noPeaks("its driver has no counter of bytes that is known to be up to date and cheap to read", "")
}

func (p *port) noPeaks(cause, remedy string) error {
	return fault.Absent("peaks of "+p.rdma.Name(), cause, remedy)
}

// fileSampler reads the two files of counters/ that count data, one for each of trafficDirections.
type fileSampler [2]*host.File

func (p *port) newFileSampler() (trafficSampler, error) {
	h := p.kernelHost()
	dir := topology.PortDir(p.rdma.Name(), p.Number) + "/counters/"
	if !h.Exists(dir+receivedDataFile) || !h.Exists(dir+sentDataFile) {
		return nil, p.noPeaks("sysfs has no counters/ directory for it", "in a container, "+mountHostSys)
	}
	return &fileSampler{h.File(dir + receivedDataFile), h.File(dir + sentDataFile)}, nil
}

func (s *fileSampler) sample() (readings trafficReadings, err error) {
	for i, file := range s {
		asked := time.Now()
		words, err := file.Uint()
		if err != nil {
			return readings, err
		}
		// These are a narrow counter that has stopped and a failed device's answer. The port's counters report both.
		if words == math.MaxUint32 || words == math.MaxUint64 {
			continue
		}
		readings[i] = burst.Reading{Bytes: words * bytesPerWord, Asked: asked, Answered: time.Now()}
	}
	return readings, nil
}

func (s *fileSampler) close() {
	for _, file := range s {
		file.Close()
	}
}

// netlinkSampler reads all hardware counters with one request. The files of hw_counters/ will not do, because the kernel
// answers for them from a cache (update_hw_stats in core/sysfs.c).
type netlinkSampler struct {
	host    *host.Host
	address nldev.Port
	subject string
	// names has the counters that add up to the bytes of each of trafficDirections.
	names    [2][]string
	counters []nldev.Counter
}

var errNoBytes = errors.New("its counters of bytes are no longer there")

func (p *port) newNetlinkSampler(hardware []rdma.Counter) (trafficSampler, error) {
	s := &netlinkSampler{host: p.kernelHost(), subject: fmt.Sprintf("traffic of %s port %d", p.rdma.Name(), p.Number)}
	for i, direction := range trafficDirections {
		s.names[i] = p.driver.spellingOf(semconv.PortIO, direction, hardware)
		if s.names[i] == nil {
			return nil, p.noPeaks("its driver counts no bytes in this kernel", "")
		}
	}
	devices, err := nldev.Devices.Ask(s.host, host.All{})
	if err != nil && !fault.IsAbsent(err) && !isNetlinkBarred(err) {
		return nil, fault.Wrap(s.subject, err)
	}
	at := slices.IndexFunc(devices, func(d nldev.Device) bool { return d.Name == p.rdma.Name() })
	if at < 0 {
		return nil, p.noPeaks("its traffic can be sampled only through netlink, which does not know it",
			"run in the device's network namespace, with AF_NETLINK allowed")
	}
	s.address = nldev.Port{Device: devices[at].Index, Number: uint32(p.Number)}
	return s, nil
}

func (s *netlinkSampler) sample() (readings trafficReadings, err error) {
	asked := time.Now()
	s.counters, err = nldev.PortCounters.AskAgain(s.host, s.address, s.counters)
	if err != nil {
		return readings, fault.Wrap(s.subject, err)
	}
	answered := time.Now()
	for i, names := range s.names {
		readings[i] = burst.Reading{Asked: asked, Answered: answered}
		found := false
		for _, counter := range s.counters {
			if slices.Contains(names, counter.Name) {
				readings[i].Bytes += counter.Value
				found = true
			}
		}
		if !found {
			return readings, fault.Wrap(s.subject, errNoBytes)
		}
	}
	return readings, nil
}

func (*netlinkSampler) close() {}
