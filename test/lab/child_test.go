//go:build lab

package lab

import (
	"encoding/binary"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/test/guest"
)

// These tests are about the child process in which a command reads, where setting them up takes root.

// whileShowWaits starts "show" on a recording in a named pipe. While it waits there, it calls look with the id of its
// child, or with "" if it has none.
func whileShowWaits(t *testing.T, program string, attributes *syscall.SysProcAttr, look func(child string)) {
	const pipe = "/tmp/recording-pipe"
	guest.Sh(t, "rm -f %[1]s; mkfifo -m 666 %[1]s", pipe)
	command := exec.Command(program, "show", "--root", pipe)
	command.SysProcAttr = attributes
	var messages strings.Builder
	command.Stderr = &messages
	guest.Must(t, command.Start())
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	guest.Must(t, err)
	look(guest.Sh(t, "cat /proc/%d/task/*/children", command.Process.Pid))
	guest.Must(t, writer.Close())
	_ = command.Wait() // The recording is empty, which is a wrong setting.
	if status := command.ProcessState.ExitCode(); status != 2 {
		t.Errorf("exit status %d, want 2: %s", status, &messages)
	}
}

func TestChildHasTheCapabilitiesOfItsParent(t *testing.T) {
	nobody := &syscall.Credential{Uid: 65534, Gid: 65534}
	wantCapability := func(child string) {
		t.Helper()
		wantText(t, guest.ReadFile(t, "/proc/"+child+"/status"), "Name: otelrdma", "Uid: 65534", lines("CapEff: %016x", 1<<unix.CAP_SYS_ADMIN))
	}
	whileShowWaits(t, "otelrdma", &syscall.SysProcAttr{Credential: nobody, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN}}, wantCapability)

	// This is what "setcap cap_sys_admin=ep" writes: struct vfs_cap_data of include/uapi/linux/capability.h.
	const program, revision2, effective = "/tmp/otelrdma", 0x02000000, 1
	guest.Sh(t, "cp /bin/otelrdma %s", program)
	guest.Undo(t, "rm %s", program)
	attribute, err := binary.Append(nil, binary.LittleEndian, []uint32{revision2 | effective, 1 << unix.CAP_SYS_ADMIN, 0, 0, 0})
	guest.Must(t, err)
	guest.Must(t, unix.Setxattr(program, "security.capability", attribute, 0))
	whileShowWaits(t, program, &syscall.SysProcAttr{Credential: nobody}, wantCapability)
}

func TestFirstProcessOfAContainerHasNoChild(t *testing.T) {
	whileShowWaits(t, "otelrdma", &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}, func(child string) {
		if child != "" {
			t.Errorf("it has started process %s", child)
		}
	})
}

func TestCommandWorksWithoutProc(t *testing.T) {
	report := guest.Sh(t, "ln /bin/otelrdma %[1]s; mkdir %[1]s/empty; chroot %[1]s /otelrdma show --root /empty", t.TempDir())
	wantText(t, report, "no RDMA was found")
}
