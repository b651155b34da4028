package bpf

import (
	"github.com/cilium/ebpf/asm"
)

// The programs keep their variables in these registers, which survive calls of helpers.
const (
	record = asm.R6 // the program's argument
	block  = asm.R7 // the map's only value
	index  = asm.R8
	amount = asm.R9
)

// findBlock starts a program. It saves the argument in record, and points block at the map's value for the key 0, which
// it passes on the stack. It jumps to "exit" if the map has no value.
func findBlock(mapFD int) asm.Instructions {
	return asm.Instructions{
		asm.Mov.Reg(record, asm.R1),
		asm.StoreImm(asm.RFP, -4, 0, asm.Word),
		asm.LoadMapPtr(asm.R1, mapFD),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, -4),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "exit"),
		asm.Mov.Reg(block, asm.R0),
	}
}

// add does row[index] += amount, for the row of 8-byte counters at that offset in the block. The block is this CPU's own,
// so the addition need not be atomic.
func add(rowOffset int32) asm.Instructions {
	return asm.Instructions{
		asm.Mov.Reg(asm.R1, index),
		asm.LSh.Imm(asm.R1, 3),
		asm.Add.Reg(asm.R1, block),
		asm.LoadMem(asm.R2, asm.R1, int16(rowOffset), asm.DWord),
		asm.Add.Reg(asm.R2, amount),
		asm.StoreMem(asm.R1, int16(rowOffset), asm.R2, asm.DWord),
	}
}

func (f field) loadInto(register asm.Register) asm.Instruction {
	sizes := map[int16]asm.Size{1: asm.Byte, 2: asm.Half, 4: asm.Word, 8: asm.DWord}
	return asm.LoadMem(register, record, f.offset, sizes[f.size])
}

// assemble writes the program for one event, with the offsets of its format.
func (t *serverTrace) assemble(mapFD int, e event, f format) asm.Instructions {
	code := append(findBlock(mapFD), asm.Mov.Imm(index, 0))
	slots := 1
	if e.byStatus {
		slots = statusSlots
		if status, ok := f.fields["status"]; ok {
			code = append(code,
				status.loadInto(index),
				asm.JLT.Imm(index, statusSlots, "count"),
				asm.Mov.Imm(index, statusSlots-1))
		}
	}
	code = append(code, asm.Mov.Imm(amount, 1).WithSymbol("count"))
	code = append(code, add(t.offset(e.row, slots))...)
	code = append(code, asm.JNE.Imm(index, 0, "exit")) // Sizes and latencies count only for successes.

	if size, ok := f.fields[e.sizeField]; ok {
		code = append(code, size.loadInto(amount))
		code = append(code, add(t.offset(e.sizeRow, 1))...)
	}
	if latency, ok := f.fields["read_latency"]; ok {
		code = append(code, latency.loadInto(amount), asm.JSLT.Imm(amount, 0, "exit"))
		code = append(code, add(t.offset(ReadLatencySum, 1))...)
		// index is 0 here, and moves up until the latency is within its bucket's bound.
		for bucket := range int32(LatencyBuckets - 1) {
			code = append(code, asm.JLE.Imm(amount, 1<<bucket, "bucket"), asm.Mov.Imm(index, bucket+1))
		}
		code = append(code, asm.Mov.Imm(amount, 1).WithSymbol("bucket"))
		code = append(code, add(t.offset(ReadLatency, LatencyBuckets))...)
	}
	// Returning 1 leaves the event to others who trace it.
	return append(code, asm.Mov.Imm(asm.R0, 1).WithSymbol("exit"), asm.Return())
}
