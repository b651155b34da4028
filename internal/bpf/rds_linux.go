package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// rdsVariables are the per-CPU statistics of net/rds/stats.c, ib_stats.c and tcp_stats.c.
var rdsVariables = []struct{ module, variable string }{
	{"rds", "rds_stats"}, {"rds_rdma", "rds_ib_stats"}, {"rds_tcp", "rds_tcp_stats"},
}

// perCPUStruct copies one CPU's instance of a module's variable into a map, on demand. It is attached to nothing.
type perCPUStruct struct {
	program *ebpf.Program
	copied  *ebpf.Map
	members []btf.Member
}

func (s *perCPUStruct) read() ([]Row, error) {
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, member := range s.members {
		rows = append(rows, Row{Name: member.Name, PerCPU: make([]uint64, cpus)})
	}
	values := make([]byte, 8*len(s.members))
	for cpu := range cpus {
		if err := s.copyCPU(cpu, values); err != nil {
			return nil, err
		}
		for i := range s.members {
			rows[i].PerCPU[cpu] = binary.NativeEndian.Uint64(values[8*i:])
		}
	}
	return rows, nil
}

func (s *perCPUStruct) copyCPU(cpu int, values []byte) error {
	copied, err := s.program.Run(&ebpf.RunOptions{Context: uint64(cpu)})
	if err != nil {
		return err
	}
	if copied != 1 {
		return fmt.Errorf("the kernel has no statistics for CPU %d", cpu)
	}
	return s.copied.Lookup(uint32(0), values)
}

func loadStruct(root, module, variable string, loaded *objects) (*perCPUStruct, error) {
	if _, err := os.Stat(root + "sys/kernel/btf/" + module); errors.Is(err, fs.ErrNotExist) {
		return nil, errBTF
	}
	handle, err := btf.FindHandle(func(info *btf.HandleInfo) bool { return info.IsModule() && info.Name == module })
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	id, members, err := describe(handle, variable)
	if err != nil {
		// The cause is not wrapped. A missing type would count as "absent", which is passed over in silence.
		return nil, fmt.Errorf("BTF of %s: %s", variable, err.Error())
	}
	s := &perCPUStruct{members: members}
	s.copied, err = ebpf.NewMap(&ebpf.MapSpec{Name: "otelrdma_rds", Type: ebpf.Array, KeySize: 4, ValueSize: uint32(8 * len(members)), MaxEntries: 1})
	if err != nil {
		return nil, err
	}
	loaded.add(s.copied)

	// With BPF_PSEUDO_BTF_ID as its source, a load gives the address of a variable (check_pseudo_btf_id in kernel/bpf/verifier.c).
	// The constant has the descriptor of the module's BTF in its upper half, and the variable's ID in the lower.
	const pseudoBTFID = asm.R3
	address := asm.LoadImm(asm.R1, int64(handle.FD())<<32|int64(id), asm.DWord)
	address.Src = pseudoBTFID
	// The program's argument is a CPU's number. It returns 1 once it has copied that CPU's values, and 0 if it cannot.
	code := append(findBlock(s.copied.FD()),
		address,
		asm.LoadMem(asm.R2, record, 0, asm.DWord),
		asm.FnPerCpuPtr.Call(),
		asm.JEq.Imm(asm.R0, 0, "exit"))
	for i, member := range members {
		code = append(code,
			asm.LoadMem(asm.R1, asm.R0, int16(member.Offset.Bytes()), asm.DWord),
			asm.StoreMem(block, int16(8*i), asm.R1, asm.DWord))
	}
	code = append(code, asm.Mov.Imm(asm.R0, 1), asm.Return(), asm.Mov.Imm(asm.R0, 0).WithSymbol("exit"), asm.Return())
	// The kernel lets only programs with a GPL-compatible licence read its structures.
	s.program, err = ebpf.NewProgram(&ebpf.ProgramSpec{Name: "otelrdma_rds", Type: ebpf.RawTracepoint, License: "Dual BSD/GPL", Instructions: code})
	if err != nil {
		return nil, err
	}
	loaded.add(s.program)
	return s, nil
}

// describe finds a variable and the 64-bit members of its struct.
func describe(module *btf.Handle, name string) (btf.TypeID, []btf.Member, error) {
	base, err := btf.LoadKernelSpec()
	if err != nil {
		return 0, nil, err
	}
	spec, err := module.Spec(base)
	if err != nil {
		return 0, nil, err
	}
	var variable *btf.Var
	if err := spec.TypeByName(name, &variable); err != nil {
		return 0, nil, err
	}
	layout, ok := btf.As[*btf.Struct](variable.Type)
	if !ok {
		return 0, nil, errors.New("not a struct")
	}
	var members []btf.Member
	for _, member := range layout.Members {
		if number, ok := btf.As[*btf.Int](member.Type); ok && number.Size == 8 {
			members = append(members, btf.Member{Name: member.Name, Offset: member.Offset})
		}
	}
	id, err := spec.TypeID(variable)
	return id, members, err
}
