package nfsrdma

import (
	"bytes"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

const mountstatsPath = "proc/self/mountstats"

// transportFields name the numbers of an "xprt: rdma" line, in the order of xprt_rdma_print_stats in
// net/sunrpc/xprtrdma/transport.c.
var transportFields = []string{
	"port", "bind_count", "connect_count", "connect_time", "idle_time", "sends", "recvs", "bad_xids", "req_u", "bklog_u",
	"read_chunk_count", "write_chunk_count", "reply_chunk_count", "total_rdma_request", "total_rdma_reply",
	"pullup_copy_count", "fixup_copy_count", "hardway_register_count", "failed_marshal_count", "bad_reply_count", "nomsg_call_count",
	"mrs_recycled", "mrs_orphaned", "mrs_allocated", "local_inv_needed", "empty_sendctx_q", "reply_waits_for_send",
}

// mount is one block of mountstats.
type mount struct {
	device, point string
	options       map[string]string
	transports    []map[string]uint64 // nil for a garbled line, which keeps its place
}

// server returns the server's name or address, as it was given to mount.
func (m *mount) server() string {
	server, _ := text.SplitExport(m.device)
	return strings.Trim(server, "[]")
}

// parseMountstats returns the mounts that have RDMA transports. Each block begins with a "device" line
// (show_vfsstat in fs/proc_namespace.c), and nfs_show_stats in fs/nfs/super.c prints the rest.
func parseMountstats(content []byte) ([]*mount, error) {
	if !bytes.Contains(content, []byte("rdma")) {
		return nil, nil
	}
	var mounts []*mount
	var current *mount
	var errs fault.List
	for line := range text.Lines(content) {
		if !strings.HasPrefix(line, "device") && !strings.HasPrefix(line, "opts:") && !strings.HasPrefix(line, "xprt:") {
			continue
		}
		words := strings.Fields(line)
		switch {
		case words[0] == "device" && len(words) >= 5:
			current = &mount{device: words[1], point: words[4]}
		case words[0] == "device", words[0] == "opts:" && current != nil && current.options != nil:
			// The first line of a block was garbled. What follows must not be taken for the previous mount's.
			current = nil
		case words[0] == "opts:" && len(words) > 1 && current != nil:
			current.options = parseOptions(words[1])
		case words[0] == "xprt:" && len(words) > 1 && words[1] == "rdma":
			fields := parseTransport(text.Words(line)[2:])
			if fields == nil || current == nil {
				errs.Add(fault.Malformed("/"+mountstatsPath, "a mount's transport", line))
			}
			if current == nil {
				continue
			}
			if len(current.transports) == 0 {
				mounts = append(mounts, current)
			}
			current.transports = append(current.transports, fields)
		}
	}
	return mounts, errs.Err()
}

// parseTransport accepts the shorter lines of old kernels, and longer ones. It returns nil for a garbled line.
func parseTransport(words []string) map[string]uint64 {
	const fieldsOfEveryTransport = 10
	if len(words) < fieldsOfEveryTransport {
		return nil
	}
	fields := make(map[string]uint64, len(transportFields))
	for i, name := range transportFields[:min(len(words), len(transportFields))] {
		value, ok := text.Uint(words[i])
		// idle_time is signed, and is negative if the transport is used while the line is being printed.
		if !ok && name != "idle_time" {
			return nil
		}
		if ok {
			fields[name] = value
		}
	}
	return fields
}

func parseOptions(list string) map[string]string {
	options := map[string]string{}
	for option := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	return options
}
