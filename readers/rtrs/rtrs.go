// Package rtrs reads the client and the server of the RDMA Transport, which RNBD block devices run on.
//
// The kernel's files that the comments name are in drivers/infiniband/ulp/rtrs.
package rtrs

import (
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/readers"
)

// Role is the side of a session that this host has.
type Role string

// The roles.
const (
	Client Role = "client"
	Server Role = "server"
)

// PolicyMinInflight is the only multipath policy under which the client counts requests in flight.
const PolicyMinInflight = "min-inflight"

// Session is a set of paths between a client and a server.
type Session struct {
	Role   Role
	Name   string
	Policy string // of a client: round-robin, min-inflight or min-latency; empty if unreadable
	Paths  []Path
}

// Path names one path of a session.
type Path struct {
	Name string // "<client address>@<server address>", on both sides
	ID   uint64 // changes when the path is made again, as a server's is at each reconnect
	// The RDMA device and port. Device is empty if they could not be read.
	Device string
	Port   int

	role Role
	dir  string
}

var errNotLoaded = fault.Absent("RTRS", "no client or server module is loaded", "if the host is meant to use it: modprobe rnbd_client or rnbd_server")

// Reader reads RTRS. It is not safe for concurrent use.
type Reader struct {
	host   *host.Host
	buffer []byte
}

// NewReader returns a Reader. It reads nothing yet.
func NewReader(h *readers.Host) *Reader { return &Reader{host: host.Of(h)} }

// Sessions lists the sessions of both roles, with their paths. The directories are made by rtrs-clt-sysfs.c and
// rtrs-srv-sysfs.c.
func (r *Reader) Sessions() ([]Session, error) {
	var sessions []Session
	var errs fault.List
	loaded := false
	for _, role := range []Role{Client, Server} {
		class := "sys/class/rtrs-" + string(role)
		entries, err := r.host.Kernel().List(class)
		if fault.IsAbsent(err) {
			continue
		}
		loaded = true
		if err != nil {
			errs.Add(fault.Wrap("/"+class, err))
		}
		for _, entry := range entries {
			sessions = append(sessions, r.session(role, class, entry.Name, &errs))
		}
	}
	if !loaded {
		return nil, errNotLoaded
	}
	return sessions, errs.Err()
}

func (r *Reader) session(role Role, class, name string, errs *fault.List) Session {
	session := Session{Role: role, Name: name}
	dir := class + "/" + name
	if role == Client {
		// mpath_policy_show in rtrs-clt-sysfs.c prints a line such as "min-inflight (MI: 1)".
		errs.Add(r.parse(dir+"/mpath_policy", "a policy", func(content string) bool {
			policy, _, found := strings.Cut(content, "(")
			if found {
				session.Policy = strings.ToLower(text.TrimString(policy))
			}
			return found
		}))
	}
	entries, err := r.host.List(dir + "/paths")
	errs.Add(err)
	for _, entry := range entries {
		path := Path{Name: entry.Name, ID: entry.ID, role: role, dir: dir + "/paths/" + entry.Name}
		err := r.parse(path.dir+"/hca_port", "a port", func(content string) bool {
			port, ok := text.Uint(content)
			path.Port = int(uint16(port))
			return ok
		})
		if err == nil {
			path.Device, err = r.host.Text(path.dir + "/hca_name")
		}
		errs.Add(err)
		session.Paths = append(session.Paths, path)
	}
	return session
}

// parse gives a file's trimmed content to a function that reports whether it was as expected.
func (r *Reader) parse(path, expected string, parse func(content string) bool) error {
	var err error
	r.buffer, err = r.host.Read(path, r.buffer)
	if err != nil {
		return err
	}
	content := string(text.Trim(r.buffer))
	if !parse(content) {
		return fault.Malformed("/"+path, expected, content)
	}
	return nil
}
