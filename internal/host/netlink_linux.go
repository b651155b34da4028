package host

import (
	"sync"

	"github.com/otelrdma/otelrdma/internal/nldev"
)

type netlinkConn struct {
	nldev.Conn
	fd descriptor
}

var netlinkConns = sync.Pool{New: func() any { return new(netlinkConn) }}

func ask[T any](k *running, question func(*nldev.Conn) (T, error)) (answer T, err error) {
	err = k.use(netlinkSocket, func(fd descriptor) (bool, error) {
		conn, _ := netlinkConns.Get().(*netlinkConn)
		defer netlinkConns.Put(conn)
		conn.fd = fd
		conn.Reset(&conn.fd)
		answer, err = question(&conn.Conn)
		return !conn.Broken(), err
	})
	return answer, err
}

func (k *running) Devices() ([]nldev.Device, error) { return ask(k, (*nldev.Conn).Devices) }

func (k *running) PortStatus(port nldev.Port, last nldev.Status) (nldev.Status, error) {
	return ask(k, func(c *nldev.Conn) (nldev.Status, error) { return c.Status(port, last) })
}

func (k *running) PortCounters(port nldev.Port, into []nldev.Counter) ([]nldev.Counter, error) {
	return ask(k, func(c *nldev.Conn) ([]nldev.Counter, error) { return c.Counters(port, into) })
}

func (k *running) OptionalCounters(port nldev.Port) ([]nldev.Counter, error) {
	return ask(k, func(c *nldev.Conn) ([]nldev.Counter, error) { return c.Optional(port) })
}

func (k *running) Resources(device uint32, into []nldev.Counter) ([]nldev.Counter, error) {
	return ask(k, func(c *nldev.Conn) ([]nldev.Counter, error) { return c.Resources(device, into) })
}

func (k *running) Ownership(device uint32) (nldev.Ownership, error) {
	return ask(k, func(c *nldev.Conn) (nldev.Ownership, error) { return c.Ownership(device) })
}

func (k *running) CounterSets(device uint32) (nldev.Ownership, error) {
	return ask(k, func(c *nldev.Conn) (nldev.Ownership, error) { return c.CounterSets(device) })
}
