//go:build pipeline

package alerts

import (
	"fmt"
	"strings"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// protocols is what a host runs over its ports. A protocol is there only if it has a counter.
type protocols struct {
	counters
	// rdsPeers says of each peer whether it is connected.
	rdsPeers []bool
	// nfsOutstanding is the number of the NFS client's calls that are not finished, which an old kernel does not tell.
	nfsOutstanding int
	isOldKernel    bool
}

// These name counters of the protocols.
const (
	rdsResets       = "rds/conn_reset"
	rdsBadChecksums = "rds/recv_drop_bad_checksum"
	rdsBlockedSends = "rds/cong_send_blocked"
	sdpSteps        = "sdp/steps"
	rtrsReconnects  = "rtrs/reconnects"
	nfsSends        = "nfs/sends"
	nfsReplies      = "nfs/recvs"
	nfsConnects     = "nfs/connect_count"
	nfsdStarved     = "nfsd/rdma_stat_sq_starve"
	nfsdErrorsOnCPU = "ebpf/errors"
)

const rtrsPath = "sys/class/rtrs-client/disks/paths/" + testkit.RTRSPath

func (p *protocols) has(counter string) bool {
	_, has := p.values[counter]
	return has
}

func (p *protocols) addRDS() {
	p.values[rdsResets] = 9
	p.values[rdsBadChecksums] = 0
	p.values[rdsBlockedSends] = 100
	p.rdsPeers = []bool{true, true, true}
}

// addNFSMount adds one that is busy.
func (p *protocols) addNFSMount() {
	p.values[nfsConnects] = 1
	p.values[nfsSends] = 1007 // Seven were lost long ago.
	p.values[nfsReplies] = 1000
	p.serveNFS(600)
}

func (p *protocols) serveNFS(callsAMinute uint64) {
	p.perMinute[nfsSends] = callsAMinute
	p.perMinute[nfsReplies] = callsAMinute
	p.nfsOutstanding = int(min(callsAMinute, 4))
}

func (p *protocols) publish(k *testkit.Kernel) {
	if p.has(rdsResets) {
		p.publishRDS(k)
	}
	if p.has(sdpSteps) {
		k.Write("proc/net/sdpstats", testkit.SDPStats(int(p.values[sdpSteps])))
	}
	if p.has(rtrsReconnects) {
		k.Put(rtrsPath, fmt.Sprintf("stats/reconnects %d 5", p.values[rtrsReconnects]))
	}
	if p.has(nfsSends) {
		p.publishNFSMount(k)
	}
	k.Put("proc/sys/sunrpc/svc_rdma", p.below("nfsd/")...)
	if p.has(nfsdErrorsOnCPU) {
		const retriesExceeded = 12
		k.Sockets.EBPF.Set(recording.Server, testkit.Value([]bpf.Row{
			{Name: bpf.CompletionsPrefix + "read", PerCPU: []uint64{100, 100}},
			{Name: bpf.CompletionsPrefix + "read", Index: retriesExceeded, PerCPU: []uint64{0, p.values[nfsdErrorsOnCPU]}},
		}))
	}
}

func (p *protocols) publishRDS(k *testkit.Kernel) {
	const (
		connectionTable = 10001
		connecting      = 2
		connected       = 4
	)
	k.SetRDSCounters(strings.Join(p.below("rds/"), " "))
	var rows [][]byte
	for i, isConnected := range p.rdsPeers {
		flags := byte(connecting)
		if isConnected {
			flags = connected
		}
		rows = append(rows, testkit.RDSConnection(2, 2, "192.0.2.100", fmt.Sprint("192.0.2.", i+1), "infiniband", flags, 0))
	}
	k.SetRDSTable(connectionTable, rows...)
}

func (p *protocols) publishNFSMount(k *testkit.Kernel) {
	k.Put("sys/module", "rpcrdma/refcnt 1")
	k.SetNFSClient(testkit.NFSServer{
		Name:         "filer",
		Address:      "192.0.2.7",
		Sends:        int(p.values[nfsSends]),
		Recvs:        int(p.values[nfsReplies]),
		Connects:     int(p.values[nfsConnects]),
		Outstanding:  p.nfsOutstanding,
		WithoutSysfs: p.isOldKernel,
	})
}
