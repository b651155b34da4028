//go:build !linux

package rds

import (
	"errors"

	"github.com/otelrdma/otelrdma/internal/host"
)

func askSocket(*host.Live, int, host.Rows) (host.Rows, error) {
	return host.Rows{}, errors.ErrUnsupported
}
