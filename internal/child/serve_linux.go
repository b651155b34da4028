package child

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// socketVariable gives a child the number of its socket to the parent. It is not a setting, so it lacks their prefix.
const socketVariable = "_OTELRDMA_PARENT_SOCKET"

const noParent = -1

// parentSocket is the child's socket to its parent. In any other process it is noParent.
var parentSocket = findParentSocket()

func findParentSocket() int {
	socket, err := strconv.Atoi(os.Getenv(socketVariable))
	if err != nil {
		return noParent
	}
	// The variable may have been copied from another process's environment.
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid == 0 {
		return noParent
	}
	return socket
}

func init() {
	// The parent takes the end of the main thread for the end of the child, so no read may get stuck on that thread.
	// Locking it during initialization reserves it for the main goroutine, which only waits in Serve.
	if IsChild() {
		runtime.LockOSThread()
	}
}

// IsChild reports whether Run has started this process.
func IsChild() bool { return parentSocket != noParent }

// Serve calls work and returns its status, with which the caller must exit at once. It is to be called from main.
//
// In a child it also sends that status to the parent, and returns early if the parent has gone. There, work can read
// os.Stdin only if it is a terminal. It can always open /dev/stdin, and any other inherited descriptor as /dev/fd/N.
func Serve(work func() int) int {
	if !IsChild() {
		return work()
	}
	nameThreads(filepath.Base(os.Args[0]))
	keepOnlyPathsOfInherited()
	// A write to a parent that has gone must not end this process before it has given up the terminal.
	signal.Ignore(unix.SIGPIPE)

	statuses := make(chan int, 2)
	go func() { statuses <- work() }()
	go func() {
		awaitParentsEnd()
		statuses <- 1 // Nobody is left to see it.
	}()
	status := <-statuses

	releaseStandardFiles()
	_, _ = unix.Write(parentSocket, []byte{byte(status)}) // This fails only if the parent has gone.
	return status
}

// awaitParentsEnd relies on the parent never writing to the socket.
func awaitParentsEnd() {
	var message [1]byte
	for {
		_, err := unix.Read(parentSocket, message[:])
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// nameThreads replaces "exe", the name that the kernel has taken from the path of the executable. ps shows this
// name, and so does the kernel's report of a task that hangs. Threads that start later inherit it.
func nameThreads(name string) {
	files, _ := filepath.Glob("/proc/self/task/*/comm") // The pattern is valid.
	for _, file := range files {
		_ = os.WriteFile(file, []byte(name), 0) // The work does not depend on the name.
	}
}

// keepOnlyPathsOfInherited replaces the descriptors that came from the parent's caller, while nothing can be stuck yet.
// The exceptions are standard output, standard error, and a terminal as standard input.
func keepOnlyPathsOfInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // The parent has just started us through /proc/self.
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd == parentSocket || fd == unix.Stdout || fd == unix.Stderr {
			continue
		}
		if fd == unix.Stdin && term.IsTerminal(fd) {
			continue
		}
		// Go opens all of its own files with FD_CLOEXEC, and an inherited one cannot have that flag.
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 {
			replaceWithPath(fd, "/proc/self/fd/"+entry.Name())
		}
	}
}

// releaseStandardFiles gives up the terminal or the files that the work has used. Their numbers stay taken, so that a
// late message cannot end up in something that a late read opens.
func releaseStandardFiles() {
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		replaceWithPath(fd, "/")
	}
}

// replaceWithPath makes fd an O_PATH descriptor. Such a descriptor is neither a reader nor a writer of a pipe, and
// holds no lock, so nobody can be waiting for it to be closed. Opening /dev/fd/N still opens the file behind it, and
// a pipe keeps its content since the parent has it open. That is how --root <(...) reaches the child.
func replaceWithPath(fd int, path string) {
	replacement, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = unix.Close(fd)
		return
	}
	_ = unix.Dup3(replacement, fd, unix.O_CLOEXEC) // Both descriptors are valid.
	_ = unix.Close(replacement)
}
