package sdp

import (
	"math/bits"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

type shape struct {
	buckets     int
	logarithmic bool
}

var shapes = map[string]shape{
	"sendmsg_seglen":        {25, true},
	"send_size":             {25, true},
	"poll_hit_usec":         {16, true},
	"credits_before_update": {64, false},
}

// Bounds returns the largest value in each of a histogram's buckets but the last, which has no limit.
// The first two generations of the driver count a 0 in the last bucket of the logarithmic ones.
func Bounds(histogram string) []uint64 {
	s := shapes[histogram]
	var bounds []uint64
	for bucket := range uint64(max(s.buckets-1, 0)) {
		if s.logarithmic {
			bucket = 2<<bucket - 1
		}
		bounds = append(bounds, bucket)
	}
	return bounds
}

// openTable is the table whose rows are being read.
type openTable struct {
	name         string
	into         map[string]Table
	shape        shape
	rows         map[int]uint32
	next         int
	garbled      bool
	mayHaveEnded bool
	ended        bool
}

func (p *statsParser) openTable(label, name string) bool {
	table := &openTable{name: name, into: p.stats.Histograms, shape: shapes[name], rows: map[int]uint32{}}
	if strings.HasPrefix(label, "CPU ") {
		table.into, table.shape = p.stats.PerCPU, shape{buckets: text.MaxCPUs}
	}
	if table.shape.buckets > 0 {
		p.table = table
		return true
	}
	return label == "SDP statistics" || label == "CQ stats" || label == "ZCopy stats"
}

func (p *statsParser) closeTable() {
	if t := p.table; t != nil {
		t.into[t.name] = Table{Rows: t.rows, Complete: !t.garbled && (t.ended || len(t.rows) > 0)}
	}
	p.table = nil
}

func (t *openTable) markEmpty() bool {
	t.ended = len(t.rows) == 0
	return t.ended
}

// addRow takes "   64 | ***   - 679". The bar is of no use: its arithmetic overflows.
func (t *openTable) addRow(label, rest string) bool {
	row, labelOK := text.Uint(label)
	number, found := strings.CutPrefix(strings.TrimLeft(rest, "* \t"), "-")
	count, countOK := text.Uint32(strings.TrimSpace(number))
	if t.shape.logarithmic {
		switch {
		case row == 0: // the label of the last bucket
			row = uint64(t.shape.buckets - 1)
		case bits.OnesCount64(row) == 1:
			row = uint64(bits.TrailingZeros64(row))
		default:
			return false
		}
	}
	if !labelOK || !found || !countOK || row >= uint64(t.shape.buckets) {
		return false
	}
	// The driver prints rows in order and without gaps. So if a garbled line was a row, just one is missing;
	// otherwise it was the next table's title, and these are that table's rows.
	if t.ended = t.ended || int(row) < t.next || t.mayHaveEnded && t.next > 0 && int(row) != t.next+1; t.ended {
		return false
	}
	t.rows[int(row)], t.next, t.mayHaveEnded = count, int(row)+1, false
	return true
}
