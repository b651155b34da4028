package nfsrdma

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Transport is one RDMA connection of the NFS client. With nconnect a server has several.
type Transport struct {
	Server string // as it was given to mount
	ID     string // tells it from the other transports, from one call to the next
	// Fields go by the kernel's names: sends, bad_xids, failed_marshal_count. connect_time and idle_time are
	// seconds, and idle_time is a level.
	Fields map[string]uint64
}

// Transports reads the mounts of the process, or of the host under a host root. A transport that several
// mounts share is listed once. A garbled line costs that line only.
func (r *Reader) Transports() ([]Transport, error) {
	// The file is long on a host with many mounts.
	if r.host.IsLive() {
		if _, err := r.Module(); err != nil {
			return nil, err
		}
	}
	var err error
	if r.buffer, err = r.host.Read(mountstatsPath, r.buffer); err != nil {
		if failure, ok := errors.AsType[*fault.Error](err); ok && !fault.IsAbsent(err) {
			err = failure.WithRemedy("only the owner of that process may read it, so the host's mounts need root")
		}
		return nil, err
	}
	mounts, err := parseMountstats(r.buffer)
	if len(mounts) > 0 {
		var tableErr error
		if mounts, tableErr = r.addAddresses(mounts); tableErr != nil {
			return nil, tableErr
		}
	}
	return distinctTransports(mounts), err
}

// addAddresses takes from the mount table what mountstats leaves out: the address that each mount talks to.
// A transport's ID comes from it, so a mount must not be with it in one call and without it in the next.
func (r *Reader) addAddresses(mounts []*mount) (known []*mount, err error) {
	if r.buffer, err = r.host.Read("proc/self/mounts", r.buffer); fault.IsAbsent(err) {
		return mounts, nil // a copy of mountstats alone
	} else if err != nil {
		return nil, err
	}
	addresses := map[[2]string][]string{}
	for line := range text.Lines(r.buffer) {
		if words := strings.Fields(line); len(words) >= 4 && strings.Contains(words[3], "proto=rdma") {
			key := [2]string{words[0], words[1]}
			addresses[key] = append(addresses[key], parseOptions(words[3])["addr"])
		}
	}
	for _, m := range mounts {
		if key := [2]string{m.device, m.point}; len(addresses[key]) > 0 && m.options != nil {
			m.options["addr"], addresses[key] = addresses[key][0], addresses[key][1:]
			known = append(known, m)
		} // otherwise it was unmounted between the two reads
	}
	return known, nil
}

// distinctTransports cannot go by equal lines: the kernel prints a shared transport anew for each mount, and
// under traffic the numbers move in between. It shares transports between mounts of one address, port and version.
func distinctTransports(mounts []*mount) []Transport {
	var transports []Transport
	seen := map[string][]*mount{}
	for _, m := range mounts {
		server, _ := text.SplitExport(m.device)
		server = strings.Trim(server, "[]")
		peer, exact := m.options["addr"], true
		if peer == "" {
			peer, exact = server, false
		}
		key := peer + " " + m.options["port"] + " " + m.options["vers"]
		if slices.ContainsFunc(seen[key], func(earlier *mount) bool { return exact || earlier.couldBecome(m) }) {
			continue
		}
		for i, fields := range m.transports {
			if fields != nil {
				transports = append(transports, Transport{Server: server, ID: fmt.Sprintf("%s %d %d", key, len(seen[key]), i), Fields: fields})
			}
		}
		seen[key] = append(seen[key], m)
	}
	return transports
}

// couldBecome serves where the address is unknown, as one name may have several: are later's lines these, a moment on?
func (m *mount) couldBecome(later *mount) bool {
	return slices.EqualFunc(m.transports, later.transports, func(before, after map[string]uint64) bool {
		if before == nil || after == nil {
			return true
		}
		for name := range before {
			if name != "idle_time" && after[name] < before[name] {
				return false
			}
		}
		return after["sends"]-before["sends"] <= before["sends"]/8
	})
}
