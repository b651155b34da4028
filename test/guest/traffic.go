//go:build lab

package guest

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// The guest has no network card: these addresses exist only on a dummy link inside it.
const (
	AddressA = "192.0.2.1"
	AddressB = "192.0.2.2"
	AddressC = "192.0.2.3"
	// AddressRTRS is the RTRS client's alone. Its first connection may draw a port that another protocol
	// has at the same address, and then the kernel refuses that port to the rest of them.
	AddressRTRS = "192.0.2.4"
	Address6A   = "2001:db8::1"
	Address6B   = "2001:db8::2"
)

var softRoCE sync.Once

// SoftRoCE adds the device rxe0 on a dummy link, unless an earlier test has done so. It stays after the test.
func SoftRoCE(t testing.TB) {
	softRoCE.Do(func() {
		Sh(t, `modprobe -a dummy crc32_generic rdma_rxe rdma_ucm
			/bin/ip link add d0 type dummy
			/bin/ip link set d0 up
			for a in %s %s %s %s; do /bin/ip address add $a/24 dev d0; done
			for a in %s %s; do /bin/ip address add $a/64 dev d0 nodad; done
			rdma link add rxe0 type rxe netdev d0`, AddressA, AddressB, AddressC, AddressRTRS, Address6A, Address6B)
	})
}

// OnCPU runs work on one CPU.
func OnCPU(t testing.TB, cpu int, work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, only unix.CPUSet
	only.Set(cpu)
	Must(t, unix.SchedGetaffinity(0, &before))
	Must(t, unix.SchedSetaffinity(0, &only))
	defer func() { Must(t, unix.SchedSetaffinity(0, &before)) }()
	work()
}

// RDS is a pair of sockets that talk over rxe0.
type RDS struct {
	t        testing.TB
	from, to int
	target   unix.Sockaddr
}

// NewRDS binds a sending and a receiving socket to these addresses, with a type of service. The numbers of the socket
// options are those of include/uapi/linux/rds.h.
func NewRDS(t testing.TB, from, to string, tos byte) *RDS {
	SoftRoCE(t)
	Sh(t, "modprobe -a rds_rdma rds_tcp")
	bind := func(text string) (int, unix.Sockaddr) {
		fd, err := unix.Socket(unix.AF_RDS, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
		Must(t, err)
		t.Cleanup(func() { _ = unix.Close(fd) })
		const (
			setTransport = 8
			infiniband   = 0
			setTOS       = 0x89e0
		)
		Must(t, unix.SetsockoptInt(fd, unix.SOL_RDS, setTransport, infiniband))
		Must(t, unix.IoctlSetPointerInt(fd, setTOS, int(tos)))
		Must(t, unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 60}))
		var address unix.Sockaddr = &unix.SockaddrInet6{Addr: netip.MustParseAddr(text).As16()}
		if a := netip.MustParseAddr(text); a.Is4() {
			address = &unix.SockaddrInet4{Addr: a.As4()}
		}
		Must(t, unix.Bind(fd, address))
		address, err = unix.Getsockname(fd)
		Must(t, err)
		return fd, address
	}
	r := &RDS{t: t}
	r.from, _ = bind(from)
	r.to, r.target = bind(to)
	return r
}

// Send queues messages without reading them.
func (r *RDS) Send(count, size int) {
	for range count {
		Must(r.t, unix.Sendto(r.from, make([]byte, size), 0, r.target))
	}
}

// SendTo queues messages for another address of the dummy link's IPv4 network.
func (r *RDS) SendTo(address string, count int) {
	other := RDS{t: r.t, from: r.from, target: &unix.SockaddrInet4{Addr: netip.MustParseAddr(address).As4(), Port: 4000}}
	other.Send(count, 1)
}

// Receive reads messages that Send has queued.
func (r *RDS) Receive(count int) {
	buffer := make([]byte, 4096)
	for count > 0 {
		_, err := unix.Read(r.to, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		Must(r.t, err)
		count--
	}
}

// Exchange sends and reads messages.
func (r *RDS) Exchange(count, size int) {
	for range count {
		r.Send(1, size)
		r.Receive(1)
	}
}

// Direct writes and then reads blocks of a file past the page cache, so that each is one request.
func Direct(t testing.TB, path string, writes, reads, size int) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_DIRECT, 0o600)
	Must(t, err)
	defer file.Close()
	// Untouched pages would all be the same one, and NFS in Linux 6.1 sends those one by one.
	block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
	Must(t, err)
	for i := range writes + reads {
		if i < writes {
			_, err = file.WriteAt(block, int64(i*size))
		} else {
			_, err = file.ReadAt(block, 0)
		}
		Must(t, err)
	}
	Must(t, unix.Munmap(block))
}

// Disk is the block device that RTRS maps.
const Disk = "/dev/rnbd0"

// RTRS maps a RAM disk through session s1 with a path to each address, and returns the directory of the paths.
// "dmsetup suspend disk" makes the server hold requests.
func RTRS(t testing.TB, servers ...string) string {
	SoftRoCE(t)
	paths := ""
	for _, server := range servers {
		paths += fmt.Sprintf(" path=ip:%s,ip:%s", AddressRTRS, server)
	}
	Sh(t, `modprobe brd rd_nr=1 rd_size=16384
		modprobe -a dm_mod rnbd_server rnbd_client
		[ -e /dev/dm-0 ] || dmsetup create disk --noudevsync --table '0 32768 linear /dev/ram0 0'
		echo sessname=s1%s device_path=/dev/dm-0 >/sys/class/rnbd-client/ctl/map_device`, paths)
	Undo(t, "echo force >/sys/block/rnbd0/rnbd/unmap_device")
	return "/sys/class/rtrs-client/s1/paths"
}

var nfsServer sync.Once

// NFS mounts an export of this host over RDMA, until the test ends.
func NFS(t testing.TB, point, options string) {
	SoftRoCE(t)
	nfsServer.Do(func() {
		Sh(t, `modprobe -a rpcrdma nfsd nfsv4
			mkdir -p /export /var/lib/nfs/v4recovery
			touch /etc/exports /var/lib/nfs/etab /var/lib/nfs/rmtab
			mount -t tmpfs export /export
			mount -t nfsd nfsd /proc/fs/nfsd
			exportfs -o rw,fsid=0,insecure,no_root_squash,no_subtree_check '*:/export'
			rpc.mountd -N 2 -N 3 >/dev/null 2>&1
			rpc.nfsd -N 3 --rdma=20049 4
			echo Y >/proc/fs/nfsd/v4_end_grace`)
	})
	Must(t, os.MkdirAll(point, 0o755))
	Must(t, unix.Mount(AddressB+":/", point, "nfs4", 0, fmt.Sprintf("vers=4.2,rsize=65536,wsize=65536,proto=rdma,port=20049,addr=%s,clientaddr=%s,%s", AddressB, AddressA, options)))
	t.Cleanup(func() { _ = unix.Unmount(point, 0) })
}
