// Package child lets a command do its work in a second process of the same program, so that it can return to the
// shell while a read is stuck in the kernel.
//
// A thread that waits for a device's firmware cannot be interrupted, not even by SIGKILL (mlx5 waits in
// wait_for_completion_timeout, in drivers/net/ethernet/mellanox/mlx5/core/cmd.c). Until that thread returns, its
// process cannot be waited for and all of its descriptors stay open. A shell would wait for the process, and the
// next command of a pipeline for the end of its output.
//
// The program therefore starts itself again with the same arguments and environment. The parent reads no device. It
// passes the child's output on, receives the exit status over a socket, and leaves whether or not the child can.
//
// This is the only place where otelrdma starts a program. Only the command may import it, and never the library.
package child

import "errors"

// ErrUnavailable means that no child was started, so the caller has to do the work itself.
var ErrUnavailable = errors.New("no child process can be used")
