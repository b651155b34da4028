package nldev

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/otelrdma/otelrdma/internal/netlink"
)

// socketAddress returns a struct sockaddr_storage with the port 4420.
func socketAddress(family uint16, rest ...byte) []byte {
	raw := slices.Concat(binary.NativeEndian.AppendUint16(nil, family), []byte{0x11, 0x44}, rest)
	return append(raw, make([]byte, 128-len(raw))...)
}

func cmID(module string, source, destination []byte) []byte {
	return attribute(attrCMIDs+1, number(attrPortIndex, 2), attribute(attrSource, source), attribute(attrDestination, destination),
		attribute(attrKernelName, []byte(module+"\x00")))
}

func routesIn(reply []byte) ([]Route, error) {
	socket := &dumper{replies: map[uint16][][]byte{commandCMIDGet: {reply, done}}}
	return Conn{&netlink.Conn{Socket: socket}}.Routes(ModuleOnDevice{Device: 1, Module: "nvme_rdma"})
}

func someCMIDs() []byte {
	const ipv4, ipv6, infiniBand = 2, 10, 27
	near, far := socketAddress(ipv4, 192, 0, 2, 1), socketAddress(ipv4, 192, 0, 2, 9)
	six := socketAddress(ipv6, append(make([]byte, 4), netip.MustParseAddr("2001:db8::1").AsSlice()...)...)
	return listing(attrCMIDs,
		cmID("nvme_rdma", near, far), cmID("nvme_rdma", near, far), cmID("nvmet_rdma", far, near), cmID("nvme_rdma", six, six),
		cmID("nvme_rdma", near, socketAddress(infiniBand)), cmID("nvme_rdma", near[:3], far))
}

func TestRoutesAreOneModulesAndEachIsThereOnce(t *testing.T) {
	want := []Route{
		{Port: 2, Source: netip.MustParseAddr("192.0.2.1"), Target: netip.MustParseAddrPort("192.0.2.9:4420")},
		{Port: 2, Source: netip.MustParseAddr("2001:db8::1"), Target: netip.MustParseAddrPort("[2001:db8::1]:4420")},
	}
	got, err := routesIn(someCMIDs())
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func FuzzRoutes(f *testing.F) {
	const headerSize = 16
	f.Add(someCMIDs()[headerSize:])
	f.Fuzz(func(t *testing.T, payload []byte) {
		routes, _ := routesIn(message(nldevBase, payload))
		for _, r := range routes {
			if !r.Source.IsValid() || !r.Target.IsValid() {
				t.Errorf("%v lacks an address", r)
			}
		}
	})
}
