package semconv

// CheckFailing has the findings of "otelrdma check" that need no earlier reading.
const CheckFailing = "rdma.check.failing"

func checkMetrics() []Metric {
	metrics := group(FamilyCheck, keys{DeviceNameKey, PortNumberKey}, entry{
		CheckFailing, UpDown, "1", "",
		"1 while a check fails or warns, and absent otherwise. A finding about the whole host has no device.",
		keys{CheckNameKey, CheckStatusKey},
	})
	return withEssential(metrics, CheckFailing)
}
