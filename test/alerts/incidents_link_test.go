//go:build pipeline

package alerts

import (
	"fmt"

	"github.com/otelrdma/otelrdma/readers/rdma"
)

// rising makes counters of the first port grow by so much a minute.
func rising(perMinute map[string]uint64) func(*host) {
	return func(h *host) {
		for name, rise := range perMinute {
			h.port(0).perMinute[name] = rise
		}
	}
}

type rates = map[string]uint64

// bond makes the first port run over its own netdev and a second one.
func bond(gigabits int, secondStatus string) func(*host) {
	return func(h *host) {
		h.port(0).status.Netdev = "bond0"
		h.Put("sys/class/net", "bond0/bonding/mode 802.3ad 4", "bond0/lower_net0 -> ../net0", "bond0/lower_net0b -> ../net0b",
			fmt.Sprint("bond0/speed ", gigabits*1000), "bond0/mtu 4200",
			"net0/bonding_slave/mii_status up", "net0b/bonding_slave/mii_status "+secondStatus)
	}
}

func portDown(number, at int) alert {
	return alert{name: "RDMAPortDown", severity: critical, on: onPort(number), at: at, says: "Its state is 1: it has no link."}
}

func linkIncidents() []incident {
	pull := func(h *host) { h.port(0).loseLink() }
	flap := func(h *host) { h.port(0).countLostLink() }
	comeBackSlow := func(h *host) {
		flap(h)
		h.port(0).bringUp(100)
	}
	plug := func(h *host) { h.port(0).bringUp(400) }
	down := portDown(0, 19)
	slow := alert{name: "RDMAPortSlow", severity: critical, on: onPort(0), at: 19, says: "It runs at 100Gb/s."}
	flapped := alert{name: "RDMALinkFlapped", severity: critical, on: onPort(0), at: 16, says: "Losses in 10 minutes: 1.", endsBy: 31}
	warn := func(name string, at int, says string) []alert {
		return []alert{{name: name, severity: warning, on: onPort(0), at: at, says: says}}
	}
	return []incident{{
		name:           "a cable is pulled",
		hardware:       twoCards,
		withoutCluster: true,
		script:         script{15: pull},
		want:           []alert{down},
	}, {
		name: "a cable is pulled, one scrape fails, and the cable is put back",
		script: script{
			15: pull,
			21: (*host).stopAgent,
			22: (*host).startAgent,
			30: func(h *host) {
				flap(h)
				h.port(0).bringUp(400)
			},
		},
		want: []alert{down.endingBy(41)},
	}, {
		name:            "a cable is pulled, and every fourth scrape fails",
		onlyWhenScraped: true,
		script:          repeat(12, 4, script{0: (*host).stopAgent, 1: (*host).startAgent}).and(15, pull),
		want:            []alert{down},
	}, {
		name:   "a cable is pulled, and a reboot does not help",
		script: script{15: pull, 25: (*host).powerOff, 29: (*host).startAgent},
		want:   []alert{down},
	}, {
		name:   "a link is down for six minutes in every ten",
		script: repeat(15, 10, script{0: pull, 6: plug}),
		want:   []alert{down},
	}, {
		name:   "a link is down for two minutes in every three",
		script: repeat(15, 3, script{0: pull, 2: plug}),
		want:   []alert{{name: flapped.name, severity: critical, on: flapped.on, at: 18, says: "Losses in 10 minutes: 2."}},
	}, {
		name:   "a cable is put back, and the link flaps five minutes later",
		script: script{5: pull, 15: plug, 20: flap},
		want: []alert{
			portDown(0, 9).endingBy(26),
			{name: flapped.name, severity: critical, on: flapped.on, at: 28, says: flapped.says, endsBy: 36},
		},
	}, {
		name:   "a cable is pulled on a host with two collectors",
		setUp:  func(h *host) { h.secondCollector = labels{"job": "trainer", "otel_scope_version": "0.0.9"} },
		script: script{15: pull},
		want:   []alert{down},
	}, {
		name:     "one of eight ports has been down since boot",
		hardware: eightCards,
		setUp:    func(h *host) { h.port(6).takeDown() },
		want:     []alert{portDown(6, 4)},
	}, {
		name:     "one of eight ports has been down since boot, with the essential preset and expected ports",
		hardware: eightCards,
		setUp: func(h *host) {
			essential(h)
			h.config.Expected.Ports = 8
			h.port(6).takeDown()
		},
		want: []alert{{name: down.name, severity: critical, on: onPort(6), at: 4, says: "It is not active."}},
	}, {
		name:     "three of four cards have been down since boot, where their ports are expected",
		hardware: hardware{cards: 4},
		setUp: func(h *host) {
			h.config.Expected.Ports = 4
			cableOnlyTheFirstOfFour(h)
		},
		want: []alert{portDown(2, 4), portDown(4, 4), portDown(6, 4)},
	}, {
		name:  "no subnet manager takes a port in",
		setUp: func(h *host) { h.port(0).status.State = rdma.StateInit },
		want: []alert{{
			name: down.name, severity: critical, on: onPort(0), at: 4, says: "Its state is 2: it has a link, but no subnet manager has made it active.",
		}},
	}, {
		name:     "one of eight links comes back at a quarter of its speed",
		hardware: eightCards,
		script:   script{15: comeBackSlow},
		want:     []alert{slow},
	}, {
		name:     "a host's only link comes back at a quarter of its speed",
		hardware: roce,
		script:   script{13: pull, 15: comeBackSlow},
		want:     []alert{slow},
	}, {
		name:     "a link has been slow since boot",
		hardware: hardware{cards: 3},
		setUp:    func(h *host) { h.port(0).bringUp(100) },
		want:     []alert{{name: slow.name, severity: critical, on: slow.on, at: 4, says: slow.says}},
	}, {
		name:     "a bond loses a member",
		hardware: roce,
		setUp:    bond(800, "up"),
		script: script{15: func(h *host) {
			flap(h)
			bond(400, "down")(h)
		}},
		want: []alert{{name: "RDMABondDegraded", severity: critical, on: onPort(0).byCheck("bond_member", "failed"), at: 19, says: "It runs at 400Gb/s."}},
	}, {
		name:  "a link flaps between two collections, and its virtual function with it",
		setUp: func(h *host) { h.addVirtualFunction() },
		script: script{15: func(h *host) {
			flap(h)
			h.port(2).values[linkDowned]++
		}},
		want: []alert{flapped},
	}, {
		name:     "a RoCE link is away for two minutes",
		hardware: roce,
		script:   script{13: pull, 15: plug},
		want:     []alert{flapped},
	}, {
		name:   "a link flaps two minutes after the agent has restarted",
		script: script{13: (*host).restartAgent, 15: flap},
		want:   []alert{flapped},
	}, {
		name:   "a link passes its own threshold for errors, and then flaps",
		script: script{15: func(h *host) { h.port(0).values[integrityErrors]++ }, 17: flap},
		want:   []alert{{name: "RDMALinkIntegrity", severity: critical, on: onPort(0), at: 15, says: "Times in 10 minutes: 1.", endsBy: 28}},
	}, {
		name: "symbol errors were 5000, the host reboots, and they rise by 60 a minute",
		script: script{
			15: (*host).powerOff,
			18: func(h *host) {
				h.port(0).reset()
				h.port(0).perMinute[symbolErrors] = 60
				h.startAgent()
			},
		},
		want: warn("RDMASymbolErrors", 27, "It has counted 540 in the last hour."),
	}, {
		name:  "symbol errors rise by 5 a minute",
		setUp: rising(rates{symbolErrors: 5}),
		want:  warn("RDMASymbolErrors", 27, "It has counted 135 in the last hour."),
	}, {
		name:     "a cable goes bad in every way, and is mended",
		hardware: roce,
		script: script{
			15: rising(rates{symbolErrors: 30, symbolsAfterFEC: 5000, uncorrectableBlocks: 300, badCRC: 200, badICRC: 20, retrainings: 9, ackTimeouts: 6000}),
			28: func(h *host) {
				clear(h.port(0).perMinute)
				h.port(0).bringUp(400)
			},
		},
		want: []alert{{name: "RDMABitErrorRate", severity: warning, on: onPort(0), at: 18, says: "The error rate after FEC is at least 6.3e-11.", endsBy: 46}},
	}, {
		name:   "an InfiniBand link has errors that FEC leaves",
		script: script{15: rising(rates{symbolsAfterFEC: 240})},
		want:   warn("RDMABitErrorRate", 22, "The error rate after FEC is at least 5.0e-12."),
	}, {
		name:     "a driver counts only the blocks that FEC gives up",
		hardware: roce,
		setUp:    func(h *host) { delete(h.port(0).values, symbolsAfterFEC) },
		script:   script{15: rising(rates{uncorrectableBlocks: 30})},
		want:     warn("RDMABitErrorRate", 22, "The error rate after FEC is at least 5.0e-12."),
	}, {
		name:   "a link retrains six times a minute",
		script: script{15: rising(rates{retrainings: 6})},
		want:   warn("RDMALinkRecovering", 25, "It has retrained 60 times in 10 minutes."),
	}, {
		name:     "frames arrive with a bad CRC",
		hardware: roce,
		script:   script{15: rising(rates{badCRC: 20})},
		want:     warn("RDMAUncorrectedErrors", 18, "It has counted 60 in 10 minutes."),
	}, {
		name:     "packets arrive with a bad ICRC",
		hardware: roce,
		script:   script{15: rising(rates{badICRC: 20})},
		want:     warn("RDMAICRCErrors", 18, "It has counted 60 with a bad ICRC in 10 minutes."),
	}}
}

func cableOnlyTheFirstOfFour(h *host) {
	for _, number := range []int{2, 4, 6} {
		h.port(number).takeDown()
	}
}
