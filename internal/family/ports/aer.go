package ports

import (
	"bytes"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/schedule"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/text"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// This file reads the counts of PCIe's advanced error reporting, which the kernel keeps in memory
// (Documentation/ABI/testing/sysfs-bus-pci-devices-aer_stats).

var aerSeverities = [...]string{"correctable", "nonfatal", "fatal"}

// aerFiles has a PCI device's file for each of aerSeverities.
type aerFiles [len(aerSeverities)]*host.File

func openAER(function topology.Function) (files aerFiles) {
	for i, severity := range aerSeverities {
		files[i] = function.File("aer_dev_" + severity)
	}
	return files
}

func (files *aerFiles) close() {
	for _, file := range files {
		file.Close()
	}
}

// report takes the number of the device among those whose errors are added up.
func (files *aerFiles) report(out *collect.Output, metric *collect.Metric, labels *collect.Labels, number int) {
	out.Begin(nil, "AER")
	for i, file := range files {
		var total uint64
		err := file.Parse("lines of errors, and then their total", func(content []byte) (ok bool) {
			total, ok = parseAERTotal(content)
			return ok
		})
		out.Fail(err)
		if err == nil {
			// Only a device that is made anew begins again, and the kernel's own memory is reliable.
			reading := series.Reading{Value: total, Rule: series.Clearable, Part: series.Part{Number: number}}
			out.Count(metric, labels.Text(semconv.PCIeSeverityKey, aerSeverities[i]), reading)
		}
	}
}

// parseAERTotal takes the last line, such as "TOTAL_ERR_COR 2". The lines before it do not add up to that, since one
// error can be of several kinds.
func parseAERTotal(content []byte) (uint64, bool) {
	_, line, found := bytes.Cut(content, []byte("TOTAL_ERR_"))
	blank := bytes.IndexAny(line, " \t")
	if !found || blank < 0 {
		return 0, false
	}
	return text.Uint(string(line[blank:]))
}

// newPathErrors returns the source of the errors that the PCIe ports above the device have reported. An error that
// takes a link down is often seen only there. There can be many such ports, so it is slowed and keeps no file open.
func (d *device) newPathErrors(ports []topology.Function) *collect.Source {
	read := func(out *collect.Output) error {
		for i, port := range ports {
			files := openAER(port)
			files.report(out, d.metrics.pathErrors, d.labels(out), i)
			files.close()
		}
		return nil
	}
	source := d.newSource("errors of its PCIe path", schedule.Settings{}, read)
	source.Secondary = true
	return d.slowed(source)
}
