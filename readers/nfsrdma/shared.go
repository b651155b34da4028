package nfsrdma

import (
	"fmt"
	"slices"
)

// distinctTransports lists each transport once, although mountstats shows it under every mount that uses it.
//
// Equal lines cannot decide this: the kernel prints a shared transport anew for each mount, and under traffic the
// numbers move in between. But it shares transports between the mounts of one address, port and NFS version
// (nfs_match_client in fs/nfs/client.c), so those decide.
//
// In a copy of a host that lacks the mount table, only the server's name is known, and a name may have several
// addresses. There, the function same decides whether two mounts show the same transports.
func distinctTransports(mounts []*mount, same func(earlier, later *mount) bool) []Transport {
	var transports []Transport
	listed := map[string]*listedMounts{}
	for _, m := range mounts {
		server := m.server()
		peer := m.options["addr"]
		hasAddress := peer != ""
		if !hasAddress {
			peer = server
		}
		key := peer + " " + m.options["port"] + " " + m.options["vers"]
		earlier := listed[key]
		if earlier == nil {
			earlier = &listedMounts{bySends: map[uint64]*mount{}}
			listed[key] = earlier
		} else if hasAddress || earlier.contains(m, same) {
			continue
		}
		for i, fields := range m.transports {
			if fields != nil {
				id := fmt.Sprintf("%s %d %d", key, len(earlier.inOrder), i)
				transports = append(transports, Transport{Server: server, ID: id, Fields: fields})
			}
		}
		earlier.add(m)
	}
	return transports
}

// listedMounts are the mounts of one server, port and version whose transports have been listed.
type listedMounts struct {
	inOrder []*mount
	bySends map[uint64]*mount
}

// maxRecentMounts bounds the search for a busy transport, so that the work grows linearly with the mounts.
// It makes a difference only if one server name has more addresses than this.
const maxRecentMounts = 64

func (l *listedMounts) add(m *mount) {
	l.inOrder = append(l.inOrder, m)
	l.bySends[m.firstSends()] = m
}

// contains reports whether m shows the transports of a listed mount. An idle transport still has the same count of sends,
// and is found by that. A busy one is looked for among the recent mounts only.
func (l *listedMounts) contains(m *mount, same func(earlier, later *mount) bool) bool {
	if idle := l.bySends[m.firstSends()]; idle != nil && same(idle, m) {
		return true
	}
	recent := l.inOrder[max(len(l.inOrder)-maxRecentMounts, 0):]
	return slices.ContainsFunc(recent, func(earlier *mount) bool { return same(earlier, m) })
}

func (m *mount) firstSends() uint64 { return m.transports[0]["sends"] }

// couldBecome reports whether later's transports could be those of m, printed a moment afterwards: no count has
// fallen, and the sends have grown by an eighth at most. A garbled line matches any.
func (m *mount) couldBecome(later *mount) bool {
	return slices.EqualFunc(m.transports, later.transports, func(before, after map[string]uint64) bool {
		if before == nil || after == nil {
			return true
		}
		if after["sends"] < before["sends"] || after["sends"]-before["sends"] > before["sends"]/8 {
			return false
		}
		for name := range before {
			if name != "idle_time" && after[name] < before[name] {
				return false
			}
		}
		return true
	})
}
