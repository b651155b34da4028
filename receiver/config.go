package rdmareceiver

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otelrdma/otelrdma/internal/collect"
)

// Config is the receiver's configuration. Each field is the option of the same name in package instrument.
type Config struct {
	scraperhelper.ControllerConfig `mapstructure:",squash"`

	// RootPath is a directory that holds sys/ and proc/, or a recording.
	RootPath string `mapstructure:"root_path"`

	// Families, Devices and Metrics are globs that select, and their Without forms are globs that exclude.
	// What matches both is excluded.
	Families        []string `mapstructure:"families"`
	WithoutFamilies []string `mapstructure:"without_families"`
	Devices         []string `mapstructure:"devices"`
	WithoutDevices  []string `mapstructure:"without_devices"`
	Metrics         []string `mapstructure:"metrics"`
	WithoutMetrics  []string `mapstructure:"without_metrics"`
	// EssentialMetrics keeps only a preset of at most 15 series a port.
	EssentialMetrics bool `mapstructure:"essential_metrics"`

	// PerCPU gives a series for each CPU, where the kernel has values for each.
	PerCPU bool `mapstructure:"per_cpu"`
	// EBPF traces the NFS server and, with PerCPU, reads RDS for each CPU.
	EBPF bool `mapstructure:"ebpf"`
	// RDSPeers adds series for each RDS connection.
	RDSPeers bool `mapstructure:"rds_peers"`
	// Owners adds who holds each device's objects, and the devices inside pods.
	Owners bool `mapstructure:"owners"`
	// Optics adds the readings of transceivers.
	Optics bool `mapstructure:"optics"`
	// Neighbors adds the switch and the port at the other end of each cable.
	Neighbors bool `mapstructure:"neighbors"`
	// UnsafeReads also reads what has crashed or stalled hosts.
	UnsafeReads bool `mapstructure:"unsafe_reads"`

	// ExpectedPorts, ExpectedSpeed and ExpectedFirmware are what the checks compare with. The speed is written as
	// "400G" or "400Gb/s", and the firmware is a list of globs.
	ExpectedPorts    int      `mapstructure:"expected_ports"`
	ExpectedSpeed    string   `mapstructure:"expected_speed"`
	ExpectedFirmware []string `mapstructure:"expected_firmware"`

	// SlowInterval is how often what is costly and rarely moves is read; 0 is at every collection.
	SlowInterval time.Duration `mapstructure:"slow_interval"`
	// Peaks is how often each port's traffic is sampled between collections; 0 is never.
	Peaks time.Duration `mapstructure:"peaks"`

	// ReadTimeout is the deadline of a whole collection.
	ReadTimeout time.Duration `mapstructure:"read_timeout"`
	// CountFromZero starts counters at 0 and not at the kernel's value.
	CountFromZero bool `mapstructure:"count_from_zero"`
	// MaxOpenFiles is how many sysfs files stay open between collections.
	MaxOpenFiles int `mapstructure:"max_open_files"`
	// MaxSeries is how many series a metric may have; 0 is no limit.
	MaxSeries int `mapstructure:"max_series"`

	_ struct{} // This forbids literals without keys, so that fields can be added.
}

// Validate checks all but RootPath, which need only exist on the host that runs the receiver.
func (c *Config) Validate() error {
	config := c.engineConfig()
	_, speedErr := collect.ParseSpeed(c.ExpectedSpeed)
	if speedErr != nil {
		speedErr = fmt.Errorf("expected_speed: %w", speedErr)
	}
	return errors.Join(
		config.Validate(),
		speedErr,
		checkUnit("collection_interval", c.CollectionInterval),
		checkUnit("timeout", c.Timeout),
		checkUnit("slow_interval", c.SlowInterval),
		checkUnit("peaks", c.Peaks),
		checkUnit("read_timeout", c.ReadTimeout))
}

// checkUnit refuses a duration that can only be a number without its unit, which the Collector takes for nanoseconds.
func checkUnit(key string, duration time.Duration) error {
	if duration > 0 && duration < time.Millisecond {
		return fmt.Errorf("%s is only %v; write it with a unit, as in 5s", key, duration)
	}
	return nil
}

func (c *Config) engineConfig() collect.Config {
	speed, _ := collect.ParseSpeed(c.ExpectedSpeed) // Validate reports the error.
	return collect.Config{
		Root:            c.RootPath,
		Families:        collect.Filter{Include: c.Families, Exclude: c.WithoutFamilies},
		Devices:         collect.Filter{Include: c.Devices, Exclude: c.WithoutDevices},
		Metrics:         collect.Filter{Include: c.Metrics, Exclude: c.WithoutMetrics},
		Essential:       c.EssentialMetrics,
		PerCPU:          c.PerCPU,
		EBPF:            c.EBPF,
		RDSPeers:        c.RDSPeers,
		Owners:          c.Owners,
		Optics:          c.Optics,
		Neighbors:       c.Neighbors,
		UnsafeReads:     c.UnsafeReads,
		Expected:        collect.Expected{Ports: c.ExpectedPorts, Speed: speed, Firmware: c.ExpectedFirmware},
		SlowInterval:    c.SlowInterval,
		PeakPeriod:      c.Peaks,
		ReadTimeout:     c.ReadTimeout,
		CountFromZero:   c.CountFromZero,
		MaxOpenFiles:    c.MaxOpenFiles,
		MaxSeries:       c.MaxSeries,
		EnterNamespaces: true,
	}
}
