//go:build !linux

package bpf

import (
	"errors"

	"github.com/otelrdma/otelrdma/internal/host"
)

func readProbe(*host.Live, Probe, []Row) ([]Row, error) { return nil, errors.ErrUnsupported }
