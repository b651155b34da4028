package netdev

import (
	"encoding/binary"
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netlink"
	"github.com/otelrdma/otelrdma/internal/netlink/netlinktest"
)

// The numbers in this file are written out from the kernel's ethtool_netlink.h and dcbnl.h.

var attribute = netlinktest.Attribute

// cutOff is an attribute that is longer than the reply.
var cutOff = attribute(99, make([]byte, 8))[:6]

func counts(values ...uint64) (list []byte) {
	for _, value := range values {
		list = binary.NativeEndian.AppendUint64(list, value)
	}
	return list
}

func fecReply(corrected, uncorrectable []byte) []byte {
	return slices.Concat(attribute(1, attribute(2, []byte("eth0\x00"))),
		attribute(5, attribute(2, corrected), attribute(3, uncorrectable), attribute(4, counts(999))))
}

func dcbReply(attributes ...[]byte) []byte {
	return slices.Concat([]byte{0, 21, 0, 0}, attribute(1, []byte("eth0\x00")), attribute(13, attributes...))
}

// pfc is a struct ieee_pfc with eight traffic classes.
func pfc(enabled byte) []byte { return attribute(2, []byte{8, enabled}, make([]byte, 134)) }

// application is a struct dcb_app for priority 3.
func application(selector byte) []byte { return attribute(1, []byte{selector, 3, 26, 0}) }

type decoding[T any] struct {
	reply []byte
	want  T
	err   error
}

func wantDecoded[T any](t *testing.T, decode func([]byte) (T, error), cases map[string]decoding[T]) {
	t.Helper()
	for name, c := range cases {
		got, err := decode(c.reply)
		if diff := cmp.Diff(c.want, got); diff != "" || !errors.Is(err, c.err) {
			t.Errorf("%s: error %v, want %v; -want +got:\n%s", name, err, c.err, diff)
		}
	}
}

func TestDecodeFEC(t *testing.T) {
	wantDecoded(t, decodeFEC, map[string]decoding[FEC]{
		"totals":           {reply: fecReply(counts(1<<40), counts(0)), want: FEC{new(uint64(1 << 40)), new(uint64(0))}},
		"totals and lanes": {reply: fecReply(counts(7, 3, 4), counts(2, 1, 1)), want: FEC{new(uint64(7)), new(uint64(2))}},
		"one count":        {reply: fecReply(nil, counts(2)), want: FEC{Uncorrectable: new(uint64(2))}},
		"no statistics":    {reply: attribute(3, []byte{1})},
		"half a count":     {reply: fecReply(make([]byte, 4), counts(2)), err: netlink.ErrMalformed},
		"cut off":          {reply: slices.Concat(fecReply(counts(1), counts(2)), cutOff), err: netlink.ErrMalformed},
	})
}

func TestDecodeQoS(t *testing.T) {
	const (
		byEthertype = 1
		byDSCP      = 5
	)
	wantDecoded(t, decodeQoS, map[string]decoding[QoS]{
		"lossy":           {reply: dcbReply(pfc(0), attribute(3)), want: QoS{PFC: new(uint8(0))}},
		"lossless":        {reply: dcbReply(pfc(0x28), attribute(3, application(byEthertype), application(byDSCP))), want: QoS{new(uint8(0x28)), true}},
		"no DSCP":         {reply: dcbReply(attribute(3, application(byEthertype)))},
		"a peer's PFC":    {reply: dcbReply(attribute(5, []byte{8, 0xff}))},
		"no header":       {reply: []byte{0}, err: netlink.ErrMalformed},
		"too short a PFC": {reply: dcbReply(attribute(2, []byte{8})), err: netlink.ErrMalformed},
		"a table cut off": {reply: dcbReply(pfc(8), attribute(3, cutOff)), err: netlink.ErrMalformed},
	})
}

func TestDecodeLinkDownReason(t *testing.T) {
	down := func(reason ...byte) []byte { return slices.Concat(attribute(2, []byte{0}), attribute(5, reason)) }
	wantDecoded(t, decodeLinkDownReason, map[string]decoding[string]{
		"up":                {reply: attribute(2, []byte{1})},
		"the first reason":  {reply: down(0), want: "autonegotiation"},
		"no cable":          {reply: down(4), want: "no_cable"},
		"the last reason":   {reply: down(10), want: "module"},
		"a reason of later": {reply: down(200), want: "200"},
		"three bytes":       {reply: down(1, 2, 3), err: netlink.ErrMalformed},
		"cut off":           {reply: cutOff, err: netlink.ErrMalformed},
	})
}

func TestDecodeModuleMemory(t *testing.T) {
	wantDecoded(t, decodeModuleMemory, map[string]decoding[[]byte]{
		"three bytes": {reply: attribute(7, []byte{0x11, 8, 0}), want: []byte{0x11, 8, 0}},
		"no data":     {reply: attribute(1), err: netlink.ErrMalformed},
		"cut off":     {reply: cutOff, err: netlink.ErrMalformed},
	})
}

func TestOnlyWhatIsNotOfferedIsAbsent(t *testing.T) {
	for errno, wantAbsent := range map[syscall.Errno]bool{syscall.EOPNOTSUPP: true, syscall.EIO: false, syscall.EPERM: false} {
		conn := &netlink.Conn{Socket: &netlinktest.Peer{Reply: netlinktest.Refusal(errno)}}
		if _, err := askQoS(conn, "eth0", QoS{}); err == nil || fault.IsAbsent(err) != wantAbsent {
			t.Errorf("%v gives %v, which should be absent: %t", errno, err, wantAbsent)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(fecReply(counts(7, 3, 4), counts(2)))
	f.Add(dcbReply(pfc(8), attribute(3, application(5))))
	f.Add(attribute(5, []byte{4}))
	f.Add(attribute(7, []byte{0x11, 8, 0}))
	f.Fuzz(func(t *testing.T, reply []byte) {
		wantValueOrError(t, decodeFEC, reply)
		wantValueOrError(t, decodeQoS, reply)
		wantValueOrError(t, decodeLinkDownReason, reply)
		wantValueOrError(t, decodeModuleMemory, reply)
	})
}

// wantValueOrError checks that a decoder which fails calls the reply malformed, and gives no part of it.
func wantValueOrError[T any](t *testing.T, decode func([]byte) (T, error), reply []byte) {
	var none T
	if got, err := decode(reply); err != nil && (!errors.Is(err, netlink.ErrMalformed) || !cmp.Equal(got, none)) {
		t.Errorf("%+v with the error %v", got, err)
	}
}
