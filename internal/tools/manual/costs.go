package manual

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
	"github.com/otelrdma/otelrdma/semconv"
)

// seriesCountRows returns a row for each device whose series a family wants counted.
func seriesCountRows() string {
	var rows strings.Builder
	for _, d := range families.All() {
		for _, device := range d.Manual.SeriesCounts {
			fmt.Fprintf(&rows, "| %s | %d | %d |\n", device.Description, countSeries(device.Name, false), countSeries(device.Name, true))
		}
	}
	return rows.String()
}

// countSeries counts the series that all families have for a device of the built-in recording. Neither the recording nor
// the configuration comes from a user, so an error here is a bug.
func countSeries(device string, essential bool) int {
	config := collect.DefaultConfig()
	if err := demo.Use(&config); err != nil {
		panic(err)
	}
	// The demo switches these on, but they are not in the default.
	config.Owners = false
	config.Optics = false
	config.Essential = essential
	config.ReadTimeout = time.Minute // A busy machine must not change the page.
	engine, err := families.NewEngine(config)
	if err != nil {
		panic(err)
	}
	defer engine.Close()

	count := 0
	for _, p := range snapshot.Take(context.Background(), engine) {
		// A protocol's path names the device that carries it, but is no cost of having that device.
		isOfDevice := strings.HasPrefix(p.Name, "rdma.port.") || strings.HasPrefix(p.Name, "rdma.device.") ||
			strings.HasPrefix(p.Name, semconv.MLX5Prefix) || strings.HasPrefix(p.Name, "rdma.reader.")
		if isOfDevice && p.Attribute(semconv.DeviceNameKey) == device {
			count++
		}
	}
	return count
}
