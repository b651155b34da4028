//go:build pipeline

package alerts

func congestionIncidents() []incident {
	warn := func(name string, at int, says string) []alert {
		return []alert{{name: name, severity: warning, on: onPort(0), at: at, says: says}}
	}
	return []incident{{
		name:   "a port discards what it should send, and so loses packets",
		script: script{15: rising(rates{transmitDiscards: 600, ackTimeouts: 6000})},
		want:   warn("RDMATransmitDiscards", 18, "It has dropped 1800 in 10 minutes."),
	}, {
		name:   "a port waits for credits, and gets little out",
		setUp:  rising(rates{wordsSent: 1e7}),
		script: script{15: rising(rates{transmitWaits: 1e8})},
		want:   warn("RDMATransmitWait", 21, "It has waited 12 times as long as it has sent."),
	}, {
		name:     "a switch pauses a port a fifth of the time",
		hardware: roce,
		script:   script{15: rising(rates{microsecondsPaused: 12e6})},
		want:     warn("RDMAReceivingPauses", 22, "It is paused 20% of the time."),
	}, {
		name:     "a port pauses its switch a fifth of the time",
		hardware: roce,
		script:   script{15: rising(rates{microsecondsPausing: 12e6})},
		want:     warn("RDMASendingPauses", 22, "It does so 20% of the time."),
	}, {
		name:     "a port discards what arrives on priority 3",
		hardware: roce,
		script:   script{15: rising(rates{priorityDiscards: 600, portDiscards: 600})},
		want: []alert{{
			name: "RDMAReceiveDiscards", severity: warning, on: onPort(0).with(labels{"rdma_priority": "3"}), at: 18, says: "It has dropped 1800 in 10 minutes.",
		}},
	}, {
		name:     "a driver counts discards only for the whole port",
		hardware: roce,
		setUp:    func(h *host) { delete(h.port(0).values, priorityDiscards) },
		script:   script{15: rising(rates{portDiscards: 600})},
		want:     warn("RDMAReceiveDiscards", 18, "It has dropped 1800 in 10 minutes."),
	}, {
		name:     "an adapter stalls, pauses until it gives up, and drops packets",
		hardware: roce,
		script:   script{15: rising(rates{pauseStorms: 1, microsecondsPausing: 50e6, priorityDiscards: 9000, ackTimeouts: 6000, retriesExceeded: 3})},
		want:     []alert{{name: "RDMAPauseStorm", severity: critical, on: onPort(0), at: 16, says: "Storms in 10 minutes: 1."}},
	}, {
		name:     "packets are lost somewhere in the fabric",
		hardware: roce,
		script:   script{15: rising(rates{outOfSequence: 6000})},
		want:     warn("RDMAPacketLoss", 26, "It loses 100 a second."),
	}, {
		name:   "a peer crashes",
		script: script{15: func(h *host) { h.port(0).values[retriesExceeded] += 16 }},
		want: []alert{{
			name: "RDMARetriesExhausted", severity: warning, on: onPort(0), at: 17, says: "Requests that ran out of retries in 10 minutes: 16.", endsBy: 28,
		}},
	}}
}
