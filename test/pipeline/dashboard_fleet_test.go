//go:build pipeline

package pipeline

import (
	"fmt"
	"syscall"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The fleet has 1,000 hosts of eight ports. The first are in no cluster, and are scraped at their addresses. Then come two
// clusters, whose hosts have the same names.
const (
	firstInfiniBandHost = 20
	firstRoCEHost       = 510
	// From this one on, the hosts also have RDS, SDP, RTRS, NFS and NVMe.
	firstStorageHost = 980
	fleetSize        = 1000
)

// fleetHost is the number of a host.
type fleetHost int

func ibNode(n int) fleetHost   { return fleetHost(firstInfiniBandHost + n) }
func roceNode(n int) fleetHost { return fleetHost(firstRoCEHost + n) }

func (h fleetHost) isRoCE() bool { return h >= firstRoCEHost }

// labels returns what each cluster's own way of collecting adds to the series.
func (h fleetHost) labels() map[string]string {
	switch {
	case h.isRoCE():
		name := fmt.Sprintf("node%03d", h-firstRoCEHost)
		return map[string]string{"cluster": "roce", "instance": name, "job": "monitoring/otelrdma", "namespace": "monitoring", "pod": "otelrdma-" + name}
	case h >= firstInfiniBandHost:
		name := fmt.Sprintf("node%03d", h-firstInfiniBandHost)
		return map[string]string{"cluster": "ib", "instance": name, "job": "otelrdma", "node": name, "team": "hpc", "otel_scope_version": "0.2.0"}
	default:
		return map[string]string{"instance": fmt.Sprintf("10.0.0.%d:9464", h)}
	}
}

// load differs for each healthy host, so that every ranking has one right answer.
func (h fleetHost) load() float64 {
	if _, isFaulty := plantedFaults[h]; isFaulty {
		return 1
	}
	return 1 + float64(h)/fleetSize
}

// serial takes the place of anyHost in the names of the host's GPUs, its switch ports and its pod.
func (h fleetHost) serial() string { return fmt.Sprintf("%012d", h) }

// job takes the place of anyJob. Each job has ten hosts.
func (h fleetHost) job() string { return fmt.Sprint(100 + int(h)/10) }

var allDevices = []int{0, 1, 2, 3, 4, 5, 6, 7}

const usualPodPrefix = "00000000-0000-0000-0000-"

// These are the healthy hosts, of which the fleet has many copies.
func slurmWorker(s *gpuServer) { s.runSlurmJob(anyJob, allDevices...) }

func podWorker(s *gpuServer) { s.runPod(usualPodPrefix+anyHost, "worker-"+anyHost, allDevices...) }

func storageWorker(s *gpuServer) {
	podWorker(s)
	s.addProtocols()
}

const (
	trainerPod  = "11111111-1111-1111-1111-111111111111"
	namelessPod = "22222222-2222-2222-2222-222222222222"
	pbsJob      = "88[3].head"
)

// hostWithTwoCollectors reports everything twice.
var hostWithTwoCollectors = roceNode(2)

// plantedFaults has the hosts on which something has happened.
var plantedFaults = map[fleetHost]serverScript{
	// A port receives damaged packets under a job of PBS.
	1: func(s *gpuServer) {
		s.setFile(6, "counters/port_rcv_errors", s.perMinute(15))
		s.run("/pbs_jobs.service/jobid/"+pbsJob, 6, 7)
	},

	// A port goes down, which ends the job 4711.
	ibNode(1): func(s *gpuServer) {
		if s.ago < 8 {
			s.takeDown(3)
			return
		}
		s.runSlurmJob("4711", 3)
	},
	// A port has been down since the boot.
	ibNode(2): func(s *gpuServer) { s.keepDown(5) },
	// Half of the ports go down, which the check cannot tell from ports without a cable.
	ibNode(3): func(s *gpuServer) {
		if s.ago < 6 {
			s.takeDown(4, 5, 6, 7)
		}
	},
	// A port has been slow since the boot.
	ibNode(4): func(s *gpuServer) { s.setSpeed(2, 100) },
	// Half of the ports come back at half their speed.
	ibNode(5): func(s *gpuServer) {
		if s.ago < 7 {
			for device := 4; device < 8; device++ {
				s.setSpeed(device, 200)
			}
		}
	},
	// A host with a fault has stopped so lately that Prometheus still has its series.
	ibNode(6): func(s *gpuServer) {
		s.keepDown(1)
		s.silent = s.ago < 4
	},
	ibNode(7): func(s *gpuServer) { s.silent = s.ago < 12 },
	// The other host of the job 4711 had 5,000 symbol errors. It reboots, and they rise by 60 a minute.
	ibNode(8): func(s *gpuServer) {
		s.setFile(1, "counters/symbol_error", 5000)
		if s.ago <= 6 {
			s.setFile(1, "counters/symbol_error", float64(60*(6-s.ago)))
		}
		if s.ago >= 8 {
			s.runSlurmJob("4711", 1, 2)
		}
	},
	// A counter was cleared long ago. The agent restarts, and its total falls to the kernel's.
	ibNode(9): func(s *gpuServer) {
		if s.ago >= 2 {
			s.setFile(1, "counters/symbol_error", 5000)
		}
	},
	// A card falls off the bus.
	ibNode(10): func(s *gpuServer) {
		if s.ago < 4 {
			s.Remove(testkit.DeviceDir(mlx5(7)))
		}
	},
	// A port has recovered so lately that Prometheus still has its failing check.
	ibNode(11): func(s *gpuServer) {
		if s.ago >= 3 {
			s.takeDown(2)
		}
	},
	// The second ports of the cards have no cables.
	ibNode(12): func(s *gpuServer) {
		for card := range 8 {
			s.addDevice(8+card, fmt.Sprintf("0000:%02x:00.1", 0x10+card))
			s.takeDown(8 + card)
		}
	},
	ibNode(13): finishWork,

	// A port has CRC errors and pauses its switch half of the time. A pod is on one of its virtual functions, and another
	// function has been handed back.
	hostWithTwoCollectors: func(s *gpuServer) {
		s.statistics[1]["rx_crc_errors_phy"] = s.perMinute(30)
		s.statistics[1]["tx_prio3_pause_duration"] = s.uptime * 0.5 * 1e6
		s.addVirtualFunction(8, 1)
		s.addVirtualFunction(9, 1)
		if s.ago < 5 {
			s.takeDown(9)
		}
		// The pod's name is known only after a while.
		name := ""
		if s.ago < 15 {
			name = "trainer-0"
		}
		s.runPod(trainerPod, name, 8)
		s.runPod(namelessPod, "", 2)
	},
	// One link has errors that FEC cannot correct. Another has none, although its raw rate is the worst of the fleet.
	roceNode(3): func(s *gpuServer) {
		s.setUncorrectableBlocks(4, s.perMinute(3))
		s.statistics[4]["rx_pcs_symbol_err_phy"] = s.perMinute(40)
		s.statistics[5]["rx_corrected_bits_phy"] = s.uptime * 1e-5 * usualBitsPerSecond
	},
	roceNode(4): func(s *gpuServer) { s.Fail("ethtool/"+eth(3), syscall.EIO) },
	// Each kind of error rises on one port, at a rate of its own. The counters of four bits leave little room for that.
	roceNode(6): func(s *gpuServer) {
		s.setFile(1, "counters/local_link_integrity_errors", float64(max(12-s.ago, 0)))
		s.setFile(1, "counters/excessive_buffer_overrun_errors", float64(max(12-2*s.ago, 0)+1))
		s.setFile(1, "counters/link_downed", float64(max(60-3*s.ago, 0)))
		s.setFile(1, "counters/link_error_recovery", float64(max(80-4*s.ago, 0)))
		s.setFile(1, "counters/symbol_error", s.perMinute(5))
		s.setFile(1, "counters/port_rcv_errors", s.perMinute(6))
		s.setFile(1, "counters/port_xmit_discards", s.perMinute(7))
		s.setFile(1, "hw_counters/rx_icrc_encapsulated", s.perMinute(8))
		s.statistics[1]["rx_crc_errors_phy"] = s.perMinute(9)
		s.statistics[1]["link_down_events_phy"] = s.perMinute(10)
		s.statistics[1]["rx_prio3_discards"] = s.perMinute(11)
	},
	// An NVMe target goes, and refuses the host's attempts to connect again. Another port's requests get no answer.
	roceNode(7): func(s *gpuServer) {
		s.addNVMe("nvme0", "scratch", 0)
		if s.ago < 5 {
			s.Put(testkit.NVMeDir("nvme0"), "state connecting")
		}
		s.AddCM(mlx5(0))
		s.setFile(0, "cm_tx_msgs/req", s.perMinute(6))
		s.setFile(0, "cm_rx_msgs/rej", s.perMinute(6))
		s.AddCM(mlx5(1))
		s.setFile(1, "cm_tx_msgs/req", s.perMinute(16))
		s.setFile(1, "cm_tx_retries/req", s.perMinute(15))
		s.setFile(1, "cm_tx_msgs/rej", s.perMinute(1))
	},
	roceNode(13): finishWork,
}

// finishWork makes a host the busiest of the fleet until a quarter of an hour ago, and idle since. A graph that chose its
// lines anew at each step would have one too many.
func finishWork(s *gpuServer) {
	idleSeconds := float64(60 * max(15-s.ago, 0))
	s.work(2.1 * (s.uptime - idleSeconds))
}

// plantedAlerts are as Prometheus records them. Only the first is ours and firing.
var plantedAlerts = []map[string]string{
	{"alertname": "RDMAPortDown", "alertstate": "firing", "severity": "critical", "rdma_area": "link", "rdma_device_name": "mlx5_3", "rdma_port_number": "1"},
	{"alertname": "RDSTrouble", "alertstate": "pending", "severity": "warning", "rdma_area": "protocol"},
	{"alertname": "NodeDiskFull", "alertstate": "firing", "severity": "warning"},
}
