package rdma

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Interrupt is one of a device's completion interrupts.
type Interrupt struct {
	Number string
	PerCPU map[int]uint32
}

// completionWords are what drivers call those interrupts: mlx5_comp0, efa-comp-0, irdma-CEQ-1, bnxt_qplib-nq-0.
var completionWords = []string{"comp", "ceq", "-nq"}

// Interrupts reads how often each CPU has handled the completion interrupts of the device's PCI function.
// mlx5 shares them with its netdev.
func (d *Device) Interrupts() ([]Interrupt, error) {
	entries, err := d.host.List(d.dir + "/device/msi_irqs")
	if err != nil {
		return nil, err
	}
	cpus, err := d.host.PossibleCPUs()
	if err != nil {
		return nil, err
	}
	var interrupts []Interrupt
	var errs fault.List
	var buffer []byte
	for _, entry := range entries {
		dir := "sys/kernel/irq/" + entry.Name
		buffer, err = d.host.Read(dir+"/actions", buffer)
		errs.Add(err)
		actions := strings.ToLower(string(buffer))
		if !slices.ContainsFunc(completionWords, func(word string) bool { return strings.Contains(actions, word) }) {
			continue
		}
		path := dir + "/per_cpu_count"
		if buffer, err = d.host.Read(path, buffer); err == nil {
			counts := strings.Split(string(text.Trim(buffer)), ",")
			if len(counts) != len(cpus) {
				errs.Add(fault.Malformed("/"+path, "a count for each possible CPU", string(buffer)))
				continue
			}
			interrupt := Interrupt{Number: entry.Name, PerCPU: make(map[int]uint32, len(cpus))}
			for i, word := range counts {
				if count, ok := text.Uint32(word); ok {
					interrupt.PerCPU[cpus[i]] = count
				} else {
					err = fault.Malformed("/"+path, "a count", word)
				}
			}
			interrupts = append(interrupts, interrupt)
		}
		errs.Add(err)
	}
	return interrupts, errs.Err()
}
