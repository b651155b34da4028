//go:build !linux

package ethtool

import (
	"errors"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

func askDriver(*host.Live, string, []nldev.Counter) ([]nldev.Counter, error) {
	return nil, errors.ErrUnsupported
}
