package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// executable is the file that this process runs, even if it has since been replaced or deleted. The child thus
	// has the same version and the same file capabilities as its parent.
	executable = "/proc/self/exe"

	// exitGrace is how long the parent waits for a child that has finished to disappear. A child needs a few
	// milliseconds for that, unless one of its threads is stuck. "check" has to fit this into its --timeout.
	exitGrace = 100 * time.Millisecond

	// checkInterval is how often the parent looks whether a silent child has died.
	checkInterval = 500 * time.Millisecond
)

// Run starts this program again with the same arguments and environment, and returns the status that the child's
// call of Serve has for its work. When ctx ends, the child gets SIGTERM, and Run goes on waiting for its status.
//
// The error matches ErrUnavailable if no child was started. Any other error means that the child died before it had
// finished, or that its output could not be passed on.
func Run(ctx context.Context) (status int, err error) {
	// The first process of a PID namespace gains nothing from a child: the kernel lets it end only after all others
	// (zap_pid_ns_processes in kernel/pid_namespace.c).
	if IsChild() || os.Getpid() == 1 {
		return 0, ErrUnavailable
	}
	p, err := start()
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer unix.Close(p.socket)

	stopForwarding := context.AfterFunc(ctx, func() {
		_ = p.command.Process.Signal(syscall.SIGTERM) // This fails only if the child has ended.
	})
	defer stopForwarding()

	status, finished := p.receiveStatus()
	ending := p.awaitExit()
	outputErr := p.output.finish()
	if !finished {
		return 0, fmt.Errorf("the process that reads the host ended without a result (%s)", ending)
	}
	return status, outputErr
}

// process is a running child.
type process struct {
	command *exec.Cmd
	// socket receives the child's status. The child learns from its closing that the parent has gone.
	socket int
	output *output
}

func start() (*process, error) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := sockets[0], sockets[1]
	unix.CloseOnExec(ours)
	defer unix.Close(theirs)

	output, err := openOutput()
	if err != nil {
		_ = unix.Close(ours)
		return nil, err
	}
	// The child inherits its socket under the number that it has here. ExtraFiles would give it the number 3, which
	// the caller may have used for a file that an argument names as /dev/fd/3.
	command := &exec.Cmd{
		Path:   executable,
		Args:   os.Args,
		Env:    append(os.Environ(), socketVariable+"="+strconv.Itoa(theirs)),
		Stdin:  os.Stdin,
		Stdout: output.stdout,
		Stderr: output.stderr,
	}
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, output.finish(), unix.Close(ours))
	}
	return &process{command: command, socket: ours, output: output}, nil
}

// receiveStatus waits until the child has finished its work, or has died.
func (p *process) receiveStatus() (status int, finished bool) {
	for {
		// This is asked before the socket, so that a status which was sent just before the end is not missed.
		dead := p.isZombie()
		socket := []unix.PollFd{{Fd: int32(p.socket), Events: unix.POLLIN}}
		ready, err := unix.Poll(socket, int(checkInterval.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if ready > 0 {
			var message [1]byte
			length, _ := unix.Read(p.socket, message[:])
			return int(message[0]), length == 1
		}
		if dead || err != nil {
			return 0, false
		}
	}
}

// isZombie reports whether the child's main thread has ended. That is the only sign of a child that crashes or is
// killed while another thread is stuck: its socket stays open, and wait(2) does not return.
//
// The file is written by do_task_stat in fs/proc/array.c. It begins "PID (NAME) STATE PARENT", and the name may hold
// any character. The parent is compared in case /proc belongs to another PID namespace.
func (p *process) isZombie() bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.command.Process.Pid))
	if err != nil {
		return false
	}
	afterName := string(stat[bytes.LastIndexByte(stat, ')')+1:])
	return strings.HasPrefix(afterName, fmt.Sprintf(" Z %d ", os.Getpid()))
}

// awaitExit removes the ended child from the process table, and says how it ended. A child that cannot exit is left
// to init, which removes it once its last thread has returned.
func (p *process) awaitExit() string {
	exited := make(chan string, 1)
	go func() {
		_ = p.command.Wait() // The state says the same as the error.
		exited <- p.command.ProcessState.String()
	}()
	select {
	case ending := <-exited:
		return ending
	case <-time.After(exitGrace):
		return "one of its threads is still in the kernel"
	}
}
