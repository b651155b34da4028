package testkit

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
)

// DeviceDir is where a device's files are.
func DeviceDir(device string) string { return "sys/class/infiniband/" + device }

// PortDir is where the files of a device's first port are.
func PortDir(device string) string { return DeviceDir(device) + "/ports/1" }

// AddDevice adds a device with an active port and the given files of that port.
func (k *Kernel) AddDevice(name, driver string, portFiles ...string) {
	if driver != "" {
		k.Put(DeviceDir(name), "device/driver -> ../../bus/pci/drivers/"+driver)
	}
	k.Put(PortDir(name), "state 4: ACTIVE", "phys_state 5: LinkUp", "rate 100 Gb/sec (4X EDR)", "link_layer InfiniBand")
	k.Put(PortDir(name), portFiles...)
}

// AddMLX5 adds a healthy device that has sent 4000 bytes.
func (k *Kernel) AddMLX5(name string) {
	k.AddDevice(name, "mlx5_core", `
		counters/port_xmit_data 1000
		counters/port_rcv_data 500
		counters/port_xmit_packets 10
		counters/port_rcv_packets 5
		counters/symbol_error 0
		counters/link_downed 0
		hw_counters/lifespan 10
		hw_counters/out_of_buffer 7
		hw_counters/rx_write_requests 3
		hw_counters/np_cnp_sent 2`)
}

// AddNetlink makes netlink know a device whose first port is active and has the given hardware counters.
func (k *Kernel) AddNetlink(name string, index uint32, netdev, counters string) {
	s := &k.Sockets
	s.Devices.Set(recording.All, Value(append(s.Devices[recording.All].Value, nldev.Device{Name: name, Index: index})))
	key := nldev.Port{Device: index, Number: 1}.Key()
	s.Status.Set(key, Value(nldev.Status{State: 4, PhysicalState: 5, Netdev: netdev}))
	s.Counters.Set(key, Value(Counters(counters)))
	if netdev != "" {
		k.Put(PortDir(name), "link_layer Ethernet")
	}
}

// SetRDSCounters loads RDS and its transports, with those counters.
func (k *Kernel) SetRDSCounters(counters string) {
	k.Put("sys/module", "rds/refcnt 2", "rds_rdma/refcnt 0", "rds_tcp/refcnt 0")
	var rows [][]byte
	for _, c := range Counters(counters) {
		rows = append(rows, binary.NativeEndian.AppendUint64(padded(c.Name, 32), c.Value))
	}
	k.SetRDSTable(10000, rows...)
	if _, ok := k.Sockets.RDS["10001"]; !ok {
		k.SetRDSTable(10001)
	}
}

// SetRDSTable sets the answer to a getsockopt option.
func (k *Kernel) SetRDSTable(option int, rows ...[]byte) {
	var table host.Rows
	for _, row := range rows {
		table.Size = len(row)
		table.Data = append(table.Data, row...)
	}
	k.Sockets.RDS.Set(fmt.Sprint(option), Value(table))
}

func padded(name string, size int) []byte {
	return append([]byte(name), make([]byte, size-len(name))...)
}

func addresses(row []byte, local, peer string) []byte {
	return append(append(row, netip.MustParseAddr(local).AsSlice()...), netip.MustParseAddr(peer).AsSlice()...)
}

// RDSConnection is a row of a connection table. The tail begins with the flags.
func RDSConnection(nextSend, nextReceive uint64, local, peer, transport string, tail ...byte) []byte {
	row := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, nextSend), nextReceive)
	return append(append(addresses(row, local, peer), padded(transport, 16)...), tail...)
}

// RDSMessage is a row of a message table.
func RDSMessage(local, peer string, tos byte) []byte {
	return append(addresses(make([]byte, 12), local, peer), 0, 0, 0, 0, 0, tos)
}

// RTRSPath is the name of the path that AddRTRS makes.
const RTRSPath = "ip:192.0.2.1@ip:192.0.2.2"

// AddRTRS adds a client session with one path, on four CPUs, and returns the path's directory.
func (k *Kernel) AddRTRS(session string) string {
	dir := "sys/class/rtrs-client/" + session
	k.Put("sys/devices/system/cpu", "possible 0-3")
	k.Put(dir, "mpath_policy min-inflight (MI: 1)")
	dir += "/paths/" + RTRSPath
	k.Put(dir, "hca_name mlx5_0", "hca_port 1", "state connected", "cur_latency 25000 ns", "stats/rdma 10 4096 20 8192 3 1", "stats/reconnects 2 5")
	k.Write(dir+"/stats/cpu_migration_from", "0 12 3 0 \n")
	k.Write(dir+"/stats/cpu_migration_to", "15 0 0 0 \n")
	return dir
}

// Mount is a block of mountstats with a transport for each number of sends.
func Mount(device, point, options string, sends ...int) string {
	block := fmt.Sprintf("device %s mounted on %s with fstype nfs4 statvers=1.1\n\topts:\trw,%s,proto=rdma,port=20049,sec=sys\n\tage:\t60\n", device, point, options)
	for i, n := range sends {
		block += fmt.Sprintf("\txprt:\trdma 0 0 1 %d %d %d %d 0 5 0 11 12 13 14 15 16 17 18 0 0 21 0 0 24 25 26 0\n", 2+i, 7+i, n, n)
	}
	return block + "\tper-op statistics\n\t        NULL: 1 1 0 44 24 0 0 0 0\n\n"
}

// SDPStats is a file of the driver's fourth generation, with made-up values that grow with step.
func SDPStats(step int) string {
	var file strings.Builder
	counter := func(label string, value int) { fmt.Fprintf(&file, "%-24s\t: %d\n", label, value*step) }
	table := func(title string, rows ...int) {
		fmt.Fprintf(&file, "%s:\n", title)
		for i := 0; i < len(rows); i += 2 {
			fmt.Fprintf(&file, "%10d | %-50s - %d\n", rows[i], "***", rows[i+1]*step)
		}
	}
	file.WriteString("SDP statistics:\n")
	counter("rx_bytes", 3_000_000)
	counter("tx_bytes", 5_000_000)
	table("sendmsg_seglen", 64, 200, 128, 0, 256, 700)
	table("send_size", 4096, 800, 0, 100)
	table("credits_before_update", 30, 500, 31, 100)
	counter("sdp_sendmsg() calls", 900)
	counter("inline sends", 200)
	counter("memcpy_count", 40_000)
	counter("post_send SDP_MID_DATA", 890)
	file.WriteString("\n")
	counter("sdp_recvmsg() calls", 600)
	table("poll_hit_usec", 2, 50, 4, 10)
	file.WriteString("CQ stats:\n")
	counter("- RX interrupts", 70)
	file.WriteString("ZCopy stats:\n")
	counter("- TX timeout", 1)
	counter("- TX cross send", 2)
	counter("- TX aborted by peer", 3)
	counter("- TX error", 0)
	table("CPU sendmsg", 0, 600, 1, 300)
	table("CPU recvmsg", 1, 600)
	table("CPU rx_irq", 0, 70)
	file.WriteString("CPU rx_wq:\n - all values are 0\n")
	return file.String()
}

// SDPSockets is a made-up /proc/net/sdp.
const SDPSockets = `  sl  local_address rem_address        uid inode   rx_queue tx_queue state
   1: 00000000:1389 00000000:0000     0 700	00000000:00000000 A
   2: 010200C0:1389 020200C0:9000  1000 701	00000010:00000200 1
   3: B80D0120000000000000000001000000:1389 B80D0120000000000000000002000000:9001  1000 702	00000001:00000000 1
`

// AddEveryFile adds something of each family that a tree of files can hold.
func (k *Kernel) AddEveryFile() {
	k.AddMLX5("mlx5_0")
	k.Put(DeviceDir("mlx5_0"), "fw_ver 28.39.1002", "node_guid 0c42:a103:0065:aa10", "device/numa_node 1", "device/current_link_width 16",
		"device/uevent PCI_SLOT_NAME=0000:3b:00.0")
	k.AddRTRS("backup")
	k.Write("proc/net/sdpstats", SDPStats(1))
	k.Write("proc/net/sdp", SDPSockets)
	k.Put("proc/sys/sunrpc/svc_rdma", "rdma_stat_recv 40", "rdma_stat_read 30", "rdma_stat_write 20", "rdma_stat_sq_starve 1")
	k.Write("proc/self/mountstats", "device proc mounted on /proc with fstype proc\n"+Mount("filer:/home", "/home", "vers=4.2", 100, 200))
}

// EveryFile returns a tree that AddEveryFile has filled.
func EveryFile(t testing.TB) string {
	t.Helper()
	k := NewKernel()
	k.AddEveryFile()
	return k.Tree(t, nil)
}
