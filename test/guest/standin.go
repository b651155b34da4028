//go:build lab

package guest

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// StandIn is the module test/lab/hca, whose devices take the place of mlx5's InfiniBand functions where a test needs more
// of them than the real driver can bring up in a few seconds. A device is known by its slot: the number of those added before it.
type StandIn struct {
	t     testing.TB
	slots int
}

// LoadStandIn loads the module with so many physical functions, mlx5_0 and on, until the test ends.
func LoadStandIn(t testing.TB, devices int) *StandIn {
	t.Helper()
	WatchKernelLog(t)
	Sh(t, "modprobe lab_hca")
	Undo(t, "rmmod lab_hca")
	s := &StandIn{t: t}
	for slot := range devices {
		s.Add(fmt.Sprint("mlx5_", slot))
	}
	return s
}

func (s *StandIn) do(format string, arguments ...any) {
	s.t.Helper()
	WriteFile(s.t, "/proc/lab_hca", fmt.Sprintf(format, arguments...))
}

// Add adds a physical function.
func (s *StandIn) Add(name string) {
	s.t.Helper()
	s.do("add %d %s", s.slots, name)
	s.slots++
}

// AddVF adds a virtual function of the device in a slot.
func (s *StandIn) AddVF(name string, parent int) {
	s.t.Helper()
	s.do("add %d %s %d", s.slots, name, parent)
	s.slots++
}

// AddOnPCI adds a device whose link named device leads to a real PCI function, such as [PCIeEndpoint].
// The function's driver stays what it was, so the device has mlx5's counters but is not known as an mlx5.
func (s *StandIn) AddOnPCI(name, address string) {
	s.t.Helper()
	s.do("add-on-pci %d %s %s", s.slots, name, address)
	s.slots++
}

// AddWithCable adds a physical function that can send management datagrams to a switch; see [StandIn.SetSwitch].
// It has a umad device while ib_umad is loaded.
func (s *StandIn) AddWithCable(name string) {
	s.t.Helper()
	s.do("add-with-cable %d %s", s.slots, name)
	s.slots++
}

// AddVFWithCable adds a virtual function that could send them too.
func (s *StandIn) AddVFWithCable(name string, parent int) {
	s.t.Helper()
	s.do("add-with-cable %d %s %d", s.slots, name, parent)
	s.slots++
}

// SetSwitch says where a device's cable leads. A description of 64 bytes has no NUL at its end.
func (s *StandIn) SetSwitch(slot int, guid uint64, port int, description string) {
	s.t.Helper()
	s.do("switch %d %x %d %s", slot, guid, port, description)
}

// SilenceSwitch makes a device's switch drop every datagram, as one does that demands a management key, or answer again.
func (s *StandIn) SilenceSwitch(slot int, silent bool) {
	s.t.Helper()
	if silent {
		s.do("silent %d 1", slot)
	} else {
		s.do("silent %d 0", slot)
	}
}

// SetLink sets a port's state and physical state, by the kernel's numbers. No counter moves with them.
func (s *StandIn) SetLink(slot, state, physicalState int) {
	s.t.Helper()
	s.do("link %d %d %d", slot, state, physicalState)
}

// SetLinkErrors sets a port's link_downed and link_error_recovery.
func (s *StandIn) SetLinkErrors(slot, downed, recoveries int) {
	s.t.Helper()
	s.do("link-errors %d %d %d", slot, downed, recoveries)
}

// Datagrams describes each datagram that the device in a slot has ever sent, in their order, as in
// "class=0x81 method=0x01 attribute=0x11 hops=1".
func (s *StandIn) Datagrams(slot int) (datagrams []string) {
	s.t.Helper()
	for line := range strings.SplitSeq(ReadFile(s.t, "/proc/lab_hca"), "\n") {
		if datagram, found := strings.CutPrefix(line, fmt.Sprintf("datagram %d ", slot)); found {
			datagrams = append(datagrams, datagram)
		}
	}
	return datagrams
}

// Remove removes a device.
func (s *StandIn) Remove(slot int) {
	s.t.Helper()
	s.do("remove %d", slot)
}

// SetPackets sets a device's packet counters.
func (s *StandIn) SetPackets(slot, received, transmitted int) {
	s.t.Helper()
	s.do("packets %d %d %d", slot, received, transmitted)
}

// Hang leaves a device's commands unanswered until Release, or until the test ends.
func (s *StandIn) Hang(slot int) {
	s.t.Helper()
	s.do("hang %d 1", slot)
	s.t.Cleanup(func() { s.Release(slot) })
}

// Release answers the commands of a device that hangs.
func (s *StandIn) Release(slot int) {
	s.t.Helper()
	s.do("hang %d 0", slot)
}

// Delay makes every command of every device take this long.
func (s *StandIn) Delay(delay time.Duration) {
	s.t.Helper()
	s.do("delay %d", delay.Microseconds())
}

// Commands returns the number of firmware commands that all devices together have received.
func (s *StandIn) Commands() int {
	s.t.Helper()
	return int(After(s.t, ReadFile(s.t, "/proc/lab_hca"), "commands"))
}

// Waiting returns how many reads hang now.
func (s *StandIn) Waiting() int {
	s.t.Helper()
	return int(After(s.t, ReadFile(s.t, "/proc/lab_hca"), "waiting"))
}
