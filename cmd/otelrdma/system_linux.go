package main

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

func notifyResize(resized chan<- os.Signal) { signal.Notify(resized, unix.SIGWINCH) }

// avoidHugePages keeps a heap of a few megabytes from being rounded up to 2 MiB at every corner.
func avoidHugePages() { _ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) }
