package netlink

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/host"
)

var sockets = map[Protocol]*host.Socket{
	Route:   {Open: opener(unix.NETLINK_ROUTE)},
	Generic: {Open: opener(unix.NETLINK_GENERIC)},
	RDMA:    {Open: opener(unix.NETLINK_RDMA), Requires: "sys/class/infiniband"},
}

func opener(protocol int) func(*host.Live) (int, error) {
	return func(*host.Live) (int, error) {
		// The kernel has answered by the time the request returns, so a read never needs to wait.
		return unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	}
}

// pooledConn has room for its descriptor, so that using that as a Socket allocates nothing.
type pooledConn struct {
	Conn
	fd host.Descriptor
}

var conns = sync.Pool{New: func() any { return new(pooledConn) }}

// Over turns a function that makes requests into the live call of a question.
func Over[A, R any](protocol Protocol, request func(*Conn, A, R) (R, error)) func(*host.Live, A, R) (R, error) {
	return func(live *host.Live, argument A, last R) (answer R, err error) {
		err = live.Use(sockets[protocol], func(fd host.Descriptor) (reusable bool, err error) {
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
