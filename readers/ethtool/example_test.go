package ethtool_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/ethtool"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.Open("testdata/example.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	statistics, err := ethtool.NewReader(host, "eth0").Statistics()
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, statistic := range statistics {
		fmt.Println(statistic.Name, statistic.Value)
	}
	// Output:
	// rx_prio3_pause 12
	// tx_prio3_pause 7
}
