package readers_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/ethtool"
	"github.com/otelrdma/otelrdma/readers/nfsrdma"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/readers/rtrs"
	"github.com/otelrdma/otelrdma/readers/sdp"
)

func hostOf(k host.Kernel) *readers.Host { return host.Bind(new(readers.Host), host.NewHost(k, 0)) }

// paddedHost has a file for each parser. The padding goes wherever the text below has a tilde.
func paddedHost(padding string) *readers.Host {
	k := testkit.NewKernel()
	device, port := testkit.DeviceDir("a"), testkit.PortDir("a")
	path := k.AddRTRS("backup")
	for name, content := range map[string]string{
		port + "/counters/symbol_error":           "~17~\n~",
		port + "/state":                           "~4~: ACTIVE\n",
		port + "/phys_state":                      "~5~: LinkUp\n",
		port + "/rate":                            "~100~ Gb/sec (~4~X EDR)\n",
		device + "/ports/2/rate":                  "~0~ GB/sec\n",
		device + "/device/numa_node":              "~1~\n",
		device + "/device/current_link_speed":     "~16.0~ GT/s PCIe\n",
		device + "/device/current_link_width":     "~8~\n",
		device + "/device/msi_irqs/40":            "msix\n",
		"sys/kernel/irq/40/actions":               "mlx5_comp0\n",
		"sys/kernel/irq/40/per_cpu_count":         "~1~,~2~,~3~,~4~\n",
		"sys/devices/system/cpu/possible":         "~0~-~2~,~3~\n",
		"sys/class/net/eth0/speed":                "~25000~\n",
		"proc/sys/sunrpc/svc_rdma/rdma_stat_recv": "~40~\n",
		"proc/self/mountstats":                    "~device f:/a mounted on /a with fstype nfs\n~xprt: rdma 0 0 1 2 7 ~100~ 100 0 5 ~9~\n~",
		"proc/net/sdpstats":                       "~rx_bytes :~30~\nsend_size:~\n~64~| *** ~-~200~\n~\n",
		"proc/net/sdp":                            "~sl local rem\n1: 0:1 0:2 0 701 00000010:00000200~ ~A~\n~\n",
		path + "/hca_port":                        "~1~\n",
		path + "/cur_latency":                     "~25000~ ns~\n",
		path + "/stats/rdma":                      "~10~ 4096 20 8192 3 ~1~\n",
		path + "/stats/reconnects":                "~-1~ ~5~\n",
		path + "/stats/cpu_migration_from":        "~0~ ~12~ 3 0 ~\n",
	} {
		k.Write(name, strings.ReplaceAll(content, "~", padding))
	}
	k.Sockets.Ethtool.Set("eth0", testkit.Value([]nldev.Counter{{Name: padding + "rx_pause" + padding, Value: 6}}))
	return hostOf(k)
}

func TestPaddingAroundNumbersIsIgnored(t *testing.T) {
	for _, padding := range []string{"", " ", "\t", "\x00", "\ufeff", " \x00\t\ufeff\x00 "} {
		t.Run(fmt.Sprintf("%+q", padding), func(t *testing.T) {
			check := func(what string, got any, err error, want any) {
				t.Helper()
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s: got %v, %v; want %v", what, got, err, want)
				}
			}
			h := paddedHost(padding)

			devices, err := rdma.NewReader(h).Devices()
			testkit.Must(t, err)
			device := devices[0]
			counters, err := device.Port(1).Counters(nil)
			check("counters", counters, err, []rdma.Counter{{Name: "symbol_error", Value: 17}})
			status, err := device.Port(1).Status()
			check("status", status, err, rdma.Status{State: 4, PhysicalState: 5})
			rate, err := device.Port(1).Rate()
			check("rate", rate, err, rdma.Rate{BitsPerSecond: 100e9, Lanes: 4})
			_, err = device.Port(2).Rate()
			check("a rate of 0 is absent", errors.Is(err, readers.ErrAbsent), nil, true)
			check("NUMA node", device.Identity().NUMANode, nil, 1)
			check("PCIe link", device.PCIeLink(), nil, rdma.PCIeLink{Speed: 16e9, Width: 8})
			interrupts, err := device.Interrupts()
			check("interrupts", interrupts, err, []rdma.Interrupt{{Number: "40", PerCPU: map[int]uint32{0: 1, 1: 2, 2: 3, 3: 4}}})

			speed, err := topology.Speed(host.Of(h), "eth0")
			check("netdev's speed", speed, err, uint64(25e9))
			statistics, err := ethtool.NewReader(h, "eth0").Statistics()
			check("ethtool", statistics, err, []ethtool.Statistic{{Name: "rx_pause", Value: 6}})

			server, err := nfsrdma.NewReader(h).ServerCounters(func(name string) bool { return name == "recv" })
			check("NFS server", server, err, map[string]uint64{"recv": 40})
			transports, err := nfsrdma.NewReader(h).Transports()
			check("NFS transports", len(transports), err, 1)
			for _, transport := range transports {
				check("NFS fields", []uint64{transport.Fields["sends"], transport.Fields["bklog_u"]}, nil, []uint64{100, 9})
			}

			stats, err := sdp.NewReader(h).Stats()
			check("SDP counters", stats.Counters, err, map[string]uint64{"rx_bytes": 30})
			check("SDP histogram", stats.Histograms["send_size"].Rows, nil, map[int]uint32{6: 200})
			sockets, err := sdp.NewReader(h).Sockets()
			check("SDP sockets", sockets, err, []sdp.Socket{{State: 10, ReceiveQueue: 0x10, SendQueue: 0x200}})

			reader := rtrs.NewReader(h)
			sessions, err := reader.Sessions()
			path := sessions[0].Paths[0]
			check("RTRS port", path.Port, err, 1)
			heartbeat, err := reader.Heartbeat(path)
			check("RTRS heartbeat", heartbeat.Nanoseconds(), err, int64(25000))
			traffic, err := reader.Traffic(path)
			check("RTRS traffic", traffic, err, rtrs.Traffic{Reads: 10, ReadBytes: 4096, Writes: 20, WriteBytes: 8192, Inflight: 3, Failovers: 1})
			reconnects, err := reader.Reconnects(path)
			check("RTRS reconnects", reconnects, err, rtrs.Reconnects{Failed: 5})
			migrations, err := reader.Migrations(path)
			check("RTRS migrations", migrations.From, err, map[int]uint32{0: 0, 1: 12, 2: 3, 3: 0})
		})
	}
}

func TestPaddingInsideANumberIsMalformed(t *testing.T) {
	for _, content := range []string{"1 2", "1\x002", "1\ufeff2", "1\r2", "\x00\x00", ""} {
		k := testkit.NewKernel()
		k.Write(testkit.PortDir("a")+"/counters/symbol_error", content)
		devices, err := rdma.NewReader(hostOf(k)).Devices()
		testkit.Must(t, err)
		counters, err := devices[0].Port(1).Counters(nil)
		if len(counters) > 0 || !errors.Is(err, readers.ErrMalformed) {
			t.Errorf("%q: got %v, %v", content, counters, err)
		}
	}
}
