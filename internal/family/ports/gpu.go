package ports

import "github.com/otelrdma/otelrdma/internal/collect"

// gpuSources has the sources that find the GPUs nearest to each device.
type gpuSources struct{}

// addGPUs names them as children of the listing. changed says that the list of devices differs from the last.
func (v *view) addGPUs(_ *collect.Output, _ bool) {}
