package bpf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// statusSlots is more than there are completion statuses. The last slot takes whatever is beyond.
const statusSlots = 32

// event says what one tracepoint adds to.
type event struct {
	name string
	// row counts the events. With byStatus, it has a counter for each completion status.
	row      string
	byStatus bool
	// sizeRow adds up the event's field sizeField, if the running kernel has that.
	sizeField string
	sizeRow   string
}

// serverEvents lists tracepoints of include/trace/events/rpcrdma.h, without their prefix svcrdma_. No kernel has them all.
func serverEvents() []event {
	events := []event{
		{name: "sq_full", row: QueueFull},
		{name: "post_read_chunk", row: ChunksPrefix + "read"},
		{name: "post_write_chunk", row: ChunksPrefix + "write"},
		{name: "post_reply_chunk", row: ChunksPrefix + "reply"},
	}
	// Before Linux 5.16 each operation has one event with a status field. Since then the plain event is a
	// success and has none, and the other two have it. So an event without the field is always a success.
	for _, completion := range []event{
		{name: "wc_read", row: "read", sizeField: "totalbytes", sizeRow: BytesRead},
		{name: "wc_write", row: "write"},
		{name: "wc_reply", row: "reply"},
		{name: "wc_send", row: "send"},
		{name: "wc_recv", row: "receive", sizeField: "received", sizeRow: BytesReceived},
		{name: "wc_receive", row: "receive", sizeField: "received", sizeRow: BytesReceived},
	} {
		completion.row = CompletionsPrefix + completion.row
		completion.byStatus = true
		events = append(events, completion)
		for _, outcome := range []string{"_flush", "_err"} {
			events = append(events, event{name: completion.name + outcome, row: completion.row, byStatus: true})
		}
	}
	return events
}

// serverTrace is one per-CPU block of counters, which every program adds to.
type serverTrace struct {
	counts *ebpf.Map
	slots  []Row // what each counter of the block means
}

// blockSlots is enough for the counters of all events together.
const blockSlots = 256

// offset returns where a row's counters start in the block, making room for them if need be.
func (t *serverTrace) offset(row string, count int) int32 {
	at := slices.IndexFunc(t.slots, func(r Row) bool { return r.Name == row })
	if at < 0 {
		at = len(t.slots)
		for index := range count {
			t.slots = append(t.slots, Row{Name: row, Index: index})
		}
	}
	return int32(8 * at)
}

// read leaves out the statuses other than success that have never occurred.
func (t *serverTrace) read() ([]Row, error) {
	var blocks [][blockSlots]uint64
	if err := t.counts.Lookup(uint32(0), &blocks); err != nil {
		return nil, err
	}
	var rows []Row
	for slot, row := range t.slots {
		used := slices.ContainsFunc(blocks, func(block [blockSlots]uint64) bool { return block[slot] != 0 })
		if used || row.Index == 0 || row.Name == ReadLatency {
			row.PerCPU = make([]uint64, len(blocks))
			for cpu := range blocks {
				row.PerCPU[cpu] = blocks[cpu][slot]
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// eventsPrefix returns the start of the path of each tracepoint's directory.
func eventsPrefix(root string) (string, error) {
	for _, mount := range []string{"sys/kernel/tracing", "sys/kernel/debug/tracing"} {
		if _, err := os.Stat(root + mount + "/events"); !errors.Is(err, fs.ErrNotExist) {
			return root + mount + "/events/rpcrdma/svcrdma_", err
		}
	}
	return "", errTracefs
}

func attachServer(root string, loaded *objects) (*serverTrace, error) {
	prefix, err := eventsPrefix(root)
	if err != nil {
		return nil, err
	}
	t := new(serverTrace)
	t.counts, err = ebpf.NewMap(&ebpf.MapSpec{Name: "otelrdma_nfs", Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: 8 * blockSlots, MaxEntries: 1})
	if err != nil {
		return nil, err
	}
	loaded.add(t.counts)
	for _, e := range serverEvents() {
		if err := t.attachEvent(prefix, e, loaded); err != nil {
			return nil, fmt.Errorf("svcrdma_%s: %w", e.name, err)
		}
	}
	if len(t.slots) == 0 {
		return nil, errNoTracepoints
	}
	return t, nil
}

// attachEvent does nothing if the kernel lacks the event.
func (t *serverTrace) attachEvent(prefix string, e event, loaded *objects) error {
	content, err := os.ReadFile(prefix + e.name + "/format")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	f, err := parseFormat(content)
	if err != nil {
		return err
	}
	return attach(f.id, t.assemble(t.counts.FD(), e, f), loaded)
}

// attach needs only one perf event, because a tracepoint's programs run on every CPU, those plugged in later too.
func attach(tracepoint uint64, code asm.Instructions, loaded *objects) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: "otelrdma_nfs", Type: ebpf.TracePoint, License: "Apache-2.0", Instructions: code})
	if err != nil {
		return err
	}
	loaded.add(program)
	attributes := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Config: tracepoint, Sample: 1, Wakeup: 1}
	fd, err := unix.PerfEventOpen(&attributes, -1, 0, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return err
	}
	loaded.add(os.NewFile(uintptr(fd), "perf event"))
	return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, program.FD())
}
