package testkit

import (
	"fmt"
	"strings"
)

const rpcSwitchesDir = "sys/kernel/sunrpc/xprt-switches"

// NFSServer is what an NFS client knows of a server that it has mounted once, over one RDMA connection.
type NFSServer struct {
	Name    string // as it was given to mount
	Address string

	Sends, Recvs, Connects, BadReplies int
	// Outstanding is the number of calls that have been started and have not finished.
	Outstanding int
	// WithoutSysfs leaves out the files that have Outstanding, as an old kernel does.
	WithoutSysfs bool
}

// SetNFSClient replaces the host's mounts by one for each server.
func (k *Kernel) SetNFSClient(servers ...NFSServer) {
	var stats, table strings.Builder
	k.Remove(rpcSwitchesDir)
	for i, s := range servers {
		const options = "rw,vers=4.2,proto=rdma,port=20049"
		fmt.Fprintf(&table, "%s:/ /mnt/%d nfs4 %s,addr=%s 0 0\n", s.Name, i, options, s.Address)
		fmt.Fprintf(&stats, "device %s:/ mounted on /mnt/%d with fstype nfs4 statvers=1.1\n\topts:\t%s\n", s.Name, i, options)
		fmt.Fprintf(&stats, "\txprt:\trdma 0 0 %d 0 0 %d %d 0 0 0 0 0 0 0 0 0 0 0 0 %d 0 0 0 0 0 0 0\n", s.Connects, s.Sends, s.Recvs, s.BadReplies)
		if !s.WithoutSysfs {
			k.AddRPCSwitch(i, "rdma", s.Address, s.Outstanding)
		}
	}
	k.Write("proc/self/mountstats", stats.String())
	k.Write("proc/self/mounts", table.String())
}

// AddRPCSwitch adds a transport switch of net/sunrpc/sysfs.c, and returns its folder. It has one connected transport,
// with the same number.
func (k *Kernel) AddRPCSwitch(number int, protocol, address string, outstanding int) string {
	dir := fmt.Sprintf("%s/switch-%d", rpcSwitchesDir, number)
	k.Write(dir+"/xprt_switch_info", fmt.Sprintf("num_xprts=1\nnum_active=1\nnum_unique_destaddr=1\nqueue_len=%d\n", outstanding))
	transport := fmt.Sprintf("%s/xprt-%d-%s", dir, number, protocol)
	k.Write(transport+"/dstaddr", address+"\n")
	k.Write(transport+"/xprt_info", fmt.Sprintf("main_xprt=1\nsrc_port=0\ntasks_queuelen=%d\ndst_port=20049\n", outstanding))
	return dir
}
