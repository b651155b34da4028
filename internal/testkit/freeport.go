package testkit

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// These ports are below the range from which the kernel serves outgoing connections and listeners on port 0.
// One of those could otherwise take a port before the program that was given it has started.
const (
	firstFreePort = 20000
	freePorts     = 10000
)

// FreePort returns a TCP port on loopback, for a program that must be told where to listen.
// Until the test ends, no other call returns that port, in this process or another.
func FreePort(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		port := strconv.Itoa(firstFreePort + rand.IntN(freePorts))
		if err = reserve(t, port); err == nil {
			return port
		}
	}
	t.Fatalf("found no free port: %v", err)
	return ""
}

// reserve fails if a port is reserved or in use. The TCP port has to stay open to the program, so the reservation is the
// UDP port with the same number.
func reserve(t testing.TB, port string) error {
	address := net.JoinHostPort("127.0.0.1", port)
	reservation, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	t.Cleanup(func() { _ = reservation.Close() })

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
