package semconv

// Metrics that say how the reading itself goes. They have no series for a family that the host does not have.
const (
	ReaderUp            = "rdma.reader.up"
	ReaderErrors        = "rdma.reader.errors"
	ReaderTime          = "rdma.reader.time"
	ReaderAge           = "rdma.reader.age"
	ReaderDroppedSeries = "rdma.reader.dropped_series"
)

func readerMetrics() []Metric {
	metrics := group("", keys{ReaderNameKey, DeviceNameKey}, []entry{
		{ReaderUp, UpDown, "1", "", "0 if a read is stuck, if a read gave nothing at all, or while a source that the deadline cut off has never been read. Otherwise 1.", nil},
		{ReaderErrors, Counter, "{error}", "", "Failed reads, by their type: forbidden, malformed, timeout (a read is stuck), " +
			"deadline (the collection ended before the source was read), panic or unreadable.", keys{ErrorTypeKey}},
		{ReaderTime, Counter, "s", "", "Time spent reading.", nil},
		{ReaderAge, Gauge, "s", "", "Age of the oldest value that is repeated, because no new one could be read or the slow interval has not passed. " +
			"It is 0 if there is none. What is read seldom in any case, such as a speed or a quiet connection manager, does not count.", nil},
		{ReaderDroppedSeries, UpDown, "{series}", "", "Series left out because an instrument is at its limit. Absent if none are.", nil},
	}...)
	return withEssential(metrics, ReaderUp)
}
