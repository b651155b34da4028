package rdmareceiver_test

import (
	"fmt"
	"log"

	"go.opentelemetry.io/collector/confmap"

	rdmareceiver "github.com/otelrdma/otelrdma/receiver"
)

// A Collector is given the factory. It lays its file's "receivers: rdma:" section over the factory's defaults, like this.
func Example() {
	factory := rdmareceiver.NewFactory()
	config, _ := factory.CreateDefaultConfig().(*rdmareceiver.Config)
	section := confmap.NewFromStringMap(map[string]any{"collection_interval": "15s", "without_devices": []string{"rxe*"}})
	if err := section.Unmarshal(config); err != nil {
		log.Fatal(err)
	}
	if err := config.Validate(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(factory.Type(), config.CollectionInterval, config.ReadTimeout, config.WithoutDevices)
	// Output: rdma 15s 2s [rxe*]
}
