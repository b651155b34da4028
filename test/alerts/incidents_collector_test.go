//go:build pipeline

package alerts

import (
	"syscall"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// onHost makes a step happen to only one of an incident's hosts.
func onHost(number int, happen func(*host)) func(*host) {
	return func(h *host) {
		if h.number == number {
			happen(h)
		}
	}
}

func collectorIncidents() []incident {
	agentDown := alert{name: "RDMAAgentDown", severity: critical, at: 20, says: "Its last report was 6m 0s ago."}
	return []incident{{
		name:     "the agent of a host with eight cards dies",
		hardware: eightCards,
		script:   script{15: (*host).stopAgent},
		want:     []alert{agentDown},
	}, {
		name:   "one agent of four dies, with the essential preset",
		hosts:  4,
		setUp:  essential,
		script: script{15: onHost(1, (*host).stopAgent)},
		want:   []alert{agentDown},
	}, {
		name:     "a host takes ten minutes to reboot",
		hardware: twoCards,
		script: script{
			15: func(h *host) {
				h.port(0).loseLink()
				h.port(2).loseLink()
			},
			16: (*host).powerOff,
			26: (*host).startAgent,
			28: func(h *host) {
				for _, number := range []int{0, 2} {
					h.port(number).countLostLink()
					h.port(number).bringUp(400)
				}
			},
		},
		want: []alert{{name: "RDMAAgentDown", severity: critical, at: 21, says: agentDown.says, endsBy: 26}},
	}, {
		name:   "the way from all hosts to Prometheus breaks",
		hosts:  4,
		script: script{15: (*host).stopAgent, 30: (*host).startAgent},
		want:   []alert{{name: "RDMAFleetSilent", severity: critical, on: labels{}.ofAllHosts(), at: 20, says: "4 hosts are silent.", endsBy: 30}},
	}, {
		name:   "one agent is dead, and later the way from all the others breaks",
		hosts:  4,
		script: script{15: onHost(1, (*host).stopAgent), 30: (*host).stopAgent},
		want:   []alert{agentDown, {name: "RDMAFleetSilent", severity: critical, on: labels{}.ofAllHosts(), at: 35, says: "3 hosts are silent."}},
	}, {
		name:            "an agent has never answered",
		onlyWhenScraped: true,
		script:          script{0: (*host).stopAgent},
		want:            []alert{{name: "RDMAAgentUnreachable", severity: warning, at: 10, says: "up is 0."}},
	}, {
		name:   "a port's standard counters fail, and its other counters do not",
		script: script{15: func(h *host) { h.Fail(testkit.PortDir("mlx5_0")+"/counters/*", syscall.EIO) }},
		want: []alert{{
			name: "RDMAReaderDown", severity: warning, on: onDevice(0).with(labels{"rdma_reader_name": "port"}),
			at: 33, says: "The age of its values is not known.",
		}},
	}, {
		name:     "a driver refuses its ethtool statistics",
		hardware: roce,
		script:   script{15: func(h *host) { h.Fail("ethtool/net0", syscall.EIO) }},
		want: []alert{{
			name: "RDMAReaderDown", severity: warning, on: onDevice(0).with(labels{"rdma_reader_name": "ethtool"}),
			at: 25, says: "Its values are up to 11m 0s old.",
		}},
	}, {
		name:  "a counter has been full since before the agent started",
		setUp: func(h *host) { h.port(0).values[symbolErrors], h.port(0).values[transmitWaits] = 65535, 1<<32-1 },
		want: []alert{{
			name: "RDMACounterSaturated", severity: info, on: onPort(0).with(labels{"rdma_counter_name": "symbol_error"}),
			at: 10, says: "rdma_port_counter_saturated is 1, so new errors go unseen.",
		}},
	}, {
		name:   "a device's node in /dev is deleted",
		script: script{15: func(h *host) { h.Remove("dev/infiniband/uverbs0") }},
		want: []alert{{
			name: "RDMACheckFailing", severity: critical, on: onDevice(0).byCheck("uverbs", "failed"),
			at: 26, says: "rdma_check_failing is 1, with the status failed.",
		}},
	}, {
		name:  "a card has been missing since boot, where its ports are expected",
		setUp: func(h *host) { h.config.Expected.Ports = 4 },
		want: []alert{{
			name: "RDMACheckFailing", severity: critical, on: labels{}.byCheck("expected_ports", "failed"),
			at: 10, says: "rdma_check_failing is 1, with the status failed.",
		}},
	}, {
		name:     "one card has other firmware",
		hardware: hardware{cards: 3},
		setUp:    func(h *host) { h.Put(testkit.DeviceDir("mlx5_2"), "fw_ver 28.39.1002") },
		want: []alert{{
			name: "RDMACheckFailing", severity: warning, on: onDevice(2).byCheck("firmware_version", "warning"),
			at: 10, says: "rdma_check_failing is 1, with the status warning.",
		}},
	}}
}
