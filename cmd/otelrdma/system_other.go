//go:build !linux

package main

import "os"

// notifyResize does nothing here, so a new size of the terminal shows with the next frame.
func notifyResize(chan<- os.Signal) {}

func avoidHugePages() {}
