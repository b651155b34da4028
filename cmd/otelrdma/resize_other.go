//go:build !unix

package main

import "os"

// notifyResize has no signal to wait for here. The next frame has the new size.
func notifyResize(chan<- os.Signal) {}
