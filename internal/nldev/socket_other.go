//go:build !linux

package nldev

import "github.com/otelrdma/otelrdma/internal/host"

// overNetlink gives no live call, because only Linux has a live kernel.
func overNetlink[A, R any](func(*Conn, A, R) (R, error)) func(*host.Live, A, R) (R, error) {
	return nil
}
