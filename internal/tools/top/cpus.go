package top

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/semconv"
)

// cpusView returns a line of rates for each CPU that has counted anything.
func (m *Model) cpusView() []Line {
	heading := " CPU"
	var columns []map[int]rates.List
	var cpus []int
	for _, d := range families.All() {
		for _, column := range d.Top.CPUColumns {
			byCPU := m.seriesByCPU(column)
			if len(byCPU) == 0 {
				continue
			}
			heading += fmt.Sprintf(" %8s", column.Title)
			columns = append(columns, byCPU)
			cpus = slices.AppendSeq(cpus, maps.Keys(byCPU))
		}
	}
	if len(columns) == 0 {
		return []Line{{Text: "Nothing here is counted for each CPU. RDS and the NFS server need --ebpf."}}
	}

	lines := []Line{tableRow(Heading, heading)}
	slices.Sort(cpus)
	for _, cpu := range slices.Compact(cpus) {
		row := fmt.Sprintf("%4d", cpu)
		for _, byCPU := range columns {
			rate := byCPU[cpu].Rate()
			if len(byCPU[cpu]) == 0 {
				// A CPU gets a series only once its count is above zero.
				rate = rates.Known(0)
			}
			row += fmt.Sprintf(" %8s", rate.In("/s"))
		}
		lines = append(lines, tableRow(Plain, row))
	}
	return lines
}

func (m *Model) seriesByCPU(column family.CPUColumn) map[int]rates.List {
	byCPU := map[int]rates.List{}
	for _, s := range m.table.Named(column.Metric).Where(column.Key, column.Value) {
		cpu, err := strconv.Atoi(s.Attribute(semconv.CPUKey))
		if err == nil {
			byCPU[cpu] = append(byCPU[cpu], s)
		}
	}
	return byCPU
}
