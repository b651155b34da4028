package testkit

import (
	"net"
	"testing"
)

func TestFreePortIsGivenOnce(t *testing.T) {
	port := FreePort(t)
	if reserve(t, port) == nil {
		t.Errorf("port %s was given again before its program listened", port)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	Must(t, err)
	Must(t, listener.Close())
}

func TestPortInUseIsNotFree(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	Must(t, err)
	if reserve(t, port) == nil {
		t.Errorf("port %s was given although it is in use", port)
	}
}
