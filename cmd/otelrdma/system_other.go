//go:build !linux

package main

import "os"

// notifyResize leaves the new size to the next frame.
func notifyResize(chan<- os.Signal) {}

func avoidHugePages() {}
