package instrument

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/otelrdma/otelrdma/internal/observe"
)

// Option configures [Start].
type Option interface{ apply(*observe.Settings) }

type option func(*observe.Settings)

func (o option) apply(s *observe.Settings) { o(s) }

// WithMeterProvider sets the provider. By default, or if provider is nil, the global one is used.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return option(func(s *observe.Settings) {
		if provider != nil {
			s.Provider = provider
		}
	})
}

// WithRoot reads a directory that holds sys/ and proc/, such as /host in a container, or a file made by
// "otelrdma record". Each collection plays the next moment of such a recording.
func WithRoot(root string) Option { return option(func(s *observe.Settings) { s.Root = root }) }

// WithFamilies keeps only the families that match one of the [path.Match] patterns, such as "port" or "nfs".
// Package semconv has a constant for each family. A pattern that matches none is an error, which lists them all.
// As with every filter, the patterns of several calls add up, and no pattern at all keeps everything.
func WithFamilies(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Families.Include = append(s.Families.Include, patterns...) })
}

// WithoutFamilies leaves out the families that match. Exclusion wins over inclusion.
func WithoutFamilies(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Families.Exclude = append(s.Families.Exclude, patterns...) })
}

// WithDevices keeps only the devices whose names match. The others are never read.
func WithDevices(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Devices.Include = append(s.Devices.Include, patterns...) })
}

// WithoutDevices leaves out the devices whose names match. Exclusion wins over inclusion.
func WithoutDevices(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Devices.Exclude = append(s.Devices.Exclude, patterns...) })
}

// WithMetrics keeps only the metrics whose names match. A file that feeds none of them is not read.
// A pattern that matches no metric is an error.
func WithMetrics(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Metrics.Include = append(s.Metrics.Include, patterns...) })
}

// WithoutMetrics leaves out the metrics whose names match. Exclusion wins over inclusion.
func WithoutMetrics(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Metrics.Exclude = append(s.Metrics.Exclude, patterns...) })
}

// WithEssentialMetrics keeps only a preset of at most 15 series a port, for backends that bill by series.
// The other filters narrow it further.
func WithEssentialMetrics() Option { return option(func(s *observe.Settings) { s.Essential = true }) }

// WithPerCPU gives a series for each CPU, in place of the total, wherever the kernel has values for each.
func WithPerCPU() Option { return option(func(s *observe.Settings) { s.PerCPU = true }) }

// WithEBPF traces the NFS/RDMA server and, together with [WithPerCPU], reads RDS for each CPU.
// It needs CAP_SYS_ADMIN, and keeps those modules loaded until Shutdown.
func WithEBPF() Option { return option(func(s *observe.Settings) { s.EBPF = true }) }

// WithRDSPeers adds series for each RDS connection.
func WithRDSPeers() Option { return option(func(s *observe.Settings) { s.RDSPeers = true }) }

// WithOwners adds which processes, containers, pods and Slurm or PBS jobs hold each device's objects.
func WithOwners() Option { return option(func(s *observe.Settings) { s.Owners = true }) }

// WithOptics adds the readings of the transceivers in Ethernet ports. It needs CAP_NET_ADMIN.
func WithOptics() Option { return option(func(s *observe.Settings) { s.Optics = true }) }

// WithNeighbors adds the switch and the port at the other end of each cable. On InfiniBand it sends two queries to
// that switch each time a link comes up, and needs access to /dev/infiniband/umad*. No other option sends anything.
// On Ethernet it listens for LLDP, and needs CAP_NET_RAW.
func WithNeighbors() Option { return option(func(s *observe.Settings) { s.Neighbors = true }) }

// WithExpectedPorts makes rdma.check.failing report a host that has fewer active physical ports than this.
// With [WithExpectedSpeed], only the ports that have that speed count. The default, 0, expects no number.
func WithExpectedPorts(count int) Option {
	return option(func(s *observe.Settings) { s.Expected.Ports = count })
}

// WithExpectedSpeed sets the speed that the ports which carry jobs must have at least, such as 400e9.
// By default, or with 0, the checks compare each port with the others of its kind.
func WithExpectedSpeed(bitsPerSecond uint64) Option {
	return option(func(s *observe.Settings) { s.Expected.Speed = bitsPerSecond })
}

// WithExpectedFirmware makes rdma.check.failing report each adapter whose firmware version matches none of the
// [path.Match] patterns, such as "28.43.*". The patterns of several calls add up.
func WithExpectedFirmware(patterns ...string) Option {
	return option(func(s *observe.Settings) { s.Expected.Firmware = append(s.Expected.Firmware, patterns...) })
}

// WithUnsafeReads also reads what has crashed or stalled hosts: a device's own hw_counters, the NFS
// server's counters on Oracle's kernel 5.4, the netdevs of virtual functions, and RDS's receive queue.
func WithUnsafeReads() Option { return option(func(s *observe.Settings) { s.UnsafeReads = true }) }

// WithReadTimeout sets the deadline of a whole collection. The default is two seconds.
func WithReadTimeout(timeout time.Duration) Option {
	return option(func(s *observe.Settings) { s.ReadTimeout = timeout })
}

// WithCountFromZero starts every counter at 0 instead of the kernel's value. Use it with a delta exporter, which would
// otherwise report all that happened since boot in its first interval. Start then reads the counters once, to have
// a baseline. It is the default if OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE is delta.
func WithCountFromZero() Option { return option(func(s *observe.Settings) { s.CountFromZero = true }) }

// WithoutCountFromZero starts every counter at the kernel's value, whatever the environment prefers. It is for
// a program whose exporter is cumulative although OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE is delta.
// If it is given together with [WithCountFromZero], the later one wins.
func WithoutCountFromZero() Option {
	return option(func(s *observe.Settings) { s.CountFromZero = false })
}

// WithMaxOpenFiles sets how many sysfs files stay open between collections; a port has about 22.
// The default is 512. No more than a quarter of the process's limit is ever used.
func WithMaxOpenFiles(count int) Option {
	return option(func(s *observe.Settings) { s.MaxOpenFiles = count })
}

// WithMaxSeries sets how many series an instrument may have, where 0 means no limit. The default is 1,999, which is
// the most that the SDK accepts unless its own cardinality limit is raised too.
func WithMaxSeries(count int) Option {
	return option(func(s *observe.Settings) { s.MaxSeries = count })
}

// WithErrorHandler sets the function that gets an error, once, for each thing that cannot be read. By default, or if
// handler is nil, that is otel.Handle. It is called during collections and by [Flow.Unregister], so it must be safe for
// concurrent use, and must not block or create instruments.
func WithErrorHandler(handler func(error)) Option {
	return option(func(s *observe.Settings) {
		if handler != nil {
			s.OnError = handler
		}
	})
}
