// Command dashboard prints the Grafana dashboard. To change deploy/grafana/dashboard.json, edit this program and run:
//
//	go -C test run ./dashboard > deploy/grafana/dashboard.json
//
// layout.go has the panels, queries.go and workloads.go what they ask, and promql.go the idioms that the queries share.
// panels.go turns the panels into the types of grafana.go, which are the JSON's.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"
)

func main() {
	if err := write(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(newDashboard())
}
