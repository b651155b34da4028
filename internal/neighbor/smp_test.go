package neighbor

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

// The offsets in this file are written as numbers, so that a wrong constant in smp.go is found out.

func reply(what byte, data string) []byte {
	smp := make([]byte, 256)
	copy(smp, "\x01\x81\x01\x81\x80\x00\x01\x01")
	smp[17] = what
	copy(smp[64:], data)
	return smp
}

// infoReply is from port 23 of a switch with 40 ports. Its system, its node and its port each have another GUID.
func infoReply() []byte {
	return reply(0x11, "\x01\x01\x02\x28"+"SYSTEMID"+"\x0c\x42\xa1\x03\x00\x0a\x00\xff"+"PORTGUID"+"\x00\x08\xd2\xf0\x00\x00\x00\xa0"+"\x17\x00\x02\xc9")
}

// scriptedSwitch gives its replies in turn, and then none.
type scriptedSwitch struct {
	replies  [][]byte
	requests [][]byte
}

func (s *scriptedSwitch) exchange(request []byte) ([]byte, error) {
	s.requests = append(s.requests, request)
	if len(s.requests) > len(s.replies) {
		return nil, ErrNoAnswer
	}
	return s.replies[len(s.requests)-1], nil
}

func TestTwoGetsOfOneHopAreAllThatIsSent(t *testing.T) {
	far := scriptedSwitch{replies: [][]byte{infoReply(), reply(0x10, "leaf 1\x00left over")}}
	node, err := identifyNode(2, far.exchange)
	if want := (Neighbor{Name: "leaf 1", ID: "0c42:a103:000a:00ff", Port: "23"}); err != nil || *node != want {
		t.Errorf("got %+v and %v, want %+v", node, err, want)
	}

	var want [][]byte
	for _, what := range []byte{0x11, 0x10} {
		smp := make([]byte, 256)
		copy(smp, "\x01\x81\x01\x01\x00\x00\x00\x01")
		smp[15] = what // Each has a transaction of its own.
		smp[17] = what
		copy(smp[32:], "\xff\xff\xff\xff")
		smp[129] = 2
		want = append(want, smp)
	}
	if !slices.EqualFunc(far.requests, want, bytes.Equal) {
		t.Errorf("sent\n%x, want\n%x", far.requests, want)
	}
}

func TestDescriptionIsOnlyText(t *testing.T) {
	cases := map[string]string{
		"":                                   "",
		"  padded  ":                         "padded",
		"\x1b]0;title\a\n\xff":               `\x1b]0;title\x07\x0a\xff`,
		strings.Repeat("d", 64) + "beyond":   strings.Repeat("d", 64),
		strings.Repeat("d", 63) + "é, split": strings.Repeat("d", 63) + `\xc3`,
	}
	for description, want := range cases {
		far := scriptedSwitch{replies: [][]byte{infoReply(), reply(0x10, description)}}
		node, err := identifyNode(1, far.exchange)
		if err != nil || node.Name != want {
			t.Errorf("%q: got %+v and %v, want %q", description, node, err, want)
		}
	}
}

func TestNothingIsSentAfterAFailure(t *testing.T) {
	infoWith := func(offset int, value byte) []byte {
		smp := infoReply()
		smp[offset] = value
		return smp
	}
	cases := map[string]struct {
		replies [][]byte
		err     error
		sent    int
	}{
		"silence":           {nil, ErrNoAnswer, 1},
		"no description":    {[][]byte{infoReply()}, ErrNoAnswer, 2},
		"busy":              {[][]byte{infoWith(5, 0x01)}, ErrRefused, 1},
		"cut short":         {[][]byte{infoReply()[:255]}, errBadReply, 1},
		"another class":     {[][]byte{infoWith(1, 0x04)}, errBadReply, 1},
		"not a response":    {[][]byte{infoWith(3, 0x01)}, errBadReply, 1},
		"another attribute": {[][]byte{infoReply(), infoReply()}, errBadReply, 2},
	}
	for name, tc := range cases {
		far := scriptedSwitch{replies: tc.replies}
		node, err := identifyNode(1, far.exchange)
		if node != nil || !errors.Is(err, tc.err) || len(far.requests) != tc.sent {
			t.Errorf("%s: got %+v and %v from %d queries, want %v from %d", name, node, err, len(far.requests), tc.err, tc.sent)
		}
	}
}

func FuzzSMPReplies(f *testing.F) {
	f.Add(infoReply(), reply(0x10, "leaf 1"))
	f.Add(infoReply(), reply(0x10, strings.Repeat("\xff", 192)))
	f.Add(infoReply()[:24], []byte{})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		far := scriptedSwitch{replies: [][]byte{first, second}}
		node, err := identifyNode(1, far.exchange)
		if (node == nil) == (err == nil) || len(far.requests) > 2 {
			t.Fatalf("got %+v and %v from %d queries", node, err, len(far.requests))
		}
		if node != nil {
			wantHarmless(t, *node, 64)
		}
	})
}
