package top

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestOverview(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_10")
	k.AddDevice("mlx5_2", "", "state 1: DOWN", "counters/link_downed 255", "counters/port_rcv_data 0")
	put := func(words, errors int) {
		k.Put(testkit.PortDir("mlx5_10"), fmt.Sprint("counters/port_xmit_data ", 1<<60+words), fmt.Sprint("counters/symbol_error ", errors),
			fmt.Sprint("counters/port_xmit_wait ", words/1000))
	}
	put(0, 0)
	w := watch(t, k)
	for step, words := range []int{0, 3_125_000_000, 9_375_000_000} {
		put(words, min(step+1, 2))
		w.after(2 * time.Second)
	}
	var screen strings.Builder
	for _, line := range w.Screen(Ports, 72) {
		fmt.Fprintln(&screen, line.Style, line.Text)
	}
	want := `1 PORT      STATE  SPEED  RECEIVE TRANSMIT LOAD HISTORY       CNP/s WAIT/s
2 mlx5_2/1  DOWN       -     0b/s        -    -           ▁▁▁     -      -
2   ! saturated: link_downed
0 mlx5_10/1 up      100G     0b/s  100Gb/s 100%           ▁▅█     0  3.12M
3   ! rising: symbol_error 0.33/s (+2)
`
	if screen.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &screen, want)
	}
}

func TestOnlyThePortThatTheCheckFindsIsMarkedSlow(t *testing.T) {
	k := gpuNode(8)
	// These are slower too, but on purpose.
	addCard(k, "storage", "0000:30:00.0")
	k.Put(testkit.DeviceDir("storage"), "board_id MT_0000000834")
	k.Put(testkit.PortDir("storage"), "rate 200 Gb/sec (4X HDR)")
	addVirtualFunction(k, "vf0", "0000:10:00.2")
	w := watch(t, k)
	w.want(Ports, "mlx5_3/1 up 400G", "storage/1 up 200G", "vf0/1 up 25G", "not !")
	if lines := w.Screen(Ports, 80); !strings.HasPrefix(lines[len(lines)-1].Text, "vf0/1") {
		t.Errorf("the virtual function is not last:\n%s", textOf(lines))
	}

	k.Put(testkit.PortDir("mlx5_3"), "rate 100 Gb/sec (1X NDR)")
	const finding = "! failed: mlx5_3/1: runs at 100 Gb/s, where most of its kind have 400 Gb/s"
	w.after(time.Second).want(Ports, finding, "mlx5_3/1 SLOW! 100G", "mlx5_4/1 up 400G", "storage/1 up 200G")
	w.want(Checks, finding+"\nport_speed: reseat or replace its cable")
	watch(t, k, func(c *collect.Config) { c.Essential = true }).want(Ports, "mlx5_3/1 SLOW! 100G")
	watch(t, k, func(c *collect.Config) { c.Expected.Speed = 800e9 }).want(Ports, "mlx5_4/1 SLOW! 400G")

	withoutChecks := watch(t, k, func(c *collect.Config) { c.Families.Exclude = []string{"check"} })
	withoutChecks.want(Ports, "mlx5_3/1 up 100G")
	withoutChecks.want(Checks, "The checks are off", "not No check fails")

	k.Put(testkit.PortDir("mlx5_3"), "rate 400 Gb/sec (4X NDR)")
	w.after(time.Second).want(Ports, "not !")
	w.want(Checks, "No check fails")
}

func TestLostLinkStandsOutFromAPortWithoutACable(t *testing.T) {
	k := gpuNode(4)
	for i := range 4 {
		name := fmt.Sprint("spare", i)
		addCard(k, name, fmt.Sprintf("0000:%d:00.1", 10+i))
		k.Put(testkit.PortDir(name), "state 1: DOWN", "rate 10 Gb/sec (4X SDR)")
	}
	k.Put(testkit.PortDir("mlx5_2"), "state 1: DOWN", "rate 10 Gb/sec (4X SDR)")
	watch(t, k).want(Ports, "mlx5_2/1 DOWN! -", "spare2/1 DOWN -")
}

func TestBondThatHasLostAMember(t *testing.T) {
	k := gpuNode(1)
	makeBond(k, "mlx5_0")
	w := watch(t, k)
	w.want(Ports, "mlx5_0/1 up 200G")
	k.Put("sys/class/net", "bond0/speed 100000", "eth1/speed -1", "eth1/bonding_slave/mii_status down")
	w.after(time.Second).want(Ports, "mlx5_0/1 up! 100G", "eth1")
}

func TestManyFindingsLeaveRoomForThePorts(t *testing.T) {
	w := watch(t, gpuNode(8), func(c *collect.Config) { c.Expected.Speed = 800e9 })
	w.want(Ports, "failed: mlx5_4/1", "not failed: mlx5_5/1", "! and 3 more; press f")
	w.want(Checks, "failed: mlx5_0/1", "failed: mlx5_7/1")
}

func TestUnusedPortsOfASwitchAreLeftOut(t *testing.T) {
	watch(t, testkit.Case(t, "switchdev-uplink-last.jsonl")).want(Ports, "not DOWN", "mlx5_0/4", "mlx5_0/2")
}

func TestHeldCounterHasNoRateAndThenNoSpike(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	file := testkit.PortDir("mlx5_0") + "/counters/port_xmit_data"
	k.Write(file, "0")
	w := watch(t, k)
	for i, want := range []string{"50Gb/s", "-", "-", "50Gb/s", "50Gb/s"} {
		k.Write(file, fmt.Sprint((i+1)*1_562_500_000))
		k.Hook(file, nil)
		if want == "-" {
			k.Fail(file, syscall.EINVAL)
		}
		w.after(time.Second).want(Ports, "mlx5_0/1 up 100G 0b/s "+want+" ")
	}
}

func TestBusyNFSServerKeepsItsLine(t *testing.T) {
	const dir = "proc/sys/sunrpc/svc_rdma"
	k := testkit.NewKernel()
	k.Put(dir, "rdma_stat_recv 1", "rdma_stat_sq_starve 0")
	k.Fail(dir+"/rdma_stat_recv", syscall.EFAULT)
	w := watch(t, k)
	k.Put(dir, "rdma_stat_sq_starve 500")
	w.after(time.Second).want(Ports, "calls - RDMA Read - starved 500/s", "! rising: server.sq_starve 500/s (+500)")
}

func TestNegativeValues(t *testing.T) {
	port := attribute.NewSet(semconv.DeviceNameKey.String("odd"), semconv.PortNumberKey.Int(1))
	w := watch(t, testkit.NewKernel())
	c := w.last
	c.points = []snapshot.Point{
		{Name: semconv.PortSpeed, Kind: semconv.UpDown, Attributes: port, Int: -5, Float: -5},
		{Name: semconv.PortState, Kind: semconv.Gauge, Attributes: port, Int: -1, Float: -1},
		{Name: semconv.SDPPrefix + "tx_bytes", Kind: semconv.Counter},
		{Name: semconv.SDPSocketCount, Kind: semconv.UpDown, Int: -12_500, Float: -12_500},
	}
	w.Update(c)
	w.want(Ports, "-12.5k sockets", "DOWN")
	if got, want := sparkline([]float64{-40, 0, 10}, 10, 3), "▁▁█"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
