//go:build !linux

package child

import "context"

// Run returns ErrUnavailable. Other systems only read trees of files and recordings, where no read gets stuck.
func Run(context.Context) (status int, err error) { return 0, ErrUnavailable }

// IsChild returns false, since Run starts no child.
func IsChild() bool { return false }

// Serve returns the status of work.
func Serve(work func() int) int { return work() }
