package nfsrdma

import (
	"errors"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Transport is one RDMA connection of the NFS client. With nconnect a server has several.
type Transport struct {
	Server string // as it was given to mount
	ID     string // unique among the transports, and the same in each call
	// Fields has the values under the kernel's names, such as sends, bad_xids and failed_marshal_count.
	// connect_time and idle_time are in seconds, and idle_time can fall.
	Fields map[string]uint64
}

// Transports reads the mounts of this process or, if the root has the host's /proc, those of the host. A transport that
// several mounts share is listed once. A garbled line is left out and reported.
func (r *Reader) Transports() ([]Transport, error) {
	r.peers = nil
	// The file is long on a host with many mounts, so it is not read while no mount can use RDMA.
	if r.host.IsLive() {
		if _, err := r.Module(); err != nil {
			return nil, err
		}
	}
	var err error
	r.buffer, err = r.host.Read(mountstatsPath, r.buffer)
	if err != nil {
		if failure, ok := errors.AsType[*fault.Error](err); ok && !fault.IsAbsent(err) {
			err = failure.WithRemedy("only the owner of that process may read it, so the host's mounts need root")
		}
		return nil, err
	}
	mounts, err := parseMountstats(r.buffer)
	if len(mounts) > 0 {
		var tableErr error
		mounts, tableErr = r.addAddresses(mounts)
		if tableErr != nil {
			return nil, tableErr
		}
	}
	r.peers = peersOf(mounts)
	return distinctTransports(mounts, (*mount).couldBecome), err
}

// addAddresses takes from the mount table what mountstats leaves out: the address that each mount talks to.
// A transport's ID is made from the address, so a mount whose address is not found is left out of this call.
// proc_pid_mounts(5) describes the table.
func (r *Reader) addAddresses(mounts []*mount) ([]*mount, error) {
	var err error
	r.buffer, err = r.host.Read("proc/self/mounts", r.buffer)
	if fault.IsAbsent(err) {
		// This is a copy of a host that has mountstats alone.
		return mounts, nil
	}
	if err != nil {
		return nil, err
	}
	type place struct{ device, point string }
	// One device can be mounted on one point several times. Both files list those mounts in the same order.
	addresses := map[place][]string{}
	for line := range text.Lines(r.buffer) {
		words := strings.Fields(line)
		if len(words) >= 4 && strings.Contains(words[3], "proto=rdma") {
			key := place{device: words[0], point: words[1]}
			addresses[key] = append(addresses[key], parseOptions(words[3])["addr"])
		}
	}
	var known []*mount
	for _, m := range mounts {
		key := place{device: m.device, point: m.point}
		if len(addresses[key]) == 0 || m.options == nil {
			// It was unmounted between the two reads, or its options were garbled.
			continue
		}
		m.options["addr"] = addresses[key][0]
		addresses[key] = addresses[key][1:]
		known = append(known, m)
	}
	return known, nil
}
