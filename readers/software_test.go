package readers_test

import (
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

func TestASoftwarePortWithoutASpeedIsReadFromItsNetdev(t *testing.T) {
	const (
		rxe = "ports/1/hw_counters/sent_pkts 0"
		siw = "node_desc Software iWARP stack"
	)
	for name, c := range map[string]struct {
		device, flags, operstate, speed string
		state, physicalState            int
		asksDriver                      bool
	}{
		"rxe on a dummy link":       {rxe, "0x83", "unknown", "", 4, 5, false},
		"rxe with an unknown speed": {rxe, "0x1003", "up", "-1", 4, 5, false},
		"rxe without a link":        {rxe, "0x1003", "lowerlayerdown", "-1", 1, 2, false},
		"rxe that is not set up":    {rxe, "0x1002", "down", "", 1, 3, false},
		"siw with a link":           {siw, "0x83", "unknown", "", 4, 5, false},
		"siw without a link":        {siw, "0x1003", "down", "-1", 1, 3, false},
		"rxe with a speed":          {rxe, "0x1003", "up", "10000", 4, 5, true},
		"garbled flags":             {rxe, "up", "down", "-1", 4, 5, true},
		"an adapter":                {"ports/1/hw_counters/out_of_buffer 0", "0x1003", "down", "-1", 4, 5, true},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddDevice("a", "", "link_layer Ethernet", "gid_attrs/ndevs/0 d0")
			k.Put(testkit.DeviceDir("a"), c.device)
			k.Put("sys/class/net/d0", "flags "+c.flags, "operstate "+c.operstate, "speed "+c.speed)
			if c.speed == "" {
				k.Fail("sys/class/net/d0/speed", syscall.EINVAL)
			}
			device, err := rdma.NewReader(hostOf(k)).Device("a")
			testkit.Must(t, err)
			port := device.Port(1)

			status, err := port.Status()
			want := rdma.Status{State: c.state, PhysicalState: c.physicalState, LinkLayer: "Ethernet", Netdev: "d0"}
			if err != nil || status != want {
				t.Errorf("got %v, %v; want %v", status, err, want)
			}
			wantRate := rdma.Rate{BitsPerSecond: 2.5e9, Lanes: 1}
			if c.asksDriver {
				wantRate = rdma.Rate{BitsPerSecond: 100e9, Lanes: 4}
			}
			rate, err := port.Rate()
			if err != nil || rate != wantRate {
				t.Errorf("got %v, %v; want %v", rate, err, wantRate)
			}
			questions := k.Reads("ports/1/state") + k.Reads("ports/1/phys_state") + k.Reads("ports/1/rate")
			if (questions > 0) != c.asksDriver {
				t.Errorf("the driver was asked %d times", questions)
			}
		})
	}
}
