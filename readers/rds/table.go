package rds

import (
	"fmt"
	"iter"
	"net/netip"
	"slices"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
)

// These are the options of getsockopt, which include/uapi/linux/rds.h calls RDS_INFO_* and RDS6_INFO_*.
const (
	optionCounters           = 10000
	optionConnections        = 10001
	optionSendMessages       = 10003
	optionRetransmitMessages = 10004
	optionReceiveMessages    = 10005

	optionIPv6Connections        = 10011
	optionIPv6SendMessages       = 10012
	optionIPv6RetransmitMessages = 10013
	optionIPv6ReceiveMessages    = 10014
)

// table is what one of those options gives: rows of one size.
type table struct {
	name         string
	option       int
	shortestRow  int // in bytes, among all kernels
	addressBytes int // 4 for IPv4, 16 for IPv6, and 0 if the rows have no address
}

// rows reads a table, which rds_info_getsockopt in net/rds/info.c serves. It splits it by the row size that the kernel
// gives, because older kernels have shorter rows, and Oracle's has longer ones.
func (r *Reader) rows(t table) (iter.Seq[[]byte], error) {
	reply, err := tableQuestion.AskAgain(r.host, t.option, host.Rows{Data: r.buffer})
	if err != nil {
		failure := fault.Wrap("RDS "+t.name, err)
		if !fault.IsAbsent(err) {
			failure.Remedy = "the process must be allowed to open AF_RDS sockets"
		}
		return nil, failure
	}
	// The kernel pins the whole buffer in each call, so a large one is not kept.
	if cap(reply.Data) <= 1<<20 {
		r.buffer = reply.Data
	}
	if len(reply.Data) > 0 && (reply.Size < t.shortestRow || len(reply.Data)%reply.Size != 0) {
		return nil, fault.Wrap("RDS "+t.name, fmt.Errorf("%w: %d bytes in rows of %d", fault.ErrMalformed, len(reply.Data), reply.Size))
	}
	return slices.Chunk(reply.Data, max(reply.Size, 1)), nil
}

// endpoints decodes two addresses, and the TOS that follows them after a gap. mapped says that they are IPv4
// addresses in an IPv6 table.
func (t table) endpoints(fields []byte, gap int) (ends Endpoints, mapped bool) {
	local, _ := netip.AddrFromSlice(fields[:t.addressBytes])
	peer, _ := netip.AddrFromSlice(fields[t.addressBytes:][:t.addressBytes])
	ends = Endpoints{Local: local.Unmap(), Peer: peer.Unmap(), TOS: -1}
	if at := 2*t.addressBytes + gap; at < len(fields) {
		ends.TOS = int(fields[at])
	}
	return ends, local.Is4In6()
}
