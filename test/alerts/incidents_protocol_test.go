//go:build pipeline

package alerts

import (
	"slices"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func protocolIncidents() []incident {
	return slices.Concat(rdsIncidents(), nfsIncidents(), nvmeIncidents(), connectionIncidents(), otherProtocolIncidents())
}

// losePeers is what RDS does when so many peers go: it tries to connect again for ever.
func losePeers(count int) func(*host) {
	return func(h *host) {
		for i := range count {
			h.protocols.rdsPeers[i] = false
		}
		h.protocols.perMinute[rdsResets] = 30
	}
}

func nfsStalled(at int) alert {
	return alert{name: "NFSServerUnresponsive", severity: critical, on: labels{"server_address": "filer"}, at: at, says: "Clients that have had no reply for 3 minutes: 1."}
}

func rdsIncidents() []incident {
	withRDS := func(h *host) { h.protocols.addRDS() }
	overInfiniBand := labels{"rdma_rds_transport": "infiniband"}
	return []incident{{
		name:   "some RDS connections go down, without --rds-peers",
		setUp:  withRDS,
		script: script{15: losePeers(2)},
		want: []alert{{
			name: "RDSConnectionDown", severity: warning, on: overInfiniBand, at: 17, says: "Connections that are down: 2.",
		}},
	}, {
		name:   "all RDS connections go down, without --rds-peers",
		setUp:  withRDS,
		script: script{15: losePeers(3)},
		want:   []alert{{name: "RDSConnectionDown", severity: critical, on: overInfiniBand, at: 17, says: "Connections that are down: 3."}},
	}, {
		name: "an RDS connection goes down, with --rds-peers",
		setUp: func(h *host) {
			withRDS(h)
			h.config.RDSPeers = true
		},
		script: script{15: losePeers(1)},
		want: []alert{{
			name: "RDSConnectionDown", severity: warning, at: 17, says: "Connections that are down: 1.",
			on: overInfiniBand.with(labels{"network_local_address": "192.0.2.100", "network_peer_address": "192.0.2.1", "rdma_rds_tos": "0"}),
		}},
	}, {
		name: "a cable is pulled under RDS, RTRS and NFS",
		setUp: func(h *host) {
			withRDS(h)
			withRTRS(h)
			h.protocols.addNFSMount()
		},
		script: script{15: func(h *host) {
			h.port(0).loseLink()
			losePeers(3)(h)
			h.Put(rtrsPath, "state disconnected")
			stallNFS(h)
			h.protocols.perMinute[rdsBlockedSends] = 100
		}},
		want: []alert{portDown(0, 19)},
	}, {
		name:     "a cable is pulled, and much later RDS and an NFS server fail",
		hardware: twoCards,
		setUp: func(h *host) {
			withRDS(h)
			h.protocols.addNFSMount()
		},
		script: script{5: func(h *host) { h.port(0).loseLink() }, 30: func(h *host) {
			losePeers(3)(h)
			stallNFS(h)
		}},
		want: []alert{
			portDown(0, 9),
			{name: "RDSConnectionDown", severity: critical, on: overInfiniBand, at: 32, says: "Connections that are down: 3."},
			nfsStalled(35),
		},
	}, {
		name:     "an NFS server fails, and later a cable is pulled",
		hardware: twoCards,
		setUp:    func(h *host) { h.protocols.addNFSMount() },
		script:   script{5: stallNFS, 20: func(h *host) { h.port(0).loseLink() }},
		want:     []alert{nfsStalled(10), portDown(0, 24)},
	}, {
		name:   "RDS drops damaged messages",
		setUp:  withRDS,
		script: script{15: func(h *host) { h.protocols.values[rdsBadChecksums] += 2 }},
		want:   []alert{{name: "RDSTrouble", severity: warning, at: 18, says: "Times in 10 minutes: 2.", endsBy: 28}},
	}, {
		name:   "RDS senders wait for a congested peer",
		setUp:  withRDS,
		script: script{15: func(h *host) { h.protocols.perMinute[rdsBlockedSends] = 120 }},
		want:   []alert{{name: "RDSCongested", severity: warning, at: 31, says: "They wait 2 times a second."}},
	}}
}

// stallNFS loses the connection. No call can then be sent, so only their number shows that they wait.
func stallNFS(h *host) {
	h.protocols.serveNFS(0)
	h.protocols.nfsOutstanding = 16
}

func nfsIncidents() []incident {
	withMount := func(h *host) { h.protocols.addNFSMount() }
	filer := labels{"server_address": "filer"}
	return []incident{{
		name:   "an NFS server stops answering, and comes back",
		setUp:  withMount,
		script: script{15: stallNFS, 30: func(h *host) { h.protocols.serveNFS(600) }},
		want:   []alert{nfsStalled(20).endingBy(37)},
	}, {
		name:   "an NFS server stops answering four clients",
		hosts:  4,
		setUp:  withMount,
		script: script{15: stallNFS},
		want: []alert{{
			name: "NFSServerUnresponsive", severity: critical, on: filer.ofAllHosts(), at: 20, says: "Clients that have had no reply for 3 minutes: 4.",
		}},
	}, {
		name: "an NFS server stops answering a kernel that does not tell what is outstanding",
		setUp: func(h *host) {
			h.protocols.isOldKernel = true
			withMount(h)
		},
		// The connection is still up, so the calls that wait have been sent.
		script: script{15: func(h *host) {
			stallNFS(h)
			h.protocols.values[nfsSends] += 16
		}},
		want: []alert{nfsStalled(20).endingBy(37)},
	}, {
		name:   "an NFS client keeps reconnecting",
		setUp:  withMount,
		script: script{15: func(h *host) { h.protocols.perMinute[nfsConnects] = 12 }},
		want:   []alert{{name: "NFSClientTrouble", severity: warning, on: filer, at: 17, says: "That happened 24 times in 10 minutes."}},
	}, {
		name:   "the NFS server's send queues are full",
		setUp:  func(h *host) { h.protocols.values[nfsdStarved] = 5 },
		script: script{15: func(h *host) { h.protocols.perMinute[nfsdStarved] = 180 }},
		want:   []alert{{name: "NFSServerStarved", severity: warning, at: 31, says: "It waits 3 times a second."}},
	}, {
		name: "the NFS server has its first failed completions on a CPU",
		setUp: func(h *host) {
			h.config.EBPF = true
			h.config.PerCPU = true
			h.Put("sys/module", "rpcrdma/refcnt 1")
			h.protocols.values[nfsdStarved] = 0
			h.protocols.values[nfsdErrorsOnCPU] = 0
		},
		script: script{15: func(h *host) { h.protocols.values[nfsdErrorsOnCPU] = 4 }},
		want:   []alert{{name: "NFSServerErrors", severity: warning, at: 15, says: "It has counted 4 in 10 minutes.", endsBy: 28}},
	}}
}

func withRTRS(h *host) {
	h.AddRTRS("disks")
	h.protocols.values[rtrsReconnects] = 2
}

func otherProtocolIncidents() []incident {
	session := labels{"rdma_rtrs_role": "client", "rdma_rtrs_session": "disks"}
	return []incident{{
		name:  "an RTRS session loses its path, and gets it back",
		setUp: withRTRS,
		script: script{
			15: func(h *host) { h.Put(rtrsPath, "state disconnected") },
			25: func(h *host) {
				h.Put(rtrsPath, "state connected")
				h.protocols.values[rtrsReconnects]++
			},
		},
		want: []alert{{
			name: "RTRSPathDown", severity: critical, on: onPort(0).with(session).with(labels{"rdma_rtrs_path": testkit.RTRSPath}),
			at: 17, says: "Paths that the session has left: 0.", endsBy: 28,
		}},
	}, {
		name:  "an RTRS path is disconnected and removed on purpose",
		setUp: withRTRS,
		script: script{
			15: func(h *host) { h.Put(rtrsPath, "state disconnected") },
			16: func(h *host) {
				delete(h.protocols.values, rtrsReconnects)
				h.Remove("sys/class/rtrs-client/disks")
			},
		},
	}, {
		name:   "an RTRS path reconnects between two collections",
		setUp:  withRTRS,
		script: script{15: func(h *host) { h.protocols.values[rtrsReconnects]++ }},
		want: []alert{{
			name: "RTRSUnstable", severity: warning, on: session, at: 18, says: "Reconnects or moved requests in 10 minutes: 1.", endsBy: 28,
		}},
	}, {
		name: "SDP's zero-copy sends time out",
		// Each step has one timeout.
		setUp:  func(h *host) { h.protocols.values[sdpSteps] = 1 },
		script: script{15: func(h *host) { h.protocols.perMinute[sdpSteps] = 6 }},
		want:   []alert{{name: "SDPZeroCopyFailing", severity: warning, at: 17, says: "12 have failed in 10 minutes."}},
	}}
}
