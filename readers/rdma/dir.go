package rdma

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

// counterDir is a directory with one number in each file. The numbers are printed by show_pma_counter and
// show_hw_stats in drivers/infiniband/core/sysfs.c.
type counterDir struct {
	host *host.Host
	path string
	// settled means that the directory cannot change any more, so that it is listed only once.
	settled bool

	listed  bool
	listErr error
	names   []string // in the order in which they are to be read
	has     map[string]bool
	files   map[string]*host.File
}

// list brings the names up to date, and closes the files that are gone.
func (c *counterDir) list() error {
	if c.listed && c.settled {
		return c.listErr
	}
	entries, err := c.host.List(c.path)
	if err != nil && !fault.IsAbsent(err) {
		return err
	}
	c.listed = true
	c.listErr = err
	// lifespan is no counter. It sets how long the kernel caches the other files.
	c.names = slices.DeleteFunc(host.Names(entries), func(name string) bool { return name == "lifespan" })
	// The kernel caches mlx5's answer only when this counter is read. Any that is read before it asks the firmware again.
	for _, first := range []string{"rx_write_requests", "vport_rx_write_requests"} {
		if at := slices.Index(c.names, first); at > 0 {
			c.names = slices.Insert(slices.Delete(c.names, at, at+1), 0, first)
		}
	}
	c.has = make(map[string]bool, len(c.names))
	for _, name := range c.names {
		c.has[name] = true
	}
	for name, file := range c.files {
		if !c.has[name] {
			file.Close()
			delete(c.files, name)
		}
	}
	return err
}

// read appends the listed files that are wanted and readable.
func (c *counterDir) read(counters []Counter, want func(string) bool) ([]Counter, error) {
	var errs fault.List
	for _, name := range c.names {
		if want != nil && !want(name) {
			continue
		}
		value, err := c.file(name).Uint()
		if err != nil {
			errs.Add(err)
			continue
		}
		counters = append(counters, Counter{Name: name, Value: value})
	}
	return counters, errs.Err()
}

func (c *counterDir) file(name string) *host.File {
	file := c.files[name]
	if file == nil {
		if c.files == nil {
			c.files = map[string]*host.File{}
		}
		file = c.host.File(c.path + "/" + name)
		c.files[name] = file
	}
	return file
}

func (c *counterDir) close() {
	for _, file := range c.files {
		file.Close()
	}
}
