//go:build !linux

package netlink

import "github.com/otelrdma/otelrdma/internal/host"

// Over has nothing to call, since only Linux has a live kernel.
func Over[A, R any](Protocol, func(*Conn, A, R) (R, error)) func(*host.Live, A, R) (R, error) {
	return nil
}
