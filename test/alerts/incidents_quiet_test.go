//go:build pipeline

package alerts

import (
	"fmt"
	"syscall"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

var (
	eightCards = hardware{cards: 8}
	twoCards   = hardware{cards: 2}
	roce       = hardware{ethernet: true}
)

func essential(h *host) { h.config.Essential = true }

// addVirtualFunction adds one of the first card.
func (h *host) addVirtualFunction() {
	p := h.addPort(fmt.Sprintf("0000:01:01.%d", len(h.ports)), false)
	p.putDevice("device/physfn -> ../0000:01:00.0")
	p.bringUp(400)
}

// quietIncidents are those that must not disturb anybody.
func quietIncidents() []incident {
	return []incident{{
		name:     "a busy host with uncabled ports, old errors and healthy PAM4 links",
		hardware: eightCards,
	}, {
		name:     "a raw bit error rate of 1e-5, all of which FEC corrects",
		hardware: roce,
		setUp:    func(h *host) { h.port(0).perMinute[correctedBits] = bitsAMinute * 1e-5 },
	}, {
		name:     "a host whose adapters have never had a cable",
		hardware: twoCards,
		setUp: func(h *host) {
			h.port(0).takeDown()
			h.port(2).takeDown()
		},
	}, {
		name:     "only one of four cards has ever had a cable",
		hardware: hardware{cards: 4},
		setUp:    cableOnlyTheFirstOfFour,
	}, {
		name:     "every counter just below its threshold",
		hardware: roce,
		setUp: func(h *host) {
			for name, rise := range map[string]uint64{
				symbolErrors: 2, retrainings: 4, receiveErrors: 1, badCRC: 1, badICRC: 1, symbolsAfterFEC: 20, transmitDiscards: 9,
				priorityDiscards: 9, microsecondsPaused: 1.7e6, microsecondsPausing: 1.7e6, ackTimeouts: 550, transmitWaits: 5e7,
			} {
				h.port(0).perMinute[name] = rise
			}
		},
	}, {
		name: "counters are cleared, and later the agent restarts",
		script: script{
			10: func(h *host) { h.port(0).reset() },
			// The restart then begins at these, and not at 0.
			11: func(h *host) {
				h.port(0).values[symbolErrors] = 100
				h.port(0).values[transmitDiscards] = 90
			},
			25: func(h *host) {
				h.stopAgent()
				h.startAgent()
			},
		},
	}, {
		name: "counters are cleared and count on unseen, while the agent is away for a minute",
		script: script{
			10: func(h *host) { h.stopAgent() },
			11: func(h *host) {
				h.port(0).values[symbolErrors] = 4000
				h.port(0).values[linkDowned] = 2
				h.startAgent()
			},
		},
	}, {
		name:     "a wrapped counter falls when the agent restarts",
		hardware: roce,
		setUp: func(h *host) {
			h.port(0).values[outOfSequence] = 1<<32 - 100
			h.port(0).perMinute[outOfSequence] = 5
		},
		script: script{
			// A counter of 32 bits has wrapped, and has since counted millions too slowly for this test to wait.
			20: func(h *host) {
				h.stopAgent()
				h.port(0).values[outOfSequence] = 9e6
				h.startAgent()
			},
		},
	}, {
		name:   "the agent is upgraded, and gets a new pod",
		script: script{15: (*host).restartAgent},
	}, {
		name:   "a host is given to another team",
		script: script{15: func(h *host) { h.labels["team"] = "inference" }},
	}, {
		name:     "a quick reboot, after which the links count their training",
		hardware: roce,
		setUp:    func(h *host) { h.port(0).values[carrierLosses] = 0 },
		script: script{
			15: (*host).powerOff,
			18: func(h *host) {
				h.port(0).countLostLink()
				h.startAgent()
			},
		},
	}, {
		name:  "the links come up two minutes after the agent has started",
		setUp: func(h *host) { h.port(0).takeDown() },
		script: script{2: func(h *host) {
			h.port(0).countLostLink()
			h.port(0).bringUp(400)
		}},
	}, {
		name:     "a spare port gets its cable",
		hardware: twoCards,
		script: script{15: func(h *host) {
			for _, number := range []int{1, 3} {
				h.port(number).countLostLink()
				h.port(number).bringUp(400)
			}
		}},
	}, {
		name:     "a device is renamed",
		hardware: twoCards,
		script:   script{15: func(h *host) { h.port(2).rename("rail2") }},
	}, {
		name: "pods hand their virtual functions back",
		setUp: func(h *host) {
			h.addVirtualFunction()
			h.addVirtualFunction()
		},
		script: script{15: func(h *host) {
			h.port(2).loseLink()
			h.port(3).vanish()
		}},
	}, {
		name: "a pod hands its virtual function back, with the essential preset",
		setUp: func(h *host) {
			essential(h)
			h.addVirtualFunction()
		},
		script: script{15: func(h *host) { h.port(2).loseLink() }},
	}, {
		name:  "a card has always refused one of its counters",
		setUp: func(h *host) { h.Fail(testkit.PortDir("mlx5_0")+"/counters/port_xmit_wait", syscall.EINVAL) },
	}, {
		name: "the firmware is slow once",
		script: script{
			15: func(h *host) {
				h.Hook(testkit.PortDir("mlx5_0")+"/counters/symbol_error", func() error {
					time.Sleep(10 * time.Second)
					return nil
				})
			},
			16: func(h *host) { h.Hook(testkit.PortDir("mlx5_0")+"/counters/symbol_error", nil) },
		},
	}, {
		name:            "an agent is taken out of Prometheus's targets, and the host's node_exporter is not",
		onlyWhenScraped: true,
		script:          script{15: func(h *host) { h.isTarget = false }},
	}, {
		name:   "an NFS mount falls idle",
		setUp:  func(h *host) { h.protocols.addNFSMount() },
		script: script{15: func(h *host) { h.protocols.serveNFS(0) }},
	}, {
		name: "RDS has a dead connection to a peer that was never there",
		setUp: func(h *host) {
			h.protocols.addRDS()
			h.protocols.rdsPeers[2] = false
		},
	}}
}
