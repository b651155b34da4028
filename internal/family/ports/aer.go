package ports

import (
	"bytes"
	"unicode"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// aerFile has one count of PCIe's advanced error reporting. The kernel keeps those in memory
// (Documentation/ABI/testing/sysfs-bus-pci-devices-aer_stats).
type aerFile struct {
	*host.File
	metric   *collect.Metric
	severity string
}

// openAER returns the files of the device's own errors, and of all that its root port has been told of.
//
// The second kind is the only place where the device's fatal errors show as a rule: the kernel does not read a device's
// status over a link that is in doubt, and counts nothing for it then (aer_get_device_error_info in drivers/pci/pcie/aer.c).
func (d *device) openAER() (files []aerFile) {
	function := topology.DeviceFunction(d.kernelHost(), d.rdma.Name())
	if d.Wants(d.metrics.pcieErrors) {
		files = append(files,
			aerFile{function.File("aer_dev_correctable"), d.metrics.pcieErrors, "correctable"},
			aerFile{function.File("aer_dev_nonfatal"), d.metrics.pcieErrors, "nonfatal"},
			aerFile{function.File("aer_dev_fatal"), d.metrics.pcieErrors, "fatal"})
	}
	if !d.Wants(d.metrics.pathErrors) {
		return files
	}
	if root, found := function.RootPort(); found {
		files = append(files,
			aerFile{root.File("aer_rootport_total_err_cor"), d.metrics.pathErrors, "correctable"},
			aerFile{root.File("aer_rootport_total_err_nonfatal"), d.metrics.pathErrors, "nonfatal"},
			aerFile{root.File("aer_rootport_total_err_fatal"), d.metrics.pathErrors, "fatal"})
	}
	return files
}

func (r *deviceReader) readAER(out *collect.Output, labels *collect.Labels) {
	for _, file := range r.aer {
		ofSeverity := labels.Text(semconv.PCIeSeverityKey, file.severity)
		out.Begin(ofSeverity, file.metric.Name)
		var total uint64
		err := file.Parse("a total of errors", func(content []byte) (ok bool) {
			total, ok = parseAERTotal(content)
			return ok
		})
		out.Fail(err)
		if err == nil {
			// It falls only when the PCI function is made anew.
			out.Count(file.metric, ofSeverity, series.Reading{Value: total, Rule: series.Clearable})
		}
	}
}

// parseAERTotal takes a root port's plain number, or the last line of a device's table, such as "TOTAL_ERR_COR 2".
// The lines before that do not add up to it, since one error can be of several kinds.
func parseAERTotal(content []byte) (uint64, bool) {
	if _, total, isTable := bytes.Cut(content, []byte("TOTAL_ERR_")); isTable {
		content = bytes.TrimLeftFunc(total, unicode.IsUpper) // This is the rest of its name: COR, NONFATAL or FATAL.
	}
	return text.Uint(string(content))
}
