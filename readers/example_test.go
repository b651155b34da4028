package readers_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/readers/rtrs"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.OpenWith("testdata/host", readers.WithMaxOpenFiles(64))
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	devices, err := rdma.NewReader(host).Devices()
	if err != nil && !readers.IsAbsent(err) {
		fmt.Println(err)
	}
	for _, device := range devices {
		fmt.Println("found", device.Name())
	}

	// This host does not use RTRS, which is no failure.
	_, err = rtrs.NewReader(host).Sessions()
	if readers.IsAbsent(err) {
		fmt.Println("no RTRS;", readers.Remedy(err))
	}
	// Output:
	// found mlx5_0
	// no RTRS; if the host is meant to use it: modprobe rnbd_client or rnbd_server
}
