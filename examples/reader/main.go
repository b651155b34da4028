// Command reader prints what each port has sent, with a reader alone and no OpenTelemetry.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

func main() {
	root := flag.String("root", "/", "a directory that holds sys/ and proc/, or a recording")
	flag.Parse()
	if err := run(os.Stdout, *root); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, root string) error {
	host, err := readers.Open(root)
	if err != nil {
		return err
	}
	defer host.Close()

	devices, err := rdma.NewReader(host).Devices()
	if errors.Is(err, readers.ErrAbsent) {
		fmt.Fprintln(out, "no RDMA devices")
		return nil
	}
	for _, device := range devices {
		numbers, portsErr := device.Ports()
		err = errors.Join(err, portsErr)
		for _, number := range numbers {
			port := device.Port(number)
			counters, countersErr := port.Counters(func(name string) bool { return name == "port_xmit_data" })
			for _, counter := range counters {
				fmt.Fprintf(out, "%q port %d has sent %d bytes\n", device.Name(), number, 4*counter.Value) // the kernel counts words
			}
			if port.Close(); !errors.Is(countersErr, readers.ErrAbsent) { // not every driver has this counter
				err = errors.Join(err, countersErr)
			}
		}
	}
	return err
}
