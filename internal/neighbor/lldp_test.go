package neighbor

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

// field returns a field of LLDP with its header.
func field(kind int, value string) string {
	return string(binary.BigEndian.AppendUint16(nil, uint16(kind<<9|len(value)))) + value
}

// These are the usual mandatory fields: a chassis by its MAC address, a port by its name, and 120 seconds.
const (
	usualChassis  = "\x02\x07\x04\x02\x00\x5e\x10\x00\x01"
	usualPort     = "\x04\x06\x05swp12"
	usualLifetime = "\x06\x02\x00\x78"
	usualStart    = usualChassis + usualPort + usualLifetime
)

var validFrames = map[string]struct {
	frame string
	want  Neighbor
}{
	"only what is mandatory": {usualStart, Neighbor{ID: "02:00:5e:10:00:01", Port: "swp12"}},
	"a name among other fields": {
		usualStart + field(4, "uplink") + field(5, "leaf1") + field(6, strings.Repeat("long ", 100)) + field(127, "\x00\x80\xc2\x01") + field(0, ""),
		Neighbor{Name: "leaf1", ID: "02:00:5e:10:00:01", Port: "swp12"},
	},
	"anything after the end": {usualStart + field(0, "") + field(5, "late") + "\xff", Neighbor{ID: "02:00:5e:10:00:01", Port: "swp12"}},
	"one byte of padding":    {usualStart + "\x00", Neighbor{ID: "02:00:5e:10:00:01", Port: "swp12"}},
	"a port by its MAC address": {
		field(1, "\x07rack 4") + field(2, "\x03\x02\x00\x5e\x10\x00\x0c") + usualLifetime,
		Neighbor{ID: "rack 4", Port: "02:00:5e:10:00:0c"},
	},
	"network addresses": {
		field(1, "\x05\x01\xc0\x00\x02\x07") + field(2, "\x04\x02\x20\x01\x0d\xb8"+strings.Repeat("\x00", 11)+"\x09") + usualLifetime,
		Neighbor{ID: "192.0.2.7", Port: "2001:db8::9"},
	},
	"addresses of the wrong size": {field(1, "\x04\x01\x02") + field(2, "\x04\x01") + usualLifetime, Neighbor{ID: "0102", Port: "01"}},
	"IDs that are only padding":   {field(1, "\x07\x00\x00") + field(2, "\x05 ") + usualLifetime, Neighbor{ID: "0000", Port: "20"}},
	"texts that would control a terminal": {
		usualChassis + field(2, "\x05a\nb") + usualLifetime + field(5, "\x1b[2J\xffé\u202e\x00"),
		Neighbor{Name: `\x1b[2J\xffé\xe2\x80\xae`, ID: "02:00:5e:10:00:01", Port: `a\x0ab`},
	},
	"a name beyond the limit": {
		usualStart + field(5, strings.Repeat("n", 511)),
		Neighbor{Name: strings.Repeat("n", 255), ID: "02:00:5e:10:00:01", Port: "swp12"},
	},
}

var malformedFrames = map[string]string{
	"empty":                  "",
	"no lifetime":            usualChassis + usualPort,
	"the wrong order":        usualPort + usualChassis + usualLifetime,
	"an ID without a byte":   field(1, "\x04") + usualPort + usualLifetime,
	"an ID beyond the limit": field(1, "\x07"+strings.Repeat("c", 256)) + usualPort + usualLifetime,
	"half a lifetime":        usualChassis + usualPort + field(3, "\x78"),
	"half a header":          usualStart + "\x0a",
	"a name that is cut":     usualStart + "\x0a\x09leaf",
}

func TestValidFrames(t *testing.T) {
	for name, tc := range validFrames {
		said, ok := parseLLDP([]byte(tc.frame))
		if !ok || said.Neighbor != tc.want || said.lifetime != 120*time.Second {
			t.Errorf("%s: got %+v (%t), want %+v for two minutes", name, said, ok, tc.want)
		}
	}
}

func TestMalformedFrames(t *testing.T) {
	for name, frame := range malformedFrames {
		if said, ok := parseLLDP([]byte(frame)); ok {
			t.Errorf("%s: got %+v", name, said)
		}
	}
}

// wantHarmless checks what must be true of a neighbor, whatever it has sent. No text was longer than maxSize on the wire.
func wantHarmless(t *testing.T, n Neighbor, maxSize int) {
	t.Helper()
	if n.ID == "" || n.Port == "" {
		t.Errorf("%+v lacks its ID or its port", n)
	}
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	for _, text := range []string{n.Name, n.ID, n.Port} {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, isUnprintable) || len(text) > maxSize*len(`\x00`) {
			t.Errorf("%q is not printable, or too long", text)
		}
	}
}

func FuzzLLDP(f *testing.F) {
	for _, tc := range validFrames {
		f.Add([]byte(fromSwitch + tc.frame))
	}
	for _, frame := range malformedFrames {
		f.Add([]byte(fromSwitch + frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		var neighbors table
		neighbors.receive(frame, []byte(ownAddress), start)
		neighbors.receive(frame, []byte(ownAddress), start)
		heard := neighbors.report(start, nil)
		if len(heard.Neighbors) > 1 || heard.Malformed && len(heard.Neighbors) > 0 {
			t.Errorf("one frame, sent twice, gave %+v", heard)
		}
		for _, n := range heard.Neighbors {
			wantHarmless(t, n, 255)
		}
	})
}
