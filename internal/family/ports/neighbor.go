package ports

import "github.com/otelrdma/otelrdma/internal/collect"

// neighborSources has the sources that ask what is at the other end of a port's cables.
type neighborSources struct{}

// addNeighbors names them as children of the link's read.
func (r *linkReader) addNeighbors(*collect.Output) {}
