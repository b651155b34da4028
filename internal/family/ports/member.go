package ports

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/semconv"
)

// errNoStatistics is returned for a netdev that gives this source nothing to export, because none of its statistics is
// known or because another port reads them. With a nil error, the engine would export rdma.reader.up = 1 for an ethtool
// reader that has no series. With an error of absence it exports nothing, and counts no failure.
var errNoStatistics = fault.Absent("ethtool statistics", "the netdev has none that are known", "")

// An ethtool call holds the RTNL lock. After two slow calls in a row, the next is put off for backoffFactor times as
// long as the last one took, so that we hold the lock for 0.5% of the time. maxBackoff is shorter than the five
// minutes after which a series that is not read would end.
const (
	slowCall      = 250 * time.Millisecond
	backoffFactor = 200
	maxBackoff    = 4 * time.Minute
)

// memberReader reads the ethtool statistics of one physical netdev.
type memberReader struct {
	*port
	netdev string
	reader *ethtool.Reader
	inBond bool
	// sharesFunction is set if the netdev belongs to the function that answers for the port's counters.
	sharesFunction bool

	lastCallWasSlow bool
	// nextCall is the time before which the netdev is not asked again.
	nextCall time.Time

	// last has the statistics that are repeated between the slow rounds.
	last *lastStatistics
}

// newMember takes the netdev's name, and its ID as [ethtool.ID] gives it.
func (p *port) newMember(netdev string, id uint64, inBond bool) *collect.Source {
	r := &memberReader{
		port:           p,
		netdev:         netdev,
		reader:         ethtool.NewReader(p.host, netdev),
		last:           p.lastStatisticsOf(netdevKey{netdev, id}),
		inBond:         inBond,
		sharesFunction: !inBond || topology.DeviceFunction(p.kernelHost(), p.rdma.Name()).HasNetdev(netdev),
	}
	source := p.newSource(netdev, p.underRTNL(), r.read)
	source.Family = semconv.FamilyEthtool
	source.Identity = p.netdevIdentity(netdev, id)
	source.Close = func() { p.netdevAssignments.release(r) }
	return source
}

func (r *memberReader) read(out *collect.Output) error {
	if r.leavesNetdevToAdapter() {
		return errNoStatistics
	}
	acquired := r.netdevAssignments.acquire(r)
	if !acquired {
		return errNoStatistics
	}
	if r.wouldBeStale() {
		r.last.expire()
		return staleStatistics(r.netdev)
	}
	if time.Now().Before(r.nextCall) {
		out.Defer()
		return nil
	}

	if r.canRepeat() {
		out.BeginRepeated("", r.last.readAt)
		r.report(out, r.last.values)
		return nil
	}

	values, err := r.callEthtool()
	anyKnown, gaveTraffic := r.report(out, values)
	if r.slow.isOn() {
		r.last.update(&r.slow, statisticsTableFor(r.driver, values), values)
	}
	failed := err != nil && !fault.IsAbsent(err)
	if r.lacksTraffic.Load() && !gaveTraffic && !failed {
		// The netdev was the last place where the port's traffic could have been.
		out.Note(errNoCounters)
	}
	if err != nil || anyKnown {
		return err
	}

	// A netdev without a known statistic is not worth the lock at every collection.
	r.nextCall = time.Now().Add(r.costlyRefreshInterval())
	// A software device runs on any netdev, so there it is nothing to report.
	if len(values) > 0 && r.wantsStatistics && !r.driver.isSoftware() {
		out.Note(unknownStatistics(r.netdev, len(values)))
	}
	return errNoStatistics
}

// leavesNetdevToAdapter reports whether this is a software port whose netdev also has a device of its adapter's driver.
// Software answers sooner than any firmware. If it took the netdev until that device had its turn, the first
// collection would have the statistics twice.
func (r *memberReader) leavesNetdevToAdapter() bool {
	if !r.driver.isSoftware() || r.netdevAssignments.isAssigned(r.netdev) {
		return false
	}
	h := r.kernelHost()
	// Older kernels list the software devices under the netdev's function too.
	return slices.ContainsFunc(topology.NetdevFunction(h, r.netdev).Devices(), func(name string) bool {
		return name != r.rdma.Name() && r.Devices.Allows(name) && topology.SoftwareDriverOf(h, name) == topology.NotSoftware
	})
}

// canRepeat reports whether the last statistics may stand. They may not if they are all that tells the port's traffic.
func (r *memberReader) canRepeat() bool {
	givesTraffic := r.lacksTraffic.Load() || r.traffic.isFrom(netdevStatistics)
	return !givesTraffic && !r.slow.isDue(&r.last.slowValue)
}

// wouldBeStale reports whether an ethtool call would only repeat old values. mlx5 ignores the firmware's errors there,
// and gives what it last had (drivers/net/ethernet/mellanox/mlx5/core/en_stats.c). Only the port's counters show the failure.
func (r *memberReader) wouldBeStale() bool {
	return r.driver == mlx5 && r.sharesFunction && r.firmwareRefuses.Load()
}

// callEthtool reads the statistics, and puts the next call off if this one and the last were slow.
func (r *memberReader) callEthtool() ([]ethtool.Statistic, error) {
	began := time.Now()
	values, err := r.reader.Statistics()
	took := time.Since(began)

	isSlow := took > slowCall
	if isSlow && r.lastCallWasSlow {
		r.nextCall = time.Now().Add(min(took*backoffFactor, maxBackoff))
	}
	r.lastCallWasSlow = isSlow
	return values, err
}

// report exports the statistics that are in the table of the netdev's driver. It says whether there were any, and
// whether some were reported as the port's traffic.
func (r *memberReader) report(out *collect.Output, values []ethtool.Statistic) (anyKnown, gaveTraffic bool) {
	portLabels := r.labels(out)
	netdevLabels := portLabels.Text(semconv.InterfaceKey, r.netdev)
	// Traffic has the port's attributes wherever it comes from. But each member of a bond is a source of its own, and
	// two sources cannot share a series.
	trafficLabels := portLabels
	if r.inBond {
		trafficLabels = netdevLabels
	}

	lacksTraffic := r.lacksTraffic.Load()
	table := statisticsTableFor(r.driver, values)
	for _, value := range values {
		s := table[value.Name]
		if s == nil || s.isSuperseded(values) {
			continue
		}
		anyKnown = true
		if !s.isTraffic() {
			reportStatistic(out, netdevLabels, s, value)
			continue
		}
		if lacksTraffic {
			r.traffic.offer(netdevStatistics)
		}
		if r.traffic.isFrom(netdevStatistics) {
			reportStatistic(out, trafficLabels, s, value)
			gaveTraffic = true
		}
	}
	return anyKnown, gaveTraffic
}

func reportStatistic(out *collect.Output, labels *collect.Labels, s *statistic, value ethtool.Statistic) {
	labels = labels.Text(s.key, s.value).Int(s.numberKey, s.number)
	switch {
	case s.metric.Kind != semconv.Gauge:
		out.Count(s.metric, labels, series.Reading{
			Value: value.Value,
			Scale: s.scale,
			Rule:  s.rule,
			Part:  series.Part{Name: value.Name},
		})
	case s.scale == series.Percent && value.Value == math.MaxUint32:
		// The register has 32 bits, so the engine would not recognise a failed device's answer of all ones.
		out.Fail(fault.Malformed("ethtool statistic "+value.Name, "a percentage", strconv.FormatUint(value.Value, 10)))
	case s.metric.IsFloat():
		out.ScaledLevel(s.metric, labels, value.Value, s.scale)
	default:
		out.Level(s.metric, labels, value.Value)
	}
}
