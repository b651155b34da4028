package sdp_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/sdp"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.Open("../testdata/host")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	reader := sdp.NewReader(host)
	stats, err := reader.Stats()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(stats.Counters["tx_bytes"], "bytes sent")

	sockets, err := reader.Sockets()
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, socket := range sockets {
		fmt.Println(socket.SendQueue, "bytes wait to be sent")
	}
	// Output:
	// 5000 bytes sent
	// 512 bytes wait to be sent
}
