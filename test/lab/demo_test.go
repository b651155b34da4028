//go:build lab

package lab

import (
	"os"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/record"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
	"github.com/otelrdma/otelrdma/test/guest"
)

// madeUpSDP adds SDP's files to a real kernel. They have to be made up, because SDP's driver runs on no current kernel.
type madeUpSDP struct {
	host.Kernel
	step int
}

func (k *madeUpSDP) ReadFile(path string, buffer []byte) ([]byte, error) {
	files := map[string]string{"proc/net/sdpstats": testkit.SDPStats(k.step), "proc/net/sdp": testkit.SDPSockets}
	if content, ok := files[path]; ok {
		return []byte(content), nil
	}
	return k.Kernel.ReadFile(path, buffer)
}

// risingCounters makes a port's counters rise as traffic would. The model of the firmware counts nothing by itself.
type risingCounters struct {
	port   *guest.Function
	totals map[string]int64
}

func (c risingCounters) add(amount int64, fields ...string) {
	for _, field := range fields {
		c.totals[field] += amount
		c.port.Set("%s=%d", field, c.totals[field])
	}
}

// addRDMA counts a second of RDMA writes with 4 KiB in each packet, and returns the number of packets.
// The direction is "received" or "transmitted".
func (c risingCounters) addRDMA(direction string, bytesPerSecond, packetSize int64) (packets int64) {
	packets = bytesPerSecond / packetSize
	c.add(packets, "vport."+direction+"_ib_unicast.packets")
	c.add(packets*packetSize, "vport."+direction+"_ib_unicast.octets")
	if direction == "received" {
		const packetsInAWrite = 256
		c.add(packets/packetsInAWrite, "q1.rx_write_requests")
	}
	return packets
}

// infiniBandSecond is a second on an HDR link that mostly sends, waits for credit when it is busy, and has a poor cable.
func (c risingCounters) infiniBandSecond(percent int64, step int) {
	const (
		onePercent = 200e9 / 8 / 100 // This is 1% of the link's speed, in bytes a second.
		packetSize = 4096 + 24
	)
	c.addRDMA("transmitted", percent*onePercent, packetSize)
	c.addRDMA("received", percent*onePercent*9/10, packetSize)
	c.add(max(0, percent-70)*90_000, "ib.port_xmit_wait")
	if step%3 == 2 {
		c.add(1, "ib.symbol_error_counter")
	}
}

// roceSecond is a second on a 100 Gb/s link that mostly receives, on priority 3. The switch marks packets and pauses it as the load rises.
func (c risingCounters) roceSecond(percent int64) {
	const (
		onePercent   = 100e9 / 8 / 100 // This is 1% of the link's speed, in bytes a second.
		packetSize   = 4096 + 58
		checksumSize = 4
	)
	received := c.addRDMA("received", percent*onePercent, packetSize)
	c.add(received, "prio3.rx_frames", "ieee.a_frames_received_ok", "rfc2819.ether_stats_pkts4096to8191octets")
	c.add(received*(packetSize+checksumSize), "prio3.rx_octets", "ieee.a_octets_received_ok")
	sent := c.addRDMA("transmitted", percent*onePercent/3, packetSize)
	c.add(sent, "prio3.tx_frames", "ieee.a_frames_transmitted_ok")
	c.add(sent*(packetSize+checksumSize), "prio3.tx_octets", "ieee.a_octets_transmitted_ok")

	congestion := max(0, percent-40)
	c.add(congestion*200, "congestion.np_ecn_marked_roce_packets")
	c.add(congestion*46, "congestion.np_cnp_sent")
	// Each pause is one frame to stop and one to go on, and lasts 40 microseconds.
	pauses := congestion * 15
	c.add(pauses, "prio3.rx_pause_transition")
	c.add(2*pauses, "prio3.rx_pause", "ieee.a_mac_control_frames_received")
	c.add(40*pauses, "prio3.rx_pause_duration")

	// FEC corrects about one bit in 10^9.
	c.add(103_125_000_000, "phy_statistics.phy_received_bits")
	for lane, bits := range []int64{31, 12, 44, 19} {
		c.add(bits, lines("phy_statistics.phy_corrected_bits_lane%d", lane), "phy_statistics.phy_corrected_bits", "phy.rs_fec_corrected_blocks")
	}
}

// BenchmarkDemoRecording makes the recording that --demo plays. It measures nothing, and is a benchmark only so that it
// does not run with the tests. "make demo-recording" runs it.
func BenchmarkDemoRecording(b *testing.B) {
	infiniBand := risingCounters{guest.AddPort(b, guest.InfiniBand), map[string]int64{}}
	roce := risingCounters{guest.AddPort(b, guest.RoCE), map[string]int64{}}
	guest.Sh(b, "/bin/ip link set eth0 mtu 4200; ethtool -A eth0 rx off tx off; dcb pfc set dev eth0 prio-pfc 3:on")
	guest.Sh(b, "/bin/ip address add 198.51.100.7/24 dev eth0; dcb app add dev eth0 dscp-prio 26:3")
	guest.Sh(b, "for device in mlx5_0 mlx5_1; do echo -n demo $device >/sys/class/infiniband/$device/node_desc; done")
	roce.port.PlugModule(transceivertest.Healthy(transceivertest.SFF8636).Memory())
	roce.port.WaitForState("ACTIVE")
	rds := guest.NewRDS(b, guest.AddressA, guest.AddressB, 0)
	guest.RTRS(b, guest.AddressB, guest.AddressC)
	guest.NFS(b, "/mnt/data", "")
	target := guest.NewNVMeTarget(b)
	target.Listen(guest.AddressB, 4420)
	nvmeDisk := target.Connect("traddr="+guest.AddressB).Disk(b, 0)
	spawn(b, systemdPod(podOne), "lab.test hold trainer mlx5_1 16 67108864")
	spawn(b, systemdPod(podTwo), "lab.test hold loader rxe0 2 16777216")
	host := &madeUpSDP{Kernel: host.OpenDirectory("/")}
	defer host.Close()
	taker := record.Taker{Config: collect.DefaultConfig()}
	testkit.Everything(&taker.Config)
	taker.Config.Neighbors = false // The model's cables lead nowhere.
	taker.Config.Kernel = host
	taker.Config.ReadTimeout = patience
	taker.Config.OnError = func(err error) { b.Error(err) }

	var r recording.Recording
	start := time.Now().UTC().Truncate(time.Minute)
	for step, load := range []int{50, 55, 62, 71, 84, 93, 95, 94, 80, 58, 31, 22, 35} {
		host.step = step + 1
		infiniBand.infiniBandSecond(int64(load), step)
		roce.roceSecond(int64(110 - load))
		for cpu := range 2 {
			guest.OnCPU(b, cpu, func() {
				roce.port.SendFrames(1)
				rds.Exchange(load/(cpu+1), 1000)
				guest.Direct(b, guest.Disk, load/2, load/3, 4096)
				guest.Direct(b, nvmeDisk, load/4, load/2, 4096)
				guest.Direct(b, "/mnt/data/file", load/8, 2, block)
			})
		}
		moment, err := taker.Take(b.Context())
		guest.Must(b, err)
		moment.Time = start.Add(time.Duration(step) * time.Second)
		// The first moment is left out, because its collection only attaches the eBPF programs.
		if step > 0 {
			guest.Must(b, r.Add(moment))
		}
	}
	file, err := os.Create("/out/demo.otelrdma")
	guest.Must(b, err)
	guest.Must(b, r.Write(file))
	guest.Must(b, file.Close())
}
