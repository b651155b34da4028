package rds

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// tableQuestion asks for the table that an option of getsockopt gives.
var tableQuestion = host.Declare(host.Declaration[int, host.Rows]{
	Live:           askSocket,
	Section:        "rds",
	Key:            host.NumberKey[int],
	RedactKey:      keepKnownOption,
	RedactAnswer:   redactRows,
	HarmlessErrors: []error{errKeepsGrowing},
})

var errKeepsGrowing = errors.New("the table grows faster than it can be read")

func init() {
	host.DeclareFiles(
		host.FileRule{Path: "sys/module/{rds,rds_rdma,rds_tcp}"},
		host.FileRule{Path: "sys/devices/system/cpu/online", Content: redact.Keep},
		host.FileRule{Path: "proc/sys/kernel/osrelease", Content: redact.Keep},
	)
}

// rowField is a run of bytes in a row.
type rowField struct {
	size int
	use  fieldUse
}

// fieldUse says what becomes of a field in a redacted recording.
type fieldUse int

const (
	blanked fieldUse = iota
	kept
	replacedAddress
)

// rowFields describes the start of each table's rows (include/uapi/linux/rds.h). Whatever follows, as in Oracle's
// longer rows, is blanked. It returns nil for a table that is not known.
func rowFields(option string) []rowField {
	connection := func(address rowField) []rowField {
		sequenceNumbers := rowField{size: 16, use: kept}
		transportFlagsAndTOS := rowField{size: 18, use: kept}
		return []rowField{sequenceNumbers, address, address, transportFlagsAndTOS}
	}
	message := func(address rowField) []rowField {
		sequenceAndLength := rowField{size: 12, use: kept}
		ports := rowField{size: 4, use: blanked}
		flagsAndTOS := rowField{size: 2, use: kept}
		return []rowField{sequenceAndLength, address, address, ports, flagsAndTOS}
	}
	ipv4 := rowField{size: 4, use: replacedAddress}
	ipv6 := rowField{size: 16, use: replacedAddress}
	number, _ := strconv.Atoi(option)
	switch number {
	case optionCounters: // struct rds_info_counter has a name and a value.
		return []rowField{{size: 40, use: kept}}
	case optionConnections: // struct rds_info_connection
		return connection(ipv4)
	case optionIPv6Connections: // struct rds6_info_connection
		return connection(ipv6)
	case optionSendMessages, optionRetransmitMessages, optionReceiveMessages: // struct rds_info_message
		return message(ipv4)
	case optionIPv6SendMessages, optionIPv6RetransmitMessages, optionIPv6ReceiveMessages: // struct rds6_info_message
		return message(ipv6)
	}
	return nil
}

func keepKnownOption(_ *redact.Names, option string) string {
	if rowFields(option) == nil {
		return ""
	}
	return option
}

// redactRows keeps the table's sizes, so that a malformed table is still malformed when it is replayed.
func redactRows(names *redact.Names, option string, rows host.Rows) host.Rows {
	redacted := host.Rows{Size: rows.Size, Data: make([]byte, len(rows.Data))}
	if rows.Size <= 0 || len(rows.Data)%rows.Size != 0 {
		return redacted // There is no telling where the addresses are.
	}
	fields := rowFields(option)
	rest := redacted.Data
	for row := range slices.Chunk(rows.Data, rows.Size) {
		redactRow(names, fields, row, rest[:rows.Size])
		rest = rest[rows.Size:]
	}
	return redacted
}

// redactRow fills a row of zeros. Older kernels have shorter rows, which may end within any field.
func redactRow(names *redact.Names, fields []rowField, row, redacted []byte) {
	for _, field := range fields {
		size := min(field.size, len(row))
		if field.use == kept {
			copy(redacted, row[:size])
		}
		if field.use == replacedAddress && size == field.size {
			address, _ := netip.AddrFromSlice(row[:size])
			copy(redacted, names.Address(address).AsSlice())
		}
		row = row[size:]
		redacted = redacted[size:]
	}
}
