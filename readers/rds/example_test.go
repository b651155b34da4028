package rds_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rds"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.Open("testdata/example.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	totals, err := rds.NewReader(host).Totals()
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, counter := range totals.Counters {
		fmt.Println(counter.Name, counter.Value)
	}
	// Output:
	// send_queued 120
	// recv_delivered 118
}
