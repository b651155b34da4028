package nfsrdma

import (
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

// switchesDir has a folder for each of the kernel's transport switches (net/sunrpc/sysfs.c). A switch holds the
// transports that the mounts of one address, port and NFS version share.
const switchesDir = "sys/kernel/sunrpc/xprt-switches"

// Outstanding returns how many calls have been started and have not finished, for each server that the last call of
// [Reader.Transports] listed. That includes the calls which wait for a connection, of which mountstats shows nothing.
// It asks no server, and takes no lock that a call holds.
//
// A server is left out if the kernel does not tell. An old kernel never does. Nor does it say which mount a
// connection belongs to, so a server is also left out if its address has connections besides those of its own mounts.
func (r *Reader) Outstanding() (map[string]uint64, error) {
	if len(r.peers) == 0 {
		return nil, nil
	}
	queues, err := r.readQueues()
	if err != nil {
		return nil, err
	}
	outstanding := map[string]uint64{}
	var unknown []string
	for address, p := range r.peers {
		own := queues[address]
		// A switch without a port is usually that of a callback. But older kernels give no port for any RDMA transport,
		// so such switches are left out only if there are more than the mounts need.
		if len(own) > p.switches {
			own = slices.DeleteFunc(own, func(q queue) bool { return q.lacksPort })
		}
		if len(p.servers) > 1 || len(own) != p.switches {
			// Some of the calls may be another's, and would make an idle server look like one that does not answer.
			unknown = append(unknown, p.servers...)
			continue
		}
		for _, q := range own {
			outstanding[p.servers[0]] += q.length
		}
	}
	for _, server := range unknown {
		delete(outstanding, server)
	}
	return outstanding, nil
}

// peer is what the mounts say about one address.
type peer struct {
	servers  []string // the names under which its transports are listed
	switches int      // how many the kernel must have for those mounts
}

// peersOf returns the peers by their addresses.
func peersOf(mounts []*mount) map[string]*peer {
	type switchKey struct{ address, port, version string }
	seen := map[switchKey]bool{}
	peers := map[string]*peer{}
	for _, m := range mounts {
		key := switchKey{address: m.options["addr"], port: m.options["port"], version: m.options["vers"]}
		if key.address == "" || seen[key] {
			continue
		}
		seen[key] = true
		p := peers[key.address]
		if p == nil {
			p = new(peer)
			peers[key.address] = p
		}
		p.switches++
		if !slices.Contains(p.servers, m.server()) {
			p.servers = append(p.servers, m.server())
		}
	}
	return peers
}

// queue is that of a switch which leads to a peer.
type queue struct {
	address string
	length  uint64
	// lacksPort marks the transport that this host's NFS server has for its callbacks to a client, which may be a peer too.
	lacksPort bool
}

// readQueues returns the queues by their peer's address.
func (r *Reader) readQueues() (map[string][]queue, error) {
	switches, err := r.host.List(switchesDir)
	if err != nil {
		return nil, err
	}
	queues := map[string][]queue{}
	for _, name := range host.Names(switches) {
		q, err := r.readQueue(switchesDir + "/" + name)
		// A switch that is absent has gone since the list was made.
		if err != nil && !fault.IsAbsent(err) {
			return nil, err
		}
		if err == nil && q.address != "" {
			queues[q.address] = append(queues[q.address], q)
		}
	}
	return queues, nil
}

// readQueue returns a queue without an address if the switch has no RDMA transport to a peer.
// With session trunking, the switch also has transports to addresses that no mount names.
func (r *Reader) readQueue(dir string) (queue, error) {
	entries, err := r.host.List(dir)
	if err != nil {
		return queue{}, err
	}
	for _, name := range host.Names(entries) {
		if !strings.HasSuffix(name, "-rdma") {
			continue
		}
		address, err := r.host.Text(dir + "/" + name + "/dstaddr")
		if err != nil {
			return queue{}, err
		}
		if r.peers[address] == nil {
			continue
		}
		// While the connection is down, older kernels refuse this file and newer ones leave the port out.
		info, err := r.host.Text(dir + "/" + name + "/xprt_info")
		if err != nil && !errors.Is(err, syscall.ENOTCONN) {
			return queue{}, err
		}
		length, err := r.queueLength(dir)
		return queue{address: address, length: length, lacksPort: infoField(info, "dst_port") == "0"}, err
	}
	return queue{}, nil
}

// queueLength reads what rpc_sysfs_xprt_switch_info_show prints. Each transport's xprt_info has such a number too, but
// that file says only "<closed>" while the connection is down, which is when the number matters most.
func (r *Reader) queueLength(dir string) (uint64, error) {
	path := dir + "/xprt_switch_info"
	info, err := r.host.Text(path)
	if err != nil {
		return 0, err
	}
	length, ok := text.Uint(infoField(info, "queue_len"))
	if !ok {
		return 0, fault.Malformed("/"+path, "a line queue_len=<number>", info)
	}
	return length, nil
}

// infoField returns the value of the line name=value, or "" if there is none.
func infoField(info, name string) string {
	for line := range text.Lines([]byte(info)) {
		if value, found := strings.CutPrefix(line, name+"="); found {
			return value
		}
	}
	return ""
}
