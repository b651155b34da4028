//go:build lab

package guest

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
)

// This file drives the firmware of a Function through /proc/cxmodel. cxmodel/control.c is the other side.

func (f *Function) control(name string) string { return "/proc/cxmodel/" + f.Address + "/" + name }

// Set changes fields of the firmware's state: Set("q1.out_of_buffer=%d ib.symbol_error_counter=3", 7). A name is a block of
// cxmodel/blocks.h and a field of its layout in the kernel's mlx5_ifc.h. An unknown name, or a value that is too wide for
// its field, ends the test. A name that starts with "?" may be missing from this kernel's headers.
func (f *Function) Set(format string, arguments ...any) {
	f.t.Helper()
	WriteFile(f.t, f.control("fields"), fmt.Sprintf(format, arguments...))
}

// Field is one field of the firmware's state.
type Field struct {
	Name  string // such as "prio3.rx_octets"
	Value uint64
	Bits  int
}

// Fields lists all fields of the firmware's state. There are some thousands.
func (f *Function) Fields() []Field {
	f.t.Helper()
	var fields []Field
	for line := range strings.Lines(ReadFile(f.t, f.control("fields"))) {
		words := strings.Fields(line)
		value, err := strconv.ParseUint(words[1], 10, 64)
		Must(f.t, err)
		bits, err := strconv.Atoi(words[2])
		Must(f.t, err)
		fields = append(fields, Field{Name: words[0], Value: value, Bits: bits})
	}
	return fields
}

// Get returns the value of one field.
func (f *Function) Get(name string) uint64 {
	f.t.Helper()
	_, rest, found := strings.Cut("\n"+ReadFile(f.t, f.control("fields")), "\n"+name+" ")
	if !found {
		f.t.Fatalf("the model has no field %s", name)
	}
	text, _, _ := strings.Cut(rest, " ")
	value, err := strconv.ParseUint(text, 10, 64)
	Must(f.t, err)
	return value
}

// counterBlock matches the blocks that hold counters from the start. Bound sets (q4 and up) and flow counters come later.
var counterBlock = regexp.MustCompile(`^(ib|ieee|rfc28..|extended|prio.|tc.|tc_congestion.|phy|phy_statistics|pcie|vport|vnic|congestion|q[123])$`)

// IsCounter says whether Fill gives the field a value. That includes a few levels, such as PCIe's percentages.
func (field Field) IsCounter() bool {
	block, name, _ := strings.Cut(field.Name, ".")
	return counterBlock.MatchString(block) && name != "status" && name != "syndrome"
}

// Fill gives every counter a value that no other has, and returns the values by name. Seeds run from 1 to 9: a greater seed
// makes every counter greater, and two seeds share no value.
// Values of 64-bit fields need more than 32 bits, and those of 32 or 64 bits are multiples of 4. None is saturated.
func (f *Function) Fill(seed uint64) map[string]uint64 {
	f.t.Helper()
	values := map[string]uint64{}
	seen := map[int]uint64{} // how many fields of each width have a value
	var settings strings.Builder
	for _, field := range f.Fields() {
		if !field.IsCounter() {
			continue
		}
		seen[field.Bits]++
		var value uint64
		nth := seen[field.Bits]
		switch field.Bits {
		case 8:
			value = 20*seed + nth
		case 16:
			value = 1000*seed + nth
		case 32:
			value = 100_000*seed + 4*nth
		case 64:
			// The lower half differs from every 32-bit field too, in case something cuts the upper one off.
			value = (100*seed+nth%97)<<32 + 10_000_000*seed + 4*nth
		default:
			f.t.Fatalf("Fill has no rule for the %d bits of %s", field.Bits, field.Name)
		}
		values[field.Name] = value
		fmt.Fprintf(&settings, "%s=%d ", field.Name, value)
	}
	f.Set("%s", &settings)
	return values
}

// SetLink puts the cable in or pulls it out. The driver gets an event and acts on it a moment later; see WaitForState.
func (f *Function) SetLink(up bool) {
	f.t.Helper()
	if up {
		f.Set("knob.link_up=1")
	} else {
		f.Set("knob.link_up=0")
	}
}

// PlugModule puts a module into the port's cage, in place of the one that is there. The link stays as it is.
func (f *Function) PlugModule(memory *transceivertest.Memory) {
	f.t.Helper()
	WriteFile(f.t, f.control("module"), hex.EncodeToString(memory[:]))
	f.Set("knob.module_absent=0")
}

// UnplugModule empties the port's cage. The link goes down, and the firmware gives the missing cable as the reason.
func (f *Function) UnplugModule() {
	f.t.Helper()
	const cableUnplugged = 1024 // in the table of the driver's en_ethtool.c
	f.Set("knob.module_absent=1 pddr.monitor_opcode=%d knob.link_up=0", cableUnplugged)
}

// Commands counts firmware commands by name, such as "QUERY_Q_COUNTER". An access to a register has the register's name,
// such as "PPCNT".
type Commands map[string]int

// Total is the number of all commands.
func (c Commands) Total() int {
	total := 0
	for _, count := range c {
		total += count
	}
	return total
}

// Commands returns what the driver has sent to this function since ClearCommands.
func (f *Function) Commands() Commands {
	f.t.Helper()
	commands := Commands{}
	for line := range strings.Lines(ReadFile(f.t, f.control("commands"))) {
		name, _, _ := strings.Cut(line, " ")
		if name != "total" && name != "waiting" {
			commands[name] += int(After(f.t, line, name))
		}
	}
	return commands
}

// ClearCommands sets the counts of commands to zero.
func (f *Function) ClearCommands() {
	f.t.Helper()
	WriteFile(f.t, f.control("commands"), "\n")
}

// Waiting returns how many commands have no answer yet.
func (f *Function) Waiting() int {
	f.t.Helper()
	return int(After(f.t, ReadFile(f.t, f.control("commands")), "waiting"))
}

// WaitUntilQuiet waits until the driver sends these functions nothing of its own accord, and leaves their counts at zero.
// The pause also outlasts the 10 ms for which the kernel caches hardware counters.
func WaitUntilQuiet(functions ...*Function) {
	t := functions[0].t
	t.Helper()
	for _, f := range functions {
		Until(t, "the kernel has announced the link", f.linkIsAnnounced)
	}
	Until(t, "the driver is quiet", func() bool {
		for _, f := range functions {
			f.ClearCommands()
		}
		time.Sleep(200 * time.Millisecond)
		for _, f := range functions {
			if f.Commands().Total() > 0 {
				return false
			}
		}
		return true
	})
}

// linkIsAnnounced is false for up to a second after a netdev has got a carrier. Only then does the kernel set its
// operstate and tell mlx5_ib, which queries the port (net/core/link_watch.c).
func (f *Function) linkIsAnnounced() bool {
	netdevs, _ := os.ReadDir(f.Path("net"))
	for _, netdev := range netdevs {
		if netdevAttribute(netdev.Name(), "carrier") == "1" && netdevAttribute(netdev.Name(), "operstate") != "up" {
			return false
		}
	}
	return true
}

// Cost returns the commands that some work sends to this function.
func (f *Function) Cost(work func()) Commands {
	f.t.Helper()
	WaitUntilQuiet(f)
	work()
	return f.Commands()
}

// Target is the commands that a fault applies to. The numbers are in the kernel's include/linux/mlx5/mlx5_ifc.h and driver.h.
type Target struct {
	Opcode   uint16 // 0 is any command
	Register uint16 // 0 is any register
}

// These are the targets that the tests use.
var (
	AllCommands      = Target{}
	PortCounters     = Target{Register: 0x5008} // PPCNT: the error files of counters/, and most of ethtool -S
	PCIeCounters     = Target{Register: 0x9051} // MPCNT, which only ethtool -S reads
	PortSpeed        = Target{Register: 0x5004} // PTYS: the state and rate of a port, and the speed of its netdev
	QueryQP          = Target{Opcode: 0x50b}
	QueryQueueSet    = Target{Opcode: 0x773}
	QueryFlowCounter = Target{Opcode: 0x93b}
)

// startFault applies a fault until the test ends. A function has one target at a time, for all of its faults.
func (f *Function) startFault(target Target, setting string) {
	f.t.Helper()
	f.Set("knob.only_opcode=%d knob.only_register=%d %s", target.Opcode, target.Register, setting)
	// Cleanups that were registered earlier, such as the shutdown of a library, may need answers.
	f.t.Cleanup(func() {
		if _, err := os.Stat(f.control("fields")); err == nil {
			f.Release()
		}
	})
}

// Hang leaves commands unanswered until Release. The driver gives up on each after knob.command_timeout_ms, a setting for
// AddCard that is a minute by default, and five seconds more.
func (f *Function) Hang(target Target) {
	f.t.Helper()
	f.startFault(target, "knob.hang=1")
}

// Fail answers commands with "internal error" until Release. The driver turns that into EIO.
func (f *Function) Fail(target Target) {
	f.t.Helper()
	f.startFault(target, "knob.fail_status=1")
}

// Delay makes each command of the target take this long, until Release.
func (f *Function) Delay(target Target, delay time.Duration) {
	f.t.Helper()
	f.startFault(target, fmt.Sprint("knob.delay_us=", delay.Microseconds()))
}

// Release ends all faults, and answers the commands that are waiting.
func (f *Function) Release() {
	f.t.Helper()
	f.Set("knob.hang=0 knob.fail_status=0 knob.delay_us=0 knob.only_opcode=0 knob.only_register=0")
}

// NewestFlowCounter returns the block, such as "flow3", of the flow counter that the driver allocated last.
// Its fields are "packets" and "octets".
func (f *Function) NewestFlowCounter() string {
	f.t.Helper()
	return fmt.Sprint("flow", f.Get("knob.last_flow_counter"))
}

// EnableOptionalCounters enables exactly these counters on a RoCE port that has none yet. It returns the field that feeds each, by the counter's name.
func (f *Function) EnableOptionalCounters(names ...string) map[string]string {
	f.t.Helper()
	fields := map[string]string{}
	// They are added one by one, since only the newest flow counter's number can be learnt.
	for i, name := range names {
		Sh(f.t, "rdma statistic set link %s/1 optional-counters %s", f.Device(), strings.Join(names[:i+1], ","))
		fields[name] = f.NewestFlowCounter() + ".packets"
	}
	return fields
}

// HoldQP starts a process that holds one RC queue pair, made through libibverbs, until stop is called or the test ends.
func (f *Function) HoldQP() (pid int, stop func()) {
	f.t.Helper()
	// It waits for a peer that never comes. Port 0 lets several of them wait.
	command := exec.Command("ibv_rc_pingpong", "-d", f.Device(), "-g", "0", "-p", "0")
	command.Stderr = os.Stderr
	Must(f.t, command.Start())
	stop = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	f.t.Cleanup(stop)
	pid = command.Process.Pid
	// A queue pair belongs to a port only once it has left the state RESET.
	Until(f.t, "the queue pair exists", func() bool {
		return strings.Contains(Sh(f.t, "rdma resource show qp link %s/1", f.Device()), fmt.Sprintf(" pid %d ", pid))
	})
	return pid, stop
}
