package recording

// These are keys of the format, for tests that set a host's answers: that of a question without an argument, and those
// of the two eBPF probes.
const (
	All    = "all"
	RDS    = "rds"
	Server = "nfs_server"
)
