package neighbor

import (
	"encoding/binary"
	"slices"
	"strconv"
	"testing"
	"time"
)

const (
	ownAddress    = "\x02\x00\x00\x00\x00\x01"
	switchAddress = "\x02\x00\x00\x00\x00\x02"
	lldpGroup     = "\x01\x80\xc2\x00\x00\x0e"
	lldpType      = "\x88\xcc"
	// fromSwitch is an Ethernet header.
	fromSwitch = lldpGroup + switchAddress + lldpType
)

var start = time.Unix(1_000_000, 0)

func after(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

// hear gives the table a frame from one port of the usual chassis.
func hear(neighbors *table, second int, port, name string, lifetime uint16) {
	frame := fromSwitch + usualChassis + field(2, "\x05"+port) + field(3, string(binary.BigEndian.AppendUint16(nil, lifetime))) + field(5, name)
	neighbors.receive([]byte(frame), []byte(ownAddress), after(second))
}

func wantNames(t *testing.T, neighbors *table, second int, want ...string) Heard {
	t.Helper()
	heard := neighbors.report(after(second), nil)
	var names []string
	for _, n := range heard.Neighbors {
		names = append(names, n.Name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("after %d s: got %q, want %q", second, names, want)
	}
	return heard
}

func TestNeighborLastsForTheLifetimeOfItsLastFrame(t *testing.T) {
	var neighbors table
	hear(&neighbors, 0, "swp1", "leaf", 120)
	hear(&neighbors, 0, "swp2", "other", 300)
	hear(&neighbors, 100, "swp1", "renamed", 60)
	wantNames(t, &neighbors, 159, "renamed", "other")
	wantNames(t, &neighbors, 160, "other")
	wantNames(t, &neighbors, 300)
}

func TestLifetimeOfZeroEndsOnlyThatNeighbor(t *testing.T) {
	var neighbors table
	hear(&neighbors, 0, "swp1", "leaf", 120)
	hear(&neighbors, 0, "swp2", "other", 120)
	hear(&neighbors, 1, "swp1", "", 0)
	hear(&neighbors, 1, "swp3", "stranger", 0)
	wantNames(t, &neighbors, 1, "other")
}

func TestFullTableKeepsThoseThatItHas(t *testing.T) {
	var neighbors table
	for i := range 20 {
		hear(&neighbors, 0, strconv.Itoa(i), strconv.Itoa(i), 120)
	}
	if heard := wantNames(t, &neighbors, 0, "0", "1", "2", "3", "4", "5", "6", "7"); !heard.TooMany {
		t.Error("nothing says that some are left out")
	}

	hear(&neighbors, 100, "7", "7", 120)
	hear(&neighbors, 120, "19", "19", 120)
	if heard := wantNames(t, &neighbors, 120, "7", "19"); heard.TooMany {
		t.Error("there are said to be too many, although there is room again")
	}
}

func TestFramesThatNameNoNeighbor(t *testing.T) {
	cases := map[string]struct {
		frame     string
		malformed bool
	}{
		"our own":              {lldpGroup + ownAddress + lldpType + usualStart, false},
		"from beyond a bridge": {"\x01\x80\xc2\x00\x00\x00" + switchAddress + lldpType + usualStart, false},
		"half a header":        {lldpGroup, true},
		"no port":              {fromSwitch + usualChassis, true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			var neighbors table
			hear(&neighbors, 0, "swp1", "leaf", 120)
			neighbors.receive([]byte(tc.frame), []byte(ownAddress), start)
			if heard := wantNames(t, &neighbors, 0, "leaf"); heard.Malformed != tc.malformed {
				t.Errorf("malformed is %t", heard.Malformed)
			}
			if heard := wantNames(t, &neighbors, 1, "leaf"); heard.Malformed {
				t.Error("the frame is reported a second time")
			}
		})
	}
}
