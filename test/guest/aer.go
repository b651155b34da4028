//go:build lab

package guest

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"testing"
)

// The functions that test/lab/boot.sh gives the guest, from the top down. Each of them has Advanced Error Reporting (AER).
const (
	PCIeRootPort       = "0000:00:06.0"
	PCIeUpstreamPort   = "0000:01:00.0"
	PCIeDownstreamPort = "0000:02:00.0"
	PCIeEndpoint       = "0000:03:00.0"
)

// PCIeError is an error of one severity.
type PCIeError struct {
	// file and total name the kernel's count of such errors at a function.
	file, total string
	// The bits of the two status registers, by include/uapi/linux/pci_regs.h.
	correctable, uncorrectable uint32
}

// The kernel calls these BadTLP, CmpltTO and MalfTLP. The severities are those that the PCIe specification has by default.
var (
	CorrectableError = PCIeError{file: "aer_dev_correctable", total: "TOTAL_ERR_COR", correctable: 1 << 6}
	NonFatalError    = PCIeError{file: "aer_dev_nonfatal", total: "TOTAL_ERR_NONFATAL", uncorrectable: 1 << 14}
	FatalError       = PCIeError{file: "aer_dev_fatal", total: "TOTAL_ERR_FATAL", uncorrectable: 1 << 18}
)

// PCIeErrors returns how many errors of a severity the kernel has counted at a function since the guest booted.
func PCIeErrors(t testing.TB, address string, kind PCIeError) int64 {
	t.Helper()
	return After(t, ReadFile(t, "/sys/bus/pci/devices/"+address+"/"+kind.file), kind.total)
}

// FatalErrorsBelowRoot returns how many fatal errors the root port has been told of, by itself or any function below it.
func FatalErrorsBelowRoot(t testing.TB) int64 {
	t.Helper()
	count, err := strconv.ParseInt(ReadFile(t, "/sys/bus/pci/devices/"+PCIeRootPort+"/aer_rootport_total_err_fatal"), 10, 64)
	Must(t, err)
	return count
}

// InjectPCIeError makes a function report one error, and waits until the kernel has counted it.
//
// The count of that severity rises by one in that function's aer_dev_* file, and in no other function's: the ports above
// it count only their own errors, and only the root port's aer_rootport_total_err_* counts those from below.
// Nothing resets the counts, so a test must expect what [PCIeErrors] gave before, and one more.
//
// A fatal error of an endpoint or an upstream port is the exception. The kernel does not read such a function's status
// over a link that is in doubt, and without a status it counts nothing there (aer_print_error in drivers/pci/pcie/aer.c).
// That error shows only in [FatalErrorsBelowRoot].
//
// After a fatal error the kernel resets the link, which takes up to a second and delays the next error.
// Only PCIeEndpoint and PCIeDownstreamPort may have one, since nothing would set the switch up again after a reset.
func InjectPCIeError(t testing.TB, address string, kind PCIeError) {
	t.Helper()
	if kind == FatalError && address != PCIeEndpoint && address != PCIeDownstreamPort {
		t.Fatalf("a fatal error at %s would leave the switch unusable for later tests", address)
	}
	LoadModules(t, "aer_inject")
	// This is the layout that drivers/pci/pcie/aer_inject.c reads.
	request := struct {
		Bus, Device, Function, _   uint8
		Uncorrectable, Correctable uint32
		_                          [4]uint32
		Domain                     uint32
	}{Uncorrectable: kind.uncorrectable, Correctable: kind.correctable}
	_, err := fmt.Sscanf(address, "%x:%x:%x.%x", &request.Domain, &request.Bus, &request.Device, &request.Function)
	Must(t, err)
	encoded, err := binary.Append(nil, binary.NativeEndian, request)
	Must(t, err)

	count := func() int64 { return PCIeErrors(t, address, kind) }
	if kind == FatalError && address == PCIeEndpoint {
		count = func() int64 { return FatalErrorsBelowRoot(t) }
	}
	before := count()
	WriteFile(t, "/dev/aer_inject", string(encoded))
	Until(t, "the kernel has counted the error", func() bool { return count() > before })
}
