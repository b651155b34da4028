package sdp

import (
	"cmp"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Stats is the content of /proc/net/sdpstats. What a generation of the driver does not print is missing.
// All values but rx_bytes and tx_bytes have 32 bits and wrap; any write to the file clears them all.
type Stats struct {
	// Counters has the values under the driver's field names, such as zcopy_tx_aborted. A line that is not known keeps its label.
	Counters map[string]uint64
	// PostSend counts the messages sent, by type: SDP_MID_DATA.
	PostSend map[string]uint64
	// Histograms are sendmsg_seglen, send_size, credits_before_update and poll_hit_usec, by bucket; see [Bounds].
	Histograms map[string]Table
	// PerCPU has sendmsg, recvmsg, rx_int_count, tx_int_count and rx_wq, by CPU.
	PerCPU map[string]Table
	// Module changes when the driver is loaded again, which starts its counters at zero.
	Module uint64
}

// Table is a histogram or a count for each CPU.
type Table struct {
	Rows map[int]uint32
	// Complete is false if a line was garbled. Otherwise a missing row is 0.
	Complete bool
}

// fieldNames has the labels that differ from their field's name.
var fieldNames = map[string]string{
	"sdp_sendmsg() calls": "sendmsg", "sdp_recvmsg() calls": "recvmsg",
	"bcopy segments": "sendmsg_bcopy_segment", "bzcopy segments": "sendmsg_bzcopy_segment", "zcopy segments": "sendmsg_zcopy_segment",
	"inline sends": "inline_sends", "BZCopy poll miss": "bzcopy_poll_miss",
	"keepalive timer": "keepalive_timer", "nagle timer": "nagle_timer",
	"interrupts": "int_count", "RX interrupts": "rx_int_count", "TX interrupts": "tx_int_count",
	"RX irq armed": "rx_int_arm", "TX irq armed": "tx_int_arm",
	"RX int wake up": "rx_int_wake_up", "RX int queue": "rx_int_queue", "RX int no op": "rx_int_no_op", "RX cq modified": "rx_cq_modified",
	"TX timeout": "zcopy_tx_timeout", "TX cross send": "zcopy_cross_send", "TX aborted by peer": "zcopy_tx_aborted",
	"TX error": "zcopy_tx_error", "FMR alloc error": "fmr_alloc_error",
	"CPU sendmsg": "sendmsg", "CPU recvmsg": "recvmsg", "CPU rx_irq": "rx_int_count", "CPU tx_irq": "tx_int_count", "CPU rx_wq": "rx_wq",
}

type statsParser struct {
	stats Stats
	errs  fault.List
	table *openTable
}

// parseStats parses the statistics that sdp_proc.c prints, in drivers/infiniband/ulp/sdp of OFED and of Oracle's kernels.
func parseStats(content []byte) (Stats, error) {
	p := statsParser{stats: Stats{
		Counters: map[string]uint64{}, PostSend: map[string]uint64{}, Histograms: map[string]Table{}, PerCPU: map[string]Table{},
	}}
	for line := range text.Lines(content) {
		if !p.parseLine(line) {
			p.errs.Add(fault.Malformed("/"+statsPath, "a counter, a title or a row", line))
			if p.table != nil {
				p.table.garbled = true
				p.table.mayHaveEnded = p.table.mayHaveEnded || !strings.Contains(line, "|")
			}
		}
	}
	p.closeTable()
	if len(p.stats.Counters)+len(p.stats.PostSend)+len(p.stats.Histograms)+len(p.stats.PerCPU) == 0 {
		return Stats{}, fault.Malformed("/"+statsPath, "SDP statistics", string(content))
	}
	p.dropFalselyEmptyHistograms()
	return p.stats, p.errs.Err()
}

// parseLine takes a table's row, a title or a counter. It reports whether the line was understood.
func (p *statsParser) parseLine(line string) bool {
	if line == "- all values are 0" {
		return p.table != nil && p.table.markEmpty()
	}
	if label, rest, isRow := strings.Cut(line, "|"); isRow {
		return p.table != nil && p.table.addRow(label, rest)
	}
	colon := strings.LastIndexByte(line, ':')
	if colon < 0 {
		return false
	}
	p.closeTable()
	label := strings.Join(text.Words(strings.TrimPrefix(line[:colon], "-")), " ")
	name := cmp.Or(fieldNames[label], label)
	number := text.TrimString(line[colon+1:])
	if number == "" {
		return p.openTable(label, name)
	}
	value, ok := text.Uint(number)
	if name != "rx_bytes" && name != "tx_bytes" {
		// Older drivers print these 32-bit counters as signed.
		if narrow, fits := text.Uint32(number); fits {
			value = uint64(narrow)
			ok = true
		}
	}
	if !ok || label == "" {
		return false
	}
	if messageType, found := strings.CutPrefix(label, "post_send "); found {
		p.stats.PostSend[messageType] = value
	} else {
		p.stats.Counters[name] = value
	}
	return true
}

// dropFalselyEmptyHistograms drops histograms that are all empty although there was traffic. One revision of the
// driver's third generation prints them so, and they must not be reported as zeros.
func (p *statsParser) dropFalselyEmptyHistograms() {
	_, thirdOrLater := p.stats.Counters["inline_sends"]
	_, fourth := p.stats.Counters["rx_bytes"]
	if !thirdOrLater || fourth || p.stats.Counters["sendmsg"]+p.stats.Counters["recvmsg"] == 0 {
		return
	}
	for _, histogram := range p.stats.Histograms {
		if len(histogram.Rows) > 0 {
			return
		}
	}
	clear(p.stats.Histograms)
}
