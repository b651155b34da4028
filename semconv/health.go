package semconv

// Metrics of an adapter's own health.
const (
	DeviceTemperature      = "rdma.device.temperature"
	DeviceTemperatureLimit = "rdma.device.temperature.limit"
	ReporterUp             = "rdma.device.reporter.up"
	ReporterErrors         = "rdma.device.reporter.errors"
	ReporterRecoveries     = "rdma.device.reporter.recoveries"
	DeviceUverbsUp         = "rdma.device.uverbs.up"
)

func healthMetrics() []Metric {
	bySensor := keys{SensorNameKey}
	byReporter := keys{ReporterNameKey}
	return group(FamilyPort, ofDevice, []entry{
		{DeviceTemperature, Gauge, "Cel", "device/hwmon/*/temp*_input", "Temperature of the chip or, on mlx5, also of the cable's module.", bySensor},
		{DeviceTemperatureLimit, Gauge, "Cel", "device/hwmon/*/temp*_{crit,max}", "The temperature that the device calls critical, or else its maximum.", bySensor},
		{ReporterUp, UpDown, "1", "devlink health", "1 if a health reporter of the driver is healthy, else 0.", byReporter},
		{ReporterErrors, Counter, "{error}", "devlink health", "Errors that a health reporter has seen.", byReporter},
		{ReporterRecoveries, Counter, "{recovery}", "devlink health", "Times that a health reporter has recovered from an error.", byReporter},
		{DeviceUverbsUp, UpDown, "1", "/sys/class/infiniband_verbs, /dev/infiniband", "1 if the device has the node through which programs open it, else 0.", keys{UverbsNameKey}},
	}...)
}
