//go:build !linux

package neighbor

import (
	"errors"

	"github.com/otelrdma/otelrdma/internal/host"
)

// ObserveLink does nothing, since only Linux has a live kernel.
func ObserveLink(*host.Host, Port, Link) {}

// StopListening does nothing, since only Linux has a live kernel.
func StopListening(*host.Host, Member) {}

func askOfPort(*host.Live, Port, *Neighbor) (*Neighbor, error) { return nil, errors.ErrUnsupported }

func askOfMember(*host.Live, Member, Heard) (Heard, error) { return Heard{}, errors.ErrUnsupported }

func listen(*host.Live, Member, bool) (bool, error) { return false, errors.ErrUnsupported }
