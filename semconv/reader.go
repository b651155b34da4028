package semconv

// Metrics of the readers themselves. A family that the host does not have has none.
const (
	ReaderUp            = "rdma.reader.up"
	ReaderErrors        = "rdma.reader.errors"
	ReaderTime          = "rdma.reader.time"
	ReaderAge           = "rdma.reader.age"
	ReaderDroppedSeries = "rdma.reader.dropped_series"
)

func readerMetrics() []Metric {
	return group("", keys{ReaderNameKey, DeviceNameKey}, []entry{
		{ReaderUp, UpDown, "1", "", "0 if a read is stuck or gave nothing at all, else 1.", nil},
		{ReaderErrors, Counter, "{error}", "", "Failed reads: forbidden, malformed, timeout, panic or unreadable.", keys{ErrorTypeKey}},
		{ReaderTime, Counter, "s", "", "Time spent reading.", nil},
		{ReaderAge, Gauge, "s", "", "Age of the oldest value that is repeated for want of a new one; 0 if all are new.", nil},
		{ReaderDroppedSeries, UpDown, "{series}", "", "Series left out because an instrument is at its limit. Absent if none are.", nil},
	}...)
}
