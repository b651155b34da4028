//go:build pipeline

package alerts

// These name counters of a port's connection manager.
const (
	requestsSent       = "file/cm_tx_msgs/req"
	requestRetries     = "file/cm_tx_retries/req"
	rejectionsReceived = "file/cm_rx_msgs/rej"
)

// withCM gives the first port a connection manager, which has old retries and rejections.
func withCM(h *host) {
	p := h.port(0)
	h.AddCM(p.device)
	p.values[requestsSent] = 900
	p.values[requestRetries] = 45
	p.values[rejectionsReceived] = 30
}

// keepAsking has the first port send so many requests a minute, of which some are retries and some are refused.
func keepAsking(requests, retries, refused uint64) func(*host) {
	return func(h *host) {
		p := h.port(0)
		p.perMinute[requestsSent] = requests
		p.perMinute[requestRetries] = retries
		p.perMinute[rejectionsReceived] = refused
	}
}

func connectionIncidents() []incident {
	return []incident{{
		name:   "requests for a connection get no answer",
		setUp:  withCM,
		script: script{10: keepAsking(16, 15, 0), 35: keepAsking(0, 0, 0)},
		want:   []alert{{name: "RDMAConnectionsUnanswered", severity: warning, on: onPort(0), at: 26, says: "They are sent again 15 times a minute.", endsBy: 47}},
	}, {
		name:   "requests for a connection are refused",
		setUp:  withCM,
		script: script{10: keepAsking(12, 0, 12)},
		want:   []alert{{name: "RDMAConnectionsRefused", severity: warning, on: onPort(0), at: 26, says: "12 are refused each minute."}},
	}, {
		name:  "a few of many connections are refused, and one peer does not answer for a while",
		setUp: withCM,
		script: script{
			2:  keepAsking(100, 0, 10),
			10: keepAsking(116, 15, 10),
			14: keepAsking(100, 0, 10),
		},
	}, {
		name:   "a server asks for nothing, and its clients give up their own requests",
		setUp:  withCM,
		script: script{10: keepAsking(0, 0, 12)},
	}, {
		name: "an NVMe target refuses the attempts to connect again",
		setUp: func(h *host) {
			withCM(h)
			withOneNVMePath(h)
		},
		script: script{15: setFirstNVMePath("state connecting"), 16: keepAsking(6, 0, 6)},
		want:   []alert{firstNVMePathDown(critical, 0)},
	}}
}
