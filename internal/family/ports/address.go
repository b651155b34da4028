package ports

import (
	"bytes"
	"net/netip"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/semconv"
)

// addressReader is the part of a port's link source that reads its addresses. The kernel answers for GIDs from its own
// table (show_port_gid in core/sysfs.c), but that has hundreds of files. So they are read every five minutes, when the
// link has changed, and when the one that is watched has.
type addressReader struct {
	*port
	timer refreshTimer
	err   error

	// isRoCE is set if the table was read, and can hold IP addresses.
	isRoCE      bool
	guid        string
	description string
	addresses   []string
	// lid and managerLID are those of the files, which are read only if netlink gives none. They are 0 if not known.
	lid, managerLID int

	// watched is the GID with a RoCE port's first address or, if it has none, the one that will get it.
	watched        *host.File
	watchedContent []byte
}

func (r *addressReader) read(out *collect.Output, labels *collect.Labels, status rdma.Status, linkChanged bool) {
	if linkChanged || r.timer.isDue(r.kernelHost()) || r.hasWatchedChanged() {
		r.timer.restart()
		r.err = r.refresh(status)
	}
	out.Fail(r.err)
	if r.isRoCE {
		out.Level(r.metrics.addressCount, labels, uint64(len(r.addresses)))
	}

	lid, managerLID := status.LID, status.ManagerLID
	if lid == 0 {
		lid, managerLID = r.lid, r.managerLID
	}
	if r.guid == "" && lid == 0 && len(r.addresses) == 0 {
		return
	}
	labels = labels.Text(semconv.PortGUIDKey, r.guid).Text(semconv.NodeDescriptionKey, r.description)
	if lid > 0 {
		labels = labels.Int(semconv.PortLIDKey, lid)
	}
	if managerLID > 0 {
		labels = labels.Int(semconv.PortSMLIDKey, managerLID)
	}
	for _, address := range r.addresses {
		out.Level(r.metrics.address, labels.Text(semconv.LocalAddressKey, address), 1)
	}
	if len(r.addresses) == 0 {
		out.Level(r.metrics.address, labels, 1)
	}
}

func (r *addressReader) refresh(status rdma.Status) error {
	h := r.kernelHost()
	dir := topology.PortDir(r.rdma.Name(), r.Number)
	r.close()
	*r = addressReader{port: r.port, timer: r.timer}
	r.description, _ = h.Text(topology.DeviceClass + "/" + r.rdma.Name() + "/node_desc") // It is no more than a hint.

	var errs fault.List
	// Each of these files costs as many firmware commands as the state. A port that is down has no LID worth that.
	if status.LinkLayer == "InfiniBand" && status.LID == 0 && r.Wants(r.metrics.address) && (status.State == rdma.StateActive || !h.IsLive()) {
		var err error
		r.lid, err = readLID(h, dir+"/lid")
		errs.Add(err)
		r.managerLID, err = readLID(h, dir+"/sm_lid")
		errs.Add(err)
	}
	// The GID of an iWARP port is only its netdev's MAC address.
	if topology.IsIWARP(h, r.rdma.Name()) {
		return errs.Err()
	}

	isEthernet := status.LinkLayer == "Ethernet"
	table, err := topology.ReadGIDs(h, dir, isEthernet)
	errs.Add(err)
	r.guid = table.GUID
	if err == nil && isEthernet {
		r.isRoCE = true
		r.addresses = spellAddresses(table.Addresses)
		r.watched = h.File(dir + "/gids/" + strconv.Itoa(table.FirstAddressIndex))
		r.watchedContent = table.FirstAddressContent
	}
	return errs.Err()
}

func spellAddresses(addresses []netip.Addr) (texts []string) {
	for _, address := range addresses {
		texts = append(texts, address.String())
	}
	return texts
}

func readLID(h *host.Host, path string) (int, error) {
	content, err := h.Text(path)
	if err != nil {
		return 0, err
	}
	lid, ok := text.Hex(content, 32)
	if !ok {
		return 0, fault.Malformed("/"+path, "a hexadecimal LID", content)
	}
	return int(lid), nil
}

func (r *addressReader) hasWatchedChanged() (changed bool) {
	if r.watched == nil {
		return false
	}
	// A failure is taken for no change. It is reported when the whole table is next read.
	_ = r.watched.Parse("a GID", func(content []byte) bool {
		changed = !bytes.Equal(content, r.watchedContent)
		return true
	})
	return changed
}

func (r *addressReader) close() { r.watched.Close() }
