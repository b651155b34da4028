package neighbor

import (
	"errors"
	"sync"
	"time"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/text"
)

// maxFramesPerDrain bounds the time that a flood can take from a collection. It is more than a socket can hold.
const maxFramesPerDrain = 256

// listener follows the neighbors of one netdev. The kernel queues their frames between collections.
type listener struct {
	live *host.Live
	// dir is the netdev's directory in sysfs.
	dir string

	// mu guards the rest. It is never held during a call that can block.
	mu      sync.Mutex
	socket  *packetSocket
	stopped bool
	table   table
	// losses is the netdev's count of lost links when the socket was last drained.
	losses uint64
}

// start opens the socket, which can block.
func (l *listener) start() error {
	index, err := l.readNumber("/ifindex")
	if err != nil {
		return err
	}
	losses := l.readLosses()
	socket, err := openPacketSocket(int(index))
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || l.socket != nil {
		socket.closeSoon()
		return nil
	}
	l.socket = socket
	l.losses = losses
	return nil
}

func (l *listener) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.closeSocket()
}

func (l *listener) closeSocket() {
	if l.socket != nil {
		l.socket.closeSoon()
	}
	l.socket = nil
	l.table = table{}
}

// hear drains the socket. The answer reuses the memory of neighbors.
func (l *listener) hear(neighbors []Neighbor) (Heard, error) {
	losses := l.readLosses()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket == nil {
		return Heard{}, nil
	}
	ownAddress, isBound := l.socket.netdevAddress()
	if !isBound {
		l.closeSocket()
		return Heard{}, nil
	}
	now := time.Now()
	wasSetDown, err := l.drain(ownAddress, now)
	// The cable may lead elsewhere now, and nothing tells which of the queued frames came before it was moved.
	if wasSetDown || losses != l.losses {
		l.table = table{}
	}
	l.losses = losses
	return l.table.report(now, neighbors), err
}

// drain takes in the queued frames. It counts each one's lifetime from now, so a neighbor that falls silent stays
// for up to one collection longer than it asked.
func (l *listener) drain(ownAddress []byte, now time.Time) (wasSetDown bool, err error) {
	for range maxFramesPerDrain {
		frame, err := l.socket.receive()
		switch {
		case errors.Is(err, errQueueEmpty):
			return wasSetDown, nil
		case errors.Is(err, errWasSetDown):
			wasSetDown = true
		case err != nil:
			return wasSetDown, err
		default:
			l.table.receive(frame, ownAddress, now)
		}
	}
	return wasSetDown, nil
}

// readLosses returns a number that changes when the link is lost. Kernels before 4.16 count only both directions together.
func (l *listener) readLosses() uint64 {
	losses, err := l.readNumber("/carrier_down_count")
	if err != nil {
		losses, _ = l.readNumber("/carrier_changes") // Without either, the neighbors still end with their lifetimes.
	}
	return losses
}

func (l *listener) readNumber(file string) (uint64, error) {
	var buffer [32]byte
	content, err := l.live.ReadFile(l.dir+file, buffer[:])
	if err != nil {
		return 0, err
	}
	number, ok := text.Uint(string(text.Trim(content)))
	if !ok {
		return 0, errNotANumber
	}
	return number, nil
}
