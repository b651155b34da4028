package ports

import (
	"errors"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/internal/transceiver"
	"github.com/otelrdma/otelrdma/semconv"
)

// sensorMetrics are the metrics of one quantity that a module measures.
type sensorMetrics struct {
	reading, limit *collect.Metric
	hasLanes       bool
}

var (
	moduleInfo        = collect.Named(semconv.ModuleInfo)
	moduleTemperature = sensorMetrics{reading: collect.Named(semconv.ModuleTemperature), limit: collect.Named(semconv.ModuleTemperatureLimit)}
	moduleVoltage     = sensorMetrics{reading: collect.Named(semconv.ModuleVoltage), limit: collect.Named(semconv.ModuleVoltageLimit)}
	modulePower       = sensorMetrics{reading: collect.Named(semconv.ModulePower), limit: collect.Named(semconv.ModulePowerLimit), hasLanes: true}
	moduleBias        = sensorMetrics{reading: collect.Named(semconv.ModuleBias), limit: collect.Named(semconv.ModuleBiasLimit), hasLanes: true}
)

// opticsReader reads the module in a netdev's port.
//
// It takes care not to ask an empty cage, because mlx5 in many kernels logs an error each time
// (mlx5_query_mcia in drivers/net/ethernet/mellanox/mlx5/core/port.c, as of Linux 6.1).
type opticsReader struct {
	*port
	netdev string
	// seemsEmpty is set once a port without a link, and without a reason for that, has failed to show a module.
	// A change of the link makes a new reader.
	seemsEmpty bool
}

// newOptics returns the source of the module in a netdev's port.
func (p *port) newOptics(netdev string) *collect.Source {
	r := &opticsReader{port: p, netdev: netdev}
	return p.newSeldomSource("module of "+netdev, r.read)
}

func (r *opticsReader) subject() string { return "module of " + r.netdev }

func (r *opticsReader) read(out *collect.Output) error {
	module, err := r.ask()
	if err != nil {
		return err
	}
	if module.Failure != "" {
		out.Fail(fault.Wrap(r.subject(), errors.New(module.Failure)))
	}
	labels := r.labels(out).Text(semconv.InterfaceKey, r.netdev)
	identity := labels.Text(semconv.VendorKey, module.Vendor).Text(semconv.ModelKey, module.Model).Text(semconv.SerialNumberKey, module.Serial)
	out.Level(moduleInfo, identity, 1)
	moduleTemperature.report(out, labels, module.Temperature)
	moduleVoltage.report(out, labels, module.Voltage)
	modulePower.report(out, labels.Text(semconv.DirectionKey, semconv.Receive), module.ReceivePower)
	modulePower.report(out, labels.Text(semconv.DirectionKey, semconv.Transmit), module.TransmitPower)
	moduleBias.report(out, labels, module.Bias)
	return nil
}

// ask returns an error of absence if the cage is empty, or may well be.
func (r *opticsReader) ask() (transceiver.Module, error) {
	absent := func(cause string) (transceiver.Module, error) {
		return transceiver.Module{}, fault.Absent(r.subject(), cause, "")
	}
	// Other drivers lack the call that reads an exact range. ice then reads blocks that take in the latched bytes
	// (ice_get_module_eeprom), and i40e and mlx4 log each module that they cannot read.
	if r.driver != mlx5 && r.driver != bnxt {
		return absent("only those of mlx5 and bnxt_en are read, since other drivers may clear the module's flags")
	}
	state, err := topology.ReadNetdevState(r.kernelHost(), r.netdev)
	if err != nil {
		// Most copies of sysfs lack the netdevs. A module that can be read is better than none.
		state = topology.NetdevHasLink
	}
	if state == topology.NetdevDisabled {
		// That is how most uncabled ports are left, and the kernel then gives no reason (net/ethtool/linkstate.c).
		return absent("not read while the netdev is set down")
	}
	// The state lags behind a pulled cable by up to a second, so the reason is asked in any case. That costs the
	// firmware nothing while there is a link. If it fails, the source of rdma.port.link_down.info says so.
	reason, _ := netdev.LinkDownReason.Ask(r.kernelHost(), r.netdev)
	mayBeEmpty := state == topology.NetdevWithoutLink && reason == ""
	if reason == netdev.NoCable || (mayBeEmpty && r.seemsEmpty) {
		return absent("the port has no cable")
	}

	module, err := netdev.Module.Ask(r.kernelHost(), r.netdev)
	kind := fault.KindOf(err)
	switch {
	case err == nil:
		return module, nil
	case errors.Is(kind, fault.ErrForbidden):
		// The subject is the same for all ports, so that the user is told once.
		return module, fault.Wrap("transceiver modules", err).WithRemedy("optics need CAP_NET_ADMIN")
	case kind == nil && mayBeEmpty:
		// Drivers have no error number of their own for an empty cage.
		r.seemsEmpty = true
		return absent("the port has no cable")
	}
	return module, fault.Wrap(r.subject(), err)
}

func (m sensorMetrics) report(out *collect.Output, labels *collect.Labels, sensor transceiver.Sensor) {
	for _, reading := range sensor.Readings {
		ofReading := labels
		if m.hasLanes {
			ofReading = labels.Int(semconv.LaneKey, reading.Lane)
		}
		out.FractionalLevel(m.reading, ofReading, reading.Value)
	}
	reportLimits := func(limits *transceiver.Limits, low, high string) {
		if limits != nil {
			out.FractionalLevel(m.limit, labels.Text(semconv.LimitTypeKey, low), limits.Low)
			out.FractionalLevel(m.limit, labels.Text(semconv.LimitTypeKey, high), limits.High)
		}
	}
	reportLimits(sensor.Alarm, semconv.LimitLowCritical, semconv.LimitHighCritical)
	reportLimits(sensor.Warning, semconv.LimitLowDegraded, semconv.LimitHighDegraded)
}
