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
		// Documentation/ABI/testing/sysfs-kernel-irq describes both files.
		dir := "sys/kernel/irq/" + entry.Name
		buffer, err = d.host.Read(dir+"/actions", buffer)
		errs.Add(err)
		if !isCompletionInterrupt(string(buffer)) {
			continue
		}
		path := dir + "/per_cpu_count"
		buffer, err = d.host.Read(path, buffer)
		if err != nil {
			errs.Add(err)
			continue
		}
		perCPU, err := parsePerCPUCount("/"+path, string(buffer), cpus)
		errs.Add(err)
		if perCPU != nil {
			interrupts = append(interrupts, Interrupt{Number: entry.Name, PerCPU: perCPU})
		}
	}
	return interrupts, errs.Err()
}

func isCompletionInterrupt(actions string) bool {
	actions = strings.ToLower(actions)
	return slices.ContainsFunc(completionWords, func(word string) bool { return strings.Contains(actions, word) })
}

// parsePerCPUCount parses a list with commas that has a count for each of the CPUs. It leaves out a garbled count.
func parsePerCPUCount(subject, content string, cpus []int) (map[int]uint32, error) {
	words := strings.Split(text.TrimString(content), ",")
	if len(words) != len(cpus) {
		return nil, fault.Malformed(subject, "a count for each possible CPU", content)
	}
	var err error
	perCPU := make(map[int]uint32, len(cpus))
	for i, word := range words {
		count, ok := text.Uint32(word)
		if !ok {
			err = fault.Malformed(subject, "a count", word)
			continue
		}
		perCPU[cpus[i]] = count
	}
	return perCPU, err
}
