package ports

import "github.com/otelrdma/otelrdma/internal/collect"

// newOptics returns the source of the module in a netdev's port.
func (p *port) newOptics(netdev string) *collect.Source {
	return p.newSlowSource("module of "+netdev, func(*collect.Output) error { return nil })
}
