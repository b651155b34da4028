package nfsrdma_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.Open("../testdata/host")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	transports, err := nfsrdma.NewReader(host).Transports()
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, transport := range transports {
		fmt.Println(transport.Fields["sends"], "requests sent to", transport.Server)
	}
	// Output:
	// 1200 requests sent to filer
}
