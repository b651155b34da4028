package testkit

import "github.com/otelrdma/otelrdma/internal/host"

// AsLive returns the host so that it is read as seldom as a running kernel is, and not wholly at each collection as a copy is.
func (k *Kernel) AsLive() host.Kernel { return passesForLive{k} }

type passesForLive struct{ *Kernel }

var neverRead = new(host.Live)

func (passesForLive) Unwrap() host.Kernel { return neverRead }
