package nldev

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/host"
)

var socket = &host.Socket{
	Requires: "sys/class/infiniband",
	Open: func(*host.Live) (int, error) {
		// The kernel has answered by the time the request returns, so a read never needs to wait.
		return unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_RDMA)
	},
}

// pooledConn has room for its descriptor, so that using that as a Socket allocates nothing.
type pooledConn struct {
	Conn
	fd host.Descriptor
}

var conns = sync.Pool{New: func() any { return new(pooledConn) }}

// overNetlink turns a method of Conn into the live call of a question.
func overNetlink[A, R any](request func(*Conn, A, R) (R, error)) func(*host.Live, A, R) (R, error) {
	return func(live *host.Live, argument A, last R) (answer R, err error) {
		err = live.Use(socket, func(fd host.Descriptor) (reusable bool, err error) {
			conn, _ := conns.Get().(*pooledConn)
			defer conns.Put(conn)
			conn.fd = fd
			conn.Reset(&conn.fd)
			answer, err = request(&conn.Conn, argument, last)
			return !conn.Broken(), err
		})
		return answer, err
	}
}
