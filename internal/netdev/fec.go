package netdev

import (
	"encoding/binary"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// FEC has the blocks in which forward error correction has found errors. A count is nil if the driver does not give it,
// as on a link without FEC.
type FEC struct {
	Corrected     *uint64 `json:"corrected,omitempty"`
	Uncorrectable *uint64 `json:"uncorrectable,omitempty"`
}

// FECBlocks asks for the FEC statistics of the netdev with a name, which Linux has from 5.13 on.
var FECBlocks = host.Declare(host.Declaration[string, FEC]{
	Live:      netlink.Over(netlink.Generic, askFEC),
	Section:   "fec",
	Key:       host.NameKey[string],
	RedactKey: redact.Netdev,
	RedactAnswer: func(_ *redact.Names, _ string, f FEC) FEC {
		return FEC{Corrected: f.Corrected, Uncorrectable: f.Uncorrectable}
	},
	HarmlessErrors: harmlessErrors,
})

const (
	commandFECGet        = 29
	attrFECStatistics    = 5
	attrFECCorrected     = 2
	attrFECUncorrectable = 3
)

func askFEC(c *netlink.Conn, netdev string, _ FEC) (fec FEC, err error) {
	err = askEthtool(c, commandFECGet, netdev, flagStatistics, nil, func(reply []byte) (err error) {
		fec, err = decodeFEC(reply)
		return err
	})
	return fec, err
}

// decodeFEC decodes what fec_put_stats in net/ethtool/fec.c writes.
func decodeFEC(reply []byte) (FEC, error) {
	var fec FEC
	var bad bool
	// Each count is a list of 64-bit numbers: the total, and then one for each lane. It is empty if it is not known.
	total := func(list []byte) *uint64 {
		bad = bad || len(list)%8 != 0
		if len(list) < 8 {
			return nil
		}
		return new(binary.NativeEndian.Uint64(list))
	}
	for nest := netlink.Parse(reply, &bad); nest.Find(attrFECStatistics); {
		for a := nest.Nested(); a.Next(); {
			switch a.Kind {
			case attrFECCorrected:
				fec.Corrected = total(a.Value)
			case attrFECUncorrectable:
				fec.Uncorrectable = total(a.Value)
			}
		}
	}
	if bad {
		return FEC{}, netlink.ErrMalformed
	}
	return fec, nil
}
