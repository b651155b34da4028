package bpf

import (
	"fmt"
	"maps"
	"testing"

	"github.com/cilium/ebpf/asm"
)

// These are written after the formats of Linux 5.15 and 5.16. The lab has no kernel as old as the first.
const (
	formatWithStatus = `name: svcrdma_wc_read
ID: 1500
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;
	field:u32 cq_id;	offset:8;	size:4;	signed:0;
	field:unsigned long status;	offset:16;	size:8;	signed:0;
	field:char name[16];	offset:24;	size:16;	signed:0;
`
	formatWithLatency = "ID: 7\r\n  field:s64 read_latency;  offset:16;  size:8;  signed:1;\r\n  field:unsigned int totalbytes;  offset:24;  size:4;  signed:0;"
)

// simulate runs the few instructions that assemble uses on one record, and returns the counters that are not 0.
func simulate(t *testing.T, content string, fields map[int16]uint64) map[string]uint64 {
	f, err := parseFormat([]byte(content))
	if err != nil {
		t.Fatal(err)
	}
	trace := new(serverTrace)
	code := trace.assemble(0, event{row: "read", byStatus: true, sizeField: "totalbytes", sizeRow: "bytes"}, f)[len(findBlock(0)):]
	symbols := map[string]int{}
	for i, instruction := range code {
		symbols[instruction.Symbol()] = i
	}
	var registers [asm.RFP]uint64
	var memory [blockSlots]uint64
	for next := 0; code[next].OpCode.JumpOp() != asm.Exit; next++ {
		i := code[next]
		operand, target := uint64(i.Constant), &registers[i.Dst]
		if i.OpCode.Source() == asm.RegSource {
			operand = registers[i.Src]
		}
		switch class := i.OpCode.Class(); {
		case class.IsLoad() && i.Src == record:
			*target = fields[i.Offset]
		case class.IsLoad():
			*target = memory[(registers[i.Src]+uint64(i.Offset))/8]
		case class.IsStore():
			memory[(*target+uint64(i.Offset))/8] = registers[i.Src]
		case class.IsALU():
			*target = map[asm.ALUOp]uint64{asm.Mov: operand, asm.Add: *target + operand, asm.LSh: *target << operand}[i.OpCode.ALUOp()]
		case map[asm.JumpOp]bool{asm.JLT: *target < operand, asm.JLE: *target <= operand, asm.JNE: *target != operand, asm.JSLT: int64(*target) < int64(operand)}[i.OpCode.JumpOp()]:
			next = symbols[i.Reference()] - 1
		}
	}
	counted := map[string]uint64{}
	for slot, row := range trace.slots {
		if memory[slot] != 0 {
			counted[fmt.Sprint(row.Name, " ", row.Index)] = memory[slot]
		}
	}
	return counted
}

func TestPrograms(t *testing.T) {
	type counts = map[string]uint64
	latency := func(bucket string, sum uint64) counts {
		return counts{"read 0": 1, "bytes 0": 4096, "read_latency " + bucket: 1, "read_latency_sum 0": sum}
	}
	for _, c := range []struct {
		format string
		at16   uint64
		want   counts
	}{
		{formatWithStatus, 0, counts{"read 0": 1}},
		{formatWithStatus, 5, counts{"read 5": 1}},
		{formatWithStatus, 1 << 40, counts{"read 31": 1}},
		{formatWithLatency, 1, latency("0", 1)},
		{formatWithLatency, 1024, latency("10", 1024)},
		{formatWithLatency, 1025, latency("11", 1025)},
		{formatWithLatency, 1 << 30, latency("24", 1<<30)},
		{formatWithLatency, 1<<64 - 1, counts{"read 0": 1, "bytes 0": 4096}},
	} {
		if got := simulate(t, c.format, map[int16]uint64{16: c.at16, 24: 4096}); !maps.Equal(got, c.want) {
			t.Errorf("with %d: %v, want %v", c.at16, got, c.want)
		}
	}
}

func FuzzFormat(f *testing.F) {
	f.Add(formatWithStatus)
	f.Add(formatWithLatency)
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := parseFormat([]byte(content)); err == nil {
			if counted := simulate(t, content, nil); counted["read 0"] != 1 {
				t.Errorf("a success counts as %v", counted)
			}
		}
	})
}
