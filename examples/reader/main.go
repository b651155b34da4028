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
	if readers.IsAbsent(err) {
		fmt.Fprintln(out, "no RDMA devices")
		return nil
	}
	// One failure does not keep the other ports from being printed.
	failures := []error{err}
	for _, device := range devices {
		numbers, err := device.Ports()
		failures = append(failures, err)
		for _, number := range numbers {
			failures = append(failures, printBytesSent(out, device, number))
		}
	}
	return errors.Join(failures...)
}

func printBytesSent(out io.Writer, device *rdma.Device, number int) error {
	port, err := device.OpenPort(number)
	if err != nil {
		return err
	}
	defer port.Close()

	counters, err := port.Counters(func(name string) bool { return name == "port_xmit_data" })
	for _, counter := range counters {
		// The kernel counts data in units of four bytes.
		fmt.Fprintf(out, "%q port %d has sent %d bytes\n", device.Name(), number, 4*counter.Value)
	}
	if readers.IsAbsent(err) {
		// Not every driver has this counter.
		return nil
	}
	return err
}
