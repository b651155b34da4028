package rdma

import (
	"math"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Rate is a port's nominal speed. A port that is down has one too.
//
// On Ethernet it is the nearest that the driver finds among InfiniBand's speeds, and on a bond it is that of one
// member, so the netdev's speed is to be preferred.
type Rate struct {
	BitsPerSecond uint64
	Lanes         int // 0 if unknown
}

var errNoRate = fault.Absent("rate", "the port has no speed", "")

// Rate asks the driver for the port's speed. The error is [readers.ErrAbsent] if it says that there is none.
func (p *Port) Rate() (Rate, error) {
	if _, ok := p.statusFromNetdev(); ok {
		return rateWithoutSpeed, nil
	}
	var rate Rate
	err := p.file(&p.link.rate, "rate").Parse(`a rate such as "100 Gb/sec (4X EDR)"`, func(content []byte) (ok bool) {
		rate, ok = parseRate(string(content))
		return ok
	})
	if err == nil && rate.BitsPerSecond == 0 {
		return Rate{}, errNoRate
	}
	return rate, err
}

// parseRate parses what rate_show in drivers/infiniband/core/sysfs.c prints.
func parseRate(content string) (Rate, bool) {
	const maxGigabits = 1e6
	// Zero needs no unit. An older vendor driver prints "0 GB/sec" for a port without a transceiver.
	if text.FirstWord(content) == "0" {
		return Rate{}, true
	}
	number, rest, hasUnit := strings.Cut(content, "Gb/sec")
	gigabits, isNumber := text.Float(number)
	inRange := gigabits >= 0 && gigabits < maxGigabits
	if !hasUnit || !isNumber || !inRange {
		return Rate{}, false
	}
	rate := Rate{BitsPerSecond: uint64(math.Round(gigabits * 1e9))}
	lanes, _, _ := strings.Cut(strings.TrimPrefix(text.TrimString(rest), "("), "X")
	if count, ok := text.Uint(lanes); ok && count <= math.MaxUint8 {
		rate.Lanes = int(count)
	}
	return rate, true
}
