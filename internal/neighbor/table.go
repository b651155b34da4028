package neighbor

import (
	"bytes"
	"slices"
	"time"
)

// MaxNeighbors bounds the series that one netdev can have. A cable has one other end, but a simple switch passes on
// the frames of all that it connects.
const MaxNeighbors = 8

const (
	macSize            = 6
	ethernetHeaderSize = 2*macSize + 2
)

// nearestBridge is the group address that no bridge forwards, so that a frame to it comes from the other end of the cable.
var nearestBridge = [macSize]byte{0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e}

// table has the neighbors of one netdev. The zero value is ready to use.
type table struct {
	entries   []entry
	tooMany   bool
	malformed bool
}

type entry struct {
	Neighbor
	expires time.Time
}

// receive takes in an Ethernet frame of LLDP's type. ownAddress is that of the netdev.
func (t *table) receive(frame, ownAddress []byte, now time.Time) {
	if len(frame) < ethernetHeaderSize {
		t.malformed = true
		return
	}
	destination, source := frame[:macSize], frame[macSize:2*macSize]
	// An adapter's embedded switch, or a bridge in hairpin mode, can hand the port's own frames back to it.
	if !bytes.Equal(destination, nearestBridge[:]) || bytes.Equal(source, ownAddress) {
		return
	}
	said, ok := parseLLDP(frame[ethernetHeaderSize:])
	if !ok {
		t.malformed = true
		return
	}
	t.expire(now)
	heard := entry{Neighbor: said.Neighbor, expires: now.Add(said.lifetime)}
	known := slices.IndexFunc(t.entries, func(e entry) bool { return e.ID == said.ID && e.Port == said.Port })
	switch {
	case known >= 0:
		t.entries[known] = heard
	case said.lifetime == 0:
		// A neighbor that we never knew is shutting down.
	case len(t.entries) < MaxNeighbors:
		t.entries = append(t.entries, heard)
	default:
		t.tooMany = true
	}
}

func (t *table) expire(now time.Time) {
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return !now.Before(e.expires) })
}

// report returns what is known now. It reuses the memory of neighbors.
func (t *table) report(now time.Time, neighbors []Neighbor) Heard {
	t.expire(now)
	heard := Heard{Listening: true, Neighbors: neighbors[:0], TooMany: t.tooMany, Malformed: t.malformed}
	for _, e := range t.entries {
		heard.Neighbors = append(heard.Neighbors, e.Neighbor)
	}
	t.tooMany = false
	t.malformed = false
	return heard
}
