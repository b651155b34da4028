package main

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// notifyResize sends a signal to the channel whenever the terminal changes its size.
func notifyResize(resized chan<- os.Signal) { signal.Notify(resized, unix.SIGWINCH) }

// avoidHugePages switches transparent huge pages off. The heap has only a few megabytes, and with them each of its
// regions would take a multiple of 2 MiB.
func avoidHugePages() { _ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) }
