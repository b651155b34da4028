// Command catalogue prints the metrics of the checkout that it is run in, as JSON.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

func main() {
	type entry struct {
		semconv.Metric
		Float      bool
		Prometheus string
	}
	var entries []entry
	for _, m := range semconv.All() {
		entries = append(entries, entry{Metric: m, Float: m.IsFloat(), Prometheus: manual.PrometheusName(m)})
	}
	if err := json.NewEncoder(os.Stdout).Encode(entries); err != nil {
		log.Fatal(err)
	}
}
