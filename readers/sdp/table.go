package sdp

import (
	"math/bits"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// shape describes a table's buckets. Those of a logarithmic table are labelled with powers of two.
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
	name  string
	into  map[string]Table
	shape shape
	rows  map[int]uint32
	// next is the row that should come next.
	next int
	// garbled means that some line was not understood, so that a row may be missing.
	garbled bool
	// mayHaveEnded means that the last line was garbled, and may have been the title of the next table.
	mayHaveEnded bool
	// ended means that any further rows belong to another table.
	ended bool
}

// openTable starts the table that a title announces. It reports whether the title is known.
func (p *statsParser) openTable(label, name string) bool {
	table := &openTable{name: name, into: p.stats.Histograms, shape: shapes[name], rows: map[int]uint32{}}
	if strings.HasPrefix(label, "CPU ") {
		table.into = p.stats.PerCPU
		table.shape = shape{buckets: text.MaxCPUs}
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

// addRow takes the two halves of a row such as "   64 | ***   - 679". The bar of stars is ignored, because the driver's
// arithmetic for it overflows.
func (t *openTable) addRow(label, rest string) bool {
	row, labelOK := text.Uint(label)
	withoutBar := text.TrimString(strings.TrimLeft(text.TrimString(rest), "* \t"))
	number, found := strings.CutPrefix(withoutBar, "-")
	count, countOK := text.Uint32(number)
	if t.shape.logarithmic {
		switch {
		case row == 0: // The last bucket is labelled 0.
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
	goesBack := int(row) < t.next
	afterGarbledTitle := t.mayHaveEnded && t.next > 0 && int(row) != t.next+1
	if goesBack || afterGarbledTitle {
		t.ended = true
	}
	if t.ended {
		return false
	}
	t.rows[int(row)] = count
	t.next = int(row) + 1
	t.mayHaveEnded = false
	return true
}
