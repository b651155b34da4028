package rdma

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

// counterDir is a directory with one number in each file.
type counterDir struct {
	host    *host.Host
	path    string
	settled bool // whether one listing will do

	listed  bool
	listErr error
	names   []string
	files   map[string]*host.File
}

func (c *counterDir) list() error {
	if c.listed && c.settled {
		return c.listErr
	}
	entries, err := c.host.List(c.path)
	if err != nil && !fault.IsAbsent(err) {
		return err
	}
	c.listed, c.listErr = true, err
	// lifespan is a setting: how long the kernel caches the other files.
	c.names = slices.DeleteFunc(host.Names(entries), func(name string) bool { return name == "lifespan" })
	// Only reading this one makes the kernel cache mlx5's answer; any other costs a refresh of its own.
	for _, first := range []string{"rx_write_requests", "vport_rx_write_requests"} {
		if at := slices.Index(c.names, first); at > 0 {
			c.names = slices.Insert(slices.Delete(c.names, at, at+1), 0, first)
		}
	}
	for name, file := range c.files {
		if !slices.Contains(c.names, name) {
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
		if errs.Add(err); err == nil {
			counters = append(counters, Counter{name, value})
		}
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
