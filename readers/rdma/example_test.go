package rdma_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.Open("../testdata/host")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	device, err := rdma.NewReader(host).Device("mlx5_0")
	if err != nil {
		fmt.Println(err)
		return
	}
	port, err := device.OpenPort(1)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer port.Close()

	status, err := port.Status()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("active:", status.State == rdma.StateActive)

	// The counters that could be read are returned even if others could not.
	counters, err := port.Counters(nil)
	if err != nil && !readers.IsAbsent(err) {
		fmt.Println(err)
	}
	for _, counter := range counters {
		fmt.Println(counter.Name, counter.Value)
	}
	// Output:
	// active: true
	// port_rcv_data 500
	// port_xmit_data 1000
	// symbol_error 2
}
