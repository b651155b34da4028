package top

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestOverview(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_10")
	k.AddDevice("mlx5_2", "", "state 1: DOWN", "counters/link_downed 255")
	c := testkit.NewCollector(t, k)
	var m Model
	for step, words := range []int{0, 0, 3_125_000_000, 9_375_000_000} { // Each step is two seconds.
		k.Put(testkit.PortDir("mlx5_10"), fmt.Sprint("counters/port_xmit_data ", 1<<60+words), fmt.Sprint("counters/symbol_error ", min(step, 2)))
		m.Update(c.Points(), time.Unix(int64(2*step), 0))
	}
	var screen strings.Builder
	for _, line := range m.Overview(72) {
		fmt.Fprintln(&screen, line.Style, line.Text)
	}
	want := `1 PORT      STATE  RECEIVE TRANSMIT LOAD HISTORY      ECN/s  CNP/s PAUSE
2 mlx5_2/1  DOWN         -        -    -                  -      -     -
2   ! saturated: link_downed
0 mlx5_10/1 up        0b/s  100Gb/s 100%         ▁▅█      -      0     -
3   ! rising: symbol_error +2
`
	if screen.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &screen, want)
	}
}

func TestUnusedPortsOfASwitchAreLeftOut(t *testing.T) {
	var m Model
	m.Update(testkit.NewCollector(t, testkit.Case(t, "switchdev-uplink-last.jsonl")).Points(), time.Unix(0, 0))
	if screen := fmt.Sprint(m.Overview(80)); strings.Contains(screen, "DOWN") || !strings.Contains(screen, "mlx5_0/4") || !strings.Contains(screen, "mlx5_0/2") {
		t.Error(screen)
	}
}

func TestHeldCounterHasNoRateAndThenNoSpike(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	c := testkit.NewCollector(t, k)
	file := testkit.PortDir("mlx5_0") + "/counters/port_xmit_data"
	var m Model
	for second, want := range []string{"-", "50Gb/s", "-", "-", "50Gb/s", "50Gb/s"} {
		k.Write(file, fmt.Sprint(second*1_562_500_000))
		k.Hook(file, nil)
		if second == 2 || second == 3 {
			k.Fail(file, syscall.EINVAL)
		}
		m.Update(c.Points(), time.Unix(int64(second), 0))
		if got := strings.Fields(m.Overview(80)[1].Text)[3]; got != want {
			t.Errorf("second %d: %s, want %s", second, got, want)
		}
	}
}

func TestBusyNFSServerKeepsItsLine(t *testing.T) {
	const dir = "proc/sys/sunrpc/svc_rdma"
	k := testkit.NewKernel()
	k.Put(dir, "rdma_stat_recv 1")
	k.Fail(dir+"/rdma_stat_recv", syscall.EFAULT)
	c := testkit.NewCollector(t, k)
	var m Model
	for second := range 2 {
		k.Put(dir, fmt.Sprint("rdma_stat_sq_starve ", 500*second))
		m.Update(c.Points(), time.Unix(int64(second), 0))
	}
	if screen := fmt.Sprint(m.Overview(80)); !strings.Contains(screen, "calls -  RDMA Read -  starved 500/s") {
		t.Error(screen)
	}
}

func TestNegativeValues(t *testing.T) {
	port := attribute.NewSet(semconv.DeviceNameKey.String("odd"), semconv.PortNumberKey.Int(1))
	var m Model
	m.Update([]snapshot.Point{
		{Name: semconv.PortSpeed, Kind: semconv.UpDown, Attributes: port, Int: -5, Float: -5},
		{Name: semconv.PortState, Kind: semconv.Gauge, Attributes: port, Int: -1, Float: -1},
		{Name: semconv.SDPPrefix + "tx_bytes", Kind: semconv.Counter},
		{Name: semconv.SDPSocketCount, Kind: semconv.UpDown, Int: -12_500, Float: -12_500},
	}, time.Unix(0, 0))
	if screen := fmt.Sprint(m.Overview(80)); !strings.Contains(screen, "-12.5k sockets") || !strings.Contains(screen, "DOWN") {
		t.Error(screen)
	}
	if got, want := sparkline([]float64{-40, 0, 10}, 10, 3), "▁▁█"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestManyFindingsLeaveRoomForThePorts(t *testing.T) {
	findings := slices.Repeat([]check.Finding{{Status: check.Failed, Place: check.Place{Device: "mlx5_0", Port: 1}, Message: "is down\x1b[2J"}}, 8)
	lines := CheckLines(findings)
	if len(lines) != 6 || lines[0].Text != `! failed: mlx5_0/1: is down\x1b[2J` || lines[0].Style != Alarm || !strings.Contains(lines[5].Text, "3 more") {
		t.Errorf("%+v", lines)
	}
}
