package readers

// Option changes how [OpenWith] opens a host.
type Option interface{ apply(*settings) }

type settings struct {
	maxOpenFiles int
	keepSockets  bool
}

type optionFunc func(*settings)

func (f optionFunc) apply(s *settings) { f(s) }

// WithMaxOpenFiles sets how many sysfs files the host's readers keep open between reads, which makes those reads
// cheaper. A port has about 22. The default is 512, and 0 keeps none. Whatever the count, the readers take no more
// than a quarter of the process's limit on open files.
func WithMaxOpenFiles(count int) Option {
	return optionFunc(func(s *settings) { s.maxOpenFiles = count })
}

// WithKeptSockets keeps the sockets for netlink, ethtool and RDS open until [Host.Close]. Without it, each call
// opens and closes its own. It suits a program that reads often or reads many ports, but a kernel module cannot be
// unloaded while one of its sockets is open.
func WithKeptSockets() Option {
	return optionFunc(func(s *settings) { s.keepSockets = true })
}
