package semconv

// Metrics of the transceiver module in an Ethernet port. They are read every five minutes, and when the link changes.
const (
	ModuleInfo             = "rdma.port.module.info"
	ModuleTemperature      = "rdma.port.module.temperature"
	ModuleTemperatureLimit = "rdma.port.module.temperature.limit"
	ModuleVoltage          = "rdma.port.module.voltage"
	ModuleVoltageLimit     = "rdma.port.module.voltage.limit"
	ModulePower            = "rdma.port.module.power"
	ModulePowerLimit       = "rdma.port.module.power.limit"
	ModuleBias             = "rdma.port.module.bias"
	ModuleBiasLimit        = "rdma.port.module.bias.limit"
)

// The values of LimitTypeKey. A module calls the critical limits alarms, and the others warnings.
const (
	LimitHighCritical = "high.critical"
	LimitHighDegraded = "high.degraded"
	LimitLowDegraded  = "low.degraded"
	LimitLowCritical  = "low.critical"
)

func moduleMetrics() []Metric {
	const (
		source = "the module's memory"
		needs  = " Needs optics."
	)
	byLimit := keys{LimitTypeKey}
	return group(FamilyEthtool, ofNetdev, []entry{
		{ModuleInfo, UpDown, "1", source, "Always 1; its attributes describe the module or cable." + needs, keys{VendorKey, ModelKey, SerialNumberKey}},
		{ModuleTemperature, Gauge, "Cel", source, "Temperature of the module." + needs, nil},
		{ModuleTemperatureLimit, Gauge, "Cel", source, "The module's own limits for its temperature." + needs, byLimit},
		{ModuleVoltage, Gauge, "V", source, "Supply voltage of the module." + needs, nil},
		{ModuleVoltageLimit, Gauge, "V", source, "The module's own limits for its voltage." + needs, byLimit},
		{ModulePower, Gauge, "W", source, "Optical power on a lane." + needs, keys{DirectionKey, LaneKey}},
		{ModulePowerLimit, Gauge, "W", source, "The module's own limits for the optical power of each lane." + needs, keys{DirectionKey, LimitTypeKey}},
		{ModuleBias, Gauge, "A", source, "Bias current of a lane's laser." + needs, keys{LaneKey}},
		{ModuleBiasLimit, Gauge, "A", source, "The module's own limits for the bias current of each lane." + needs, byLimit},
	}...)
}
