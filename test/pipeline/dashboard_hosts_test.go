//go:build pipeline

package pipeline

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/neighbor"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// These are the rates, per second, of a healthy port under a load of 1. A host's first port has twice its load.
const (
	usualSent           = 10e9
	usualReceived       = 8e9
	usualWaits          = 1000
	usualRetransmits    = 5
	usualOutOfSequence  = 3
	usualMarks          = 70
	usualNotifications  = 30
	usualPausing        = 0.002
	usualPaused         = 0.001
	usualRawBitErrors   = 2e-7 // of the bits, as on a healthy PAM4 link
	usualBitsPerSecond  = 400e9
	oldErrorsOfEachKind = 9
)

// These stand for what differs between the copies of a host; see [fleetHost.serial] and [fleetHost.job].
const (
	anyHost = "ffffffffffff"
	anyJob  = "99999"
)

// gpuServer is a host with eight adapters, each beside a GPU, at one moment of its history.
type gpuServer struct {
	*testkit.Kernel
	// ago is the number of minutes until the end of the history.
	ago int
	// uptime is in seconds.
	uptime float64
	roce   bool
	// statistics has ethtool's counters by the number of the device.
	statistics map[int]map[string]float64
	owners     map[int][]nldev.Holding
	lastPID    uint32
	silent     bool
}

// A serverScript changes a healthy server into what it was at its moment.
type serverScript func(s *gpuServer)

func mlx5(device int) string { return fmt.Sprint("mlx5_", device) }
func eth(device int) string  { return fmt.Sprint("eth", device) }

func adapterAddress(device int) string { return fmt.Sprintf("0000:%02x:00.0", 0x10+device) }

func newGPUServer(roce bool, ago int) *gpuServer {
	s := &gpuServer{
		Kernel:     testkit.NewKernel(),
		ago:        ago,
		uptime:     float64(60 * (200 - ago)),
		roce:       roce,
		statistics: map[int]map[string]float64{},
		owners:     map[int][]nldev.Holding{},
	}
	for device := range 8 {
		s.addDevice(device, adapterAddress(device))
		gpu := s.PlaceNearGPU(mlx5(device), adapterAddress(device))
		s.SetGPUUUID(gpu, fmt.Sprintf("GPU-0000000%d-0000-0000-0000-%s", device, anyHost))
		leaf := neighbor.Neighbor{Name: fmt.Sprint("leaf", device), ID: fmt.Sprint("id", device), Port: "to-" + anyHost}
		if roce {
			s.SetLLDP(mlx5(device), eth(device), neighbor.Heard{Listening: true, Neighbors: []neighbor.Neighbor{leaf}})
		} else {
			s.SetSwitch(mlx5(device), leaf)
		}
	}
	s.work(s.uptime)
	return s
}

func (s *gpuServer) addDevice(device int, address string) {
	name := mlx5(device)
	s.AddMLX5(name)
	s.Put(testkit.DeviceDir(name), "node_type 1: CA", "board_id MT_0000000838", "hca_type MT4129", "fw_ver 28.43.1014", "device/uevent PCI_SLOT_NAME="+address)
	s.setSpeed(device, usualBitsPerSecond/1e9)
	for _, file := range []string{
		"symbol_error", "port_rcv_errors", "link_error_recovery", "link_downed", "port_xmit_discards",
		"local_link_integrity_errors", "excessive_buffer_overrun_errors",
	} {
		s.setFile(device, "counters/"+file, oldErrorsOfEachKind)
	}
	s.statistics[device] = map[string]float64{"rx_pcs_symbol_err_phy": oldErrorsOfEachKind, "link_down_events_phy": oldErrorsOfEachKind}
	s.Sockets.Devices.Set(recording.All, testkit.Value(append(s.Sockets.Devices[recording.All].Value, nldev.Device{Name: name, Index: uint32(device + 1)})))
	if !s.roce {
		// An InfiniBand port's physical layer is read through its IPoIB netdev.
		s.Put(testkit.DeviceDir(name), "device/net/"+s.netdev(device)+"/mtu 2044")
		s.Put("sys/class/net/"+s.netdev(device), "dev_port 0")
		return
	}
	s.Put(testkit.PortDir(name), "link_layer Ethernet", "gid_attrs/ndevs/0 "+eth(device))
	s.setFile(device, "hw_counters/rx_icrc_encapsulated", oldErrorsOfEachKind)
	s.statistics[device]["rx_crc_errors_phy"] = oldErrorsOfEachKind
	s.statistics[device]["rx_prio3_discards"] = oldErrorsOfEachKind
	s.setUncorrectableBlocks(device, oldErrorsOfEachKind)
}

func (s *gpuServer) netdev(device int) string {
	if s.roce {
		return eth(device)
	}
	return fmt.Sprint("ib", device)
}

// work sets the counters of traffic and congestion to what they are after so many seconds under a load of 1.
func (s *gpuServer) work(seconds float64) {
	s.workOn(0, 2*seconds)
	for device := 1; device < 8; device++ {
		s.workOn(device, seconds)
	}
}

func (s *gpuServer) workOn(device int, seconds float64) {
	const bytesPerWord = 4
	s.setFile(device, "counters/port_xmit_data", seconds*usualSent/bytesPerWord)
	s.setFile(device, "counters/port_rcv_data", seconds*usualReceived/bytesPerWord)
	s.setFile(device, "hw_counters/out_of_sequence", seconds*usualOutOfSequence)
	s.statistics[device]["rx_corrected_bits_phy"] = seconds * usualRawBitErrors * usualBitsPerSecond
	if !s.roce {
		s.setFile(device, "counters/port_xmit_wait", seconds*usualWaits)
		return
	}
	s.setFile(device, "hw_counters/roce_adp_retrans", seconds*usualRetransmits)
	s.setFile(device, "hw_counters/np_ecn_marked_roce_packets", seconds*usualMarks)
	s.setFile(device, "hw_counters/rp_cnp_handled", seconds*usualNotifications)
	s.statistics[device]["tx_prio3_pause_duration"] = seconds * usualPausing * 1e6
	s.statistics[device]["rx_prio3_pause_duration"] = seconds * usualPaused * 1e6
}

// perMinute returns a counter that has been rising by so much a minute.
func (s *gpuServer) perMinute(rise float64) float64 { return rise * s.uptime / 60 }

func (s *gpuServer) setFile(device int, file string, value float64) {
	s.Put(testkit.PortDir(mlx5(device)), fmt.Sprintf("%s %.0f", file, value))
}

func (s *gpuServer) setSpeed(device, gigabits int) {
	s.Put(testkit.PortDir(mlx5(device)), fmt.Sprintf("rate %d Gb/sec (4X NDR)", gigabits))
	s.Put("sys/class/net/"+s.netdev(device), fmt.Sprint("speed ", gigabits*1000))
}

func (s *gpuServer) setUncorrectableBlocks(device int, blocks float64) {
	fec := netdev.FEC{Corrected: new(uint64(s.perMinute(1e6))), Uncorrectable: new(uint64(blocks))}
	testkit.Answers[netdev.FEC](s.Kernel, "fec").Set(eth(device), testkit.Value(fec))
}

func (s *gpuServer) takeDown(devices ...int) {
	for _, device := range devices {
		s.Put(testkit.PortDir(mlx5(device)), "state 1: DOWN", "phys_state 2: Polling", "rate 10 Gb/sec (4X SDR)")
		s.Put("sys/class/net/"+s.netdev(device), "speed -1")
	}
}

// keepDown makes a port one that has been down since the boot, and so has carried nothing.
func (s *gpuServer) keepDown(device int) {
	s.takeDown(device)
	s.workOn(device, 0)
}

func (s *gpuServer) addVirtualFunction(device, parent int) {
	s.addDevice(device, fmt.Sprintf("0000:%02x:01.%d", 0x10+parent, device%8))
	s.Put(testkit.DeviceDir(mlx5(device)), "device/physfn -> ../"+adapterAddress(parent), "device/physfn/infiniband/"+mlx5(parent)+"/node_type 1: CA")
}

// run starts a process in a cgroup, with queue pairs on some devices.
func (s *gpuServer) run(cgroup string, devices ...int) {
	s.lastPID++
	s.Sockets.Processes.Set(fmt.Sprint(s.lastPID), testkit.Value(host.Process{Name: "python", Cgroups: "0::" + cgroup}))
	for _, device := range devices {
		s.owners[device] = append(s.owners[device], nldev.Holding{Owner: nldev.Owner{PID: s.lastPID}, Type: "qp", Port: 1, Count: 16})
	}
}

func (s *gpuServer) runSlurmJob(id string, devices ...int) {
	s.run("/system.slice/slurmstepd.scope/job_"+id+"/step_0/user/task_0", devices...)
}

// runPod takes an empty name for a pod whose name the host does not know.
func (s *gpuServer) runPod(uid, name string, devices ...int) {
	s.run("/kubepods/pod"+uid+"/"+strings.Repeat("a", 64), devices...)
	if name != "" {
		s.NamePod(uid, "ml", name)
	}
}

// sessionsAndServers is more than a graph has lines.
const sessionsAndServers = 14

// addNVMe adds a path through the first device, which writes so many blocks of 4 KiB a second.
func (s *gpuServer) addNVMe(controller, subsystem string, writes int) {
	s.AddNVMe(controller, subsystem, "traddr=192.0.2.9,trsvcid=4420")
	s.SetNVMeTraffic(controller, controller+"n1", 0, writes*int(s.uptime))
	s.SetNVMeConnections(1, "192.0.2.1", "192.0.2.9:4420")
}

// addProtocols adds RDS, SDP, RTRS, NFS and NVMe. The session, the server and the subsystem with the number n have n times the traffic of the first.
func (s *gpuServer) addProtocols() {
	seconds := int(s.uptime)
	const connected = 4
	s.SetRDSCounters(fmt.Sprint("copy_from_user ", 5000*seconds, " copy_to_user ", 3000*seconds))
	s.SetRDSTable(10001,
		testkit.RDSConnection(1, 1, "192.0.2.1", "192.0.2.2", "infiniband", connected, 0),
		testkit.RDSConnection(1, 1, "192.0.2.1", "192.0.2.3", "tcp", connected, 0),
		testkit.RDSConnection(1, 1, "192.0.2.1", "192.0.2.4", "infiniband", 0, 0))
	s.Write("proc/net/sdpstats", testkit.SDPStats(seconds))
	s.Write("proc/net/sdp", testkit.SDPSockets)

	var mounts strings.Builder
	for n := 1; n <= sessionsAndServers; n++ {
		s.Put(s.AddRTRS(fmt.Sprint("volume", n)), fmt.Sprintf("stats/rdma 10 0 20 %d 3 1", 4096*n*seconds))
		s.addNVMe(fmt.Sprint("nvme", n), fmt.Sprint("pool", n), n)
		mounts.WriteString(testkit.Mount(fmt.Sprintf("filer%d:/data", n), fmt.Sprint("/data", n), "vers=4.2", 10*n*seconds))
	}
	// The last subsystem has a second path, which carries as much as its first.
	s.addNVMe("nvme0", fmt.Sprint("pool", sessionsAndServers), sessionsAndServers)
	s.Write("proc/self/mountstats", mounts.String())

	// Of a hundred reads, 98 take up to a microsecond, and 2 between 512 and 1,024.
	s.Put("proc/sys/sunrpc/svc_rdma", "rdma_stat_recv 1", "rdma_stat_read 1", "rdma_stat_write 1", "rdma_stat_sq_starve 0")
	s.Put("sys/module", "rpcrdma/refcnt 1")
	rows := []bpf.Row{{Name: bpf.ReadLatencySum, PerCPU: []uint64{0, 0}}}
	for bucket := range bpf.LatencyBuckets {
		rows = append(rows, bpf.Row{Name: bpf.ReadLatency, Index: bucket, PerCPU: []uint64{0, 0}})
	}
	rows[1+0].PerCPU[0] = uint64(98 * seconds)
	rows[1+10].PerCPU[1] = uint64(2 * seconds)
	s.Sockets.EBPF.Set(recording.Server, testkit.Value(rows))
}

// collect returns what an agent that starts now would report.
func (s *gpuServer) collect(t testing.TB) testkit.Points {
	if s.silent {
		return nil
	}
	for device, statistics := range s.statistics {
		var counters []nldev.Counter
		for name, value := range statistics {
			counters = append(counters, nldev.Counter{Name: name, Value: uint64(value + 0.5)})
		}
		s.Sockets.Ethtool.Set(s.netdev(device), testkit.Value(counters))
		s.Sockets.Ownership.Set(strconv.Itoa(device+1), testkit.Value(nldev.Ownership{Holdings: s.owners[device]}))
	}
	collector := testkit.NewCollector(t, s.Kernel, testkit.Everything, func(c *collect.Config) {
		c.OneShot = true
		c.ReadTimeout = time.Minute
	})
	defer collector.Close()
	return collector.Points()
}
