package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// A read that cannot be interrupted takes a real driver, so those cases are in test/lab/stuck_commands_test.go.

// slowHost returns a tree with one port, and the path of its SDP statistics. That file is a named pipe, so a read of
// it waits until the test has opened and closed its other end.
func slowHost(t *testing.T) (root, pipe string) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.Write("proc/net/sdpstats", "")
	root = k.Tree(t, nil)
	pipe = filepath.Join(root, "proc/net/sdpstats")
	testkit.Must(t, os.Remove(pipe))
	testkit.Must(t, unix.Mkfifo(pipe, 0o600))
	return root, pipe
}

// reading is a command that is in the middle of a read of a slowHost.
type reading struct {
	*exec.Cmd
	t      *testing.T
	output strings.Builder
	// pipe ends the read when it is closed.
	pipe *os.File
}

// startReading starts the command in a session of its own. Its process group can thus be signalled like a shell's
// job, and the kernel does not send SIGHUP to a stopped child whose parent has gone.
func startReading(t *testing.T, cmd *exec.Cmd) *reading {
	root, pipe := slowHost(t)
	r := &reading{Cmd: cmd, t: t}
	r.Args = append(r.Args, "--root", root)
	r.Stdout = &r.output
	r.Stderr = &r.output
	r.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	testkit.Must(t, r.Start())
	var err error
	r.pipe, err = os.OpenFile(pipe, os.O_WRONLY, 0)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = r.pipe.Close() })
	return r
}

// children returns the ids of the processes that the command has started.
func (r *reading) children() []int {
	files, err := filepath.Glob("/proc/[0-9]*/status")
	testkit.Must(r.t, err)
	var ids []int
	for _, file := range files {
		status, _ := os.ReadFile(file) // The process may have ended since.
		if strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", r.Process.Pid)) {
			id, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			testkit.Must(r.t, err)
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *reading) child() int {
	r.t.Helper()
	children := r.children()
	if len(children) != 1 {
		r.t.Fatalf("the command has the children %v, want one", children)
	}
	return children[0]
}

func (r *reading) result() result {
	_ = r.Wait() // The result has the status.
	return result{stdout: r.output.String(), code: r.ProcessState.ExitCode()}
}

// awaitState waits until a process has gone, or is in a state of proc(5). Z means that it has ended, and that init
// has not removed it yet.
func awaitState(t *testing.T, pid int, state string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err != nil || strings.Contains(string(status), "\nState:\t"+state) {
			return
		}
	}
	t.Errorf("process %d still runs", pid)
}

func TestWhichCommandsHaveAChild(t *testing.T) {
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + testkit.Receiver(t).URL
	for line, want := range map[string]int{
		"show":                                1,
		"doctor":                              1,
		"record -o -":                         1,
		"top":                                 1,
		"run --once":                          1,
		"OTELRDMA_ONCE=true run":              1,
		"OTELRDMA_ONCE=true run --once=false": 0,
		"run":                                 0,
	} {
		r := startReading(t, command(t, append([]string{endpoint, "OTEL_METRIC_EXPORT_INTERVAL=50"}, strings.Fields(line)...)...))
		if children := r.children(); len(children) != want {
			t.Errorf("%s has the children %v, want %d", line, children, want)
		}
		testkit.Must(t, r.Process.Kill())
		r.result()
	}
}

func TestNoProcessIsLeftBehind(t *testing.T) {
	r := startReading(t, command(t, "show"))
	child := r.child()
	testkit.Must(t, r.pipe.Close())
	r.result().want(t, 0, "rdma.port.io")
	if err := unix.Kill(child, 0); !errors.Is(err, unix.ESRCH) {
		t.Errorf("the child is still there: %v", err)
	}
}

func TestChildHoldsNothingOfTheCallers(t *testing.T) {
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	defer reader.Close()
	cmd := command(t, "show")
	cmd.Stdin = writer
	cmd.ExtraFiles = []*os.File{writer, nil, writer}
	r := startReading(t, cmd)
	testkit.Must(t, writer.Close())

	// A stopped child closes nothing, just like one that is stuck.
	child := r.child()
	testkit.Must(t, unix.Kill(child, unix.SIGSTOP))
	defer func() { _ = unix.Kill(child, unix.SIGKILL) }()
	awaitState(t, child, "T")
	testkit.Must(t, r.Process.Kill())
	testkit.Must(t, reader.SetReadDeadline(time.Now().Add(30*time.Second)))
	if _, err := io.ReadAll(reader); err != nil {
		t.Fatalf("an inherited descriptor is still open: %v", err)
	}
	// This waits for the end of standard output and standard error.
	r.result()
}

func TestChildEndsWithItsParent(t *testing.T) {
	r := startReading(t, command(t, "show"))
	child := r.child()
	testkit.Must(t, r.Process.Kill())
	r.result()
	awaitState(t, child, "Z")
}

func TestDeathOfTheChildIsReported(t *testing.T) {
	r := startReading(t, command(t, "show"))
	testkit.Must(t, unix.Kill(r.child(), unix.SIGKILL))
	r.result().want(t, exitFailure, "ended without a result (signal: killed)")
}

func TestFirstSignalLetsRecordFinish(t *testing.T) {
	for name, send := range map[string]func(pid int) error{
		"Ctrl-C":  func(pid int) error { return unix.Kill(-pid, unix.SIGINT) },
		"SIGTERM": func(pid int) error { return unix.Kill(pid, unix.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			r := startReading(t, command(t, "record", filepath.Join(t.TempDir(), "host"), "--interval", "1h"))
			testkit.Must(t, send(r.Process.Pid))
			testkit.Must(t, r.pipe.Close())
			r.result().want(t, 0, "wrote 1 moment")
		})
	}
}

func TestSecondSignalEndsBothProcesses(t *testing.T) {
	r := startReading(t, command(t, "record", "-o", "-"))
	child := r.child()
	// Two signals that arrive together count as one, so they are sent until the process has gone.
	go func() {
		for r.Process.Signal(unix.SIGTERM) == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	r.result()
	if ending := r.ProcessState.String(); ending != "signal: terminated" {
		t.Errorf("it ended with %s:\n%s", ending, &r.output)
	}
	awaitState(t, child, "Z")
}

func TestClosedPipeEndsTheCommand(t *testing.T) {
	cmd := command(t, "top", "--demo", "--interval", "10ms")
	var messages strings.Builder
	cmd.Stderr = &messages
	output, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	testkit.Must(t, err)
	child := (&reading{Cmd: cmd, t: t}).child()
	testkit.Must(t, output.Close())
	if err := cmd.Wait(); fmt.Sprint(err) != "signal: broken pipe" || messages.Len() > 0 {
		t.Errorf("it ended with %v, and said %q", err, &messages)
	}
	awaitState(t, child, "Z")
}

// bash runs a script in which otelrdma is the command, in a directory of its own.
func bash(t *testing.T, script string) result {
	t.Helper()
	executable, err := os.Executable()
	testkit.Must(t, err)
	dir := t.TempDir()
	testkit.Must(t, os.Symlink(executable, filepath.Join(dir, "otelrdma")))
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = dir
	cmd.Env = command(t).Env
	cmd.Env = append(cmd.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout: string(output), code: cmd.ProcessState.ExitCode()}
}

func TestDescriptorsOfTheShellWork(t *testing.T) {
	const record, show = "otelrdma record --demo -n 1", "otelrdma show --metrics rdma.port.io"
	for _, script := range []string{
		record + " -o - | " + show + " --root /dev/stdin",
		record + " -o /dev/stdout | " + show + " --root /dev/stdin",
		record + " -o - >file; " + show + " --root /dev/stdin <file",
		record + " -o /dev/fd/3 3>file; " + show + " --root /dev/fd/3 3<file",
		record + " -o /dev/fd/7 7>&1 >/dev/null | " + show + " --root /dev/stdin",
		show + " --root <(" + record + " -o -)",
		show + " --demo <&-",
	} {
		bash(t, script).want(t, 0, "mlx5_0/1")
	}
	if r := bash(t, record+" -o - >/dev/full").want(t, exitFailure, "no space left"); strings.Contains(r.stdout, "wrote") {
		t.Errorf("it claims success:\n%s", r.stdout)
	}
}

func TestMessagesKeepTheirPlaceAndComeOnce(t *testing.T) {
	k := testkit.NewKernel()
	k.Write("proc/net/sdpstats", "garbage\n")
	lines := strings.Split(bash(t, "OTELRDMA_PERCPU=1 otelrdma show --metrics 'rdma.sdp.*,rdma.reader.up' --root "+k.Tree(t, nil)).stdout, "\n")
	want := []string{"OTELRDMA_PERCPU", "sdpstats", "METRIC", "rdma.reader.up", "nothing could be read", ""}
	if len(lines) != len(want) {
		t.Fatalf("got the lines %q, want %q", lines, want)
	}
	for i, fragment := range want {
		if !strings.Contains(lines[i], fragment) {
			t.Errorf("line %d is %q, want %q in it", i+1, lines[i], fragment)
		}
	}
}

func TestSlowReaderGetsAllOutput(t *testing.T) {
	// The output is more than the caller's pipe holds, so some of it is still on its way when the child ends.
	const show = "otelrdma show --demo --per-cpu --format json --without-metrics 'rdma.reader.*'"
	bash(t, show+" >file; test $(wc -c <file) -gt 70000; "+show+" | { sleep 1; cat; } | sort | cmp - <(sort file)").want(t, 0)
}

func TestDeletedProgramStillHasAChild(t *testing.T) {
	content, err := os.ReadFile("/proc/self/exe")
	testkit.Must(t, err)
	path := filepath.Join(t.TempDir(), "otelrdma")
	testkit.Must(t, os.WriteFile(path, content, 0o700))
	program, err := os.Open(path)
	testkit.Must(t, err)
	defer program.Close()
	testkit.Must(t, os.Remove(path))

	cmd := command(t, "show")
	cmd.Path = "/proc/self/fd/3"
	cmd.Args[0] = path
	cmd.ExtraFiles = []*os.File{program}
	r := startReading(t, cmd)
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", r.child()))
	if err != nil || string(name) != "otelrdma\n" {
		t.Errorf("the child is called %q: %v", name, err)
	}
	testkit.Must(t, r.pipe.Close())
	r.result().want(t, 0, "rdma.port.io")
}

func TestRecordToANamedPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(pipe, 0o600))
	received := make(chan []byte, 1)
	go func() {
		content, _ := os.ReadFile(pipe)
		received <- content
		// This lets a second writer through, so that the test fails and does not hang.
		if len(content) == 0 {
			_, _ = os.ReadFile(pipe)
		}
	}()
	run(t, "record", "--demo", "--count", "2", "--interval", "200ms", "--output", pipe).want(t, 0)
	if len(<-received) == 0 {
		t.Error("the pipe's reader got nothing")
	}
}
