package top

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/rates"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// putCounters sets counters of every source on mlx5_0, which is a bond. Each is a multiple of n.
func putCounters(k *testkit.Kernel, n uint64) {
	counter := func(name string, factor uint64) string { return fmt.Sprint(name, " ", factor*n, " ") }
	k.Put(testkit.PortDir("mlx5_0"), counter("counters/port_xmit_discards", 1), counter("counters/VL15_dropped", 2),
		counter("hw_counters/rx_icrc_encapsulated", 3), counter("hw_counters/local_ack_timeout_err", 4), counter("hw_counters/out_of_buffer", 5),
		counter("hw_counters/future_parity_err", 6), counter("hw_counters/np_cnp_sent", 99), counter("hw_counters/future_doorbells", 99))
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(counter("rx_prio3_discards", 7)+counter("rx_prio4_discards", 0)+
		counter("rx_corrected_bits_phy", 99)+counter("rx_err_lane_0_phy", 99)+counter("rx_prio3_pause", 99))))
	k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters(counter("rx_crc_errors_phy", 8)+counter("tx_discards_phy", 9))))
	testkit.Answers[netdev.FEC](k, "fec").Set("eth1", testkit.Value(netdev.FEC{Corrected: new(99 * n), Uncorrectable: new(10 * n)}))
	k.Put(testkit.DeviceDir("mlx5_0"), counter("device/aer_dev_correctable TOTAL_ERR_COR", 11))
	testkit.Answers[[]devlink.Reporter](k, "devlink_health").Set("0000:10:00.0",
		testkit.Value([]devlink.Reporter{{Name: "fw", Port: -1, Healthy: true, Errors: 12 * n}}))
}

func withErrorsOfEverySource(t *testing.T) *watched {
	k := gpuNode(2)
	makeBond(k, "mlx5_0")
	putCounters(k, 1000)
	w := watch(t, k)
	w.after(time.Second).want(Ports, "not !") // Old totals are no news.
	putCounters(k, 1002)
	return w.after(2 * time.Second)
}

var errorsOfPort = []string{
	"fec.blocks[uncorrectable]@eth1 10/s (+20)",
	"future_parity_err 6/s (+12)",
	"local_ack_timeout_err=timeouts 4/s (+8)",
	"out_of_buffer 5/s (+10)",
	"phy.crc_errors@eth1 8/s (+16)",
	"phy.discards[transmit]@eth1 9/s (+18)",
	"priority.discards[prio3]@eth0 7/s (+14)",
	"rx_icrc_encapsulated 3/s (+6)",
	"vl15_dropped 2/s (+4)",
	"xmit_discards 1/s (+2)",
}

func TestErrorsOfEverySourceAreNamedOnce(t *testing.T) {
	withErrorsOfEverySource(t).want(Ports, "\n! rising: "+strings.Join(errorsOfPort, ", ")+"\n"+
		"! rising on mlx5_0: device.pcie.errors[correctable] 11/s (+22), device.reporter.errors[fw] 12/s (+24)\nmlx5_1/1")
}

func TestErrorsOfAnotherVendor(t *testing.T) {
	k := testkit.NewKernel()
	put := func(n int) {
		for _, name := range []string{"rx_bytes", "active_qps", "res_rx_no_perm", "oos_drop_count"} {
			k.Put(testkit.PortDir("bnxt_re0"), fmt.Sprint("hw_counters/", name, " ", n))
		}
	}
	k.AddDevice("bnxt_re0", "bnxt_en")
	put(10)
	all := watch(t, k)
	neutral := watch(t, k, func(c *collect.Config) { c.Metrics.Exclude = []string{semconv.PortHardwareCounter} })
	put(13)
	all.after(time.Second).want(Ports, "! rising: oos_drop_count=out_of_sequence 3/s (+3), res_rx_no_perm 3/s (+3)\n")
	neutral.after(time.Second).want(Ports, "! rising: out_of_sequence 3/s (+3)\n")
}

func TestErrorThatRoseOnceStaysForTenMinutes(t *testing.T) {
	k := gpuNode(1)
	w := watch(t, k)
	k.Put(testkit.PortDir("mlx5_0"), "counters/link_downed 1")
	w.after(time.Second).want(Ports, "! rising: link_downed 1/s (+1)")
	w.after(4*time.Second).want(Ports, "! rising: link_downed 0.2/s (+1)")
	w.after(10*time.Second).want(Ports, "! earlier: link_downed +1 (14s ago)", "not rising")
	w.after(9*time.Minute).want(Ports, "! earlier: link_downed +1 (9m14s ago)")
	w.after(time.Minute).want(Ports, "not !")

	// With a long interval, what rose in the last one is rising.
	k.Put(testkit.PortDir("mlx5_0"), "counters/link_downed 31")
	w.after(time.Minute).want(Ports, "! rising: link_downed 0.5/s (+30)")
}

func TestErrorsAreSpreadOverTheTimeInWhichTheyWereNotRead(t *testing.T) {
	k := gpuNode(1)
	file := testkit.PortDir("mlx5_0") + "/counters/symbol_error"
	w := watch(t, k)
	k.Fail(file, syscall.EINVAL)
	w.after(19*time.Second).want(Ports, "not rising")
	k.Hook(file, nil)
	k.Write(file, "100")
	w.after(time.Second).want(Ports, "! rising: symbol_error 5/s (+100)")
}

// The family of the ports has a stricter test of its own.
func TestWhatTheCatalogueCallsAnErrorIsNamed(t *testing.T) {
	var points []snapshot.Point
	for _, m := range semconv.All() {
		points = append(points, snapshot.Point{Name: m.Name, Kind: m.Kind})
	}
	var table rates.Table
	table.Update(points, time.Time{})
	isNamed := map[string]bool{}
	for _, d := range families.All() {
		if d.Top.Errors != nil {
			for _, s := range d.Top.Errors(&table) {
				isNamed[s.Name] = true
			}
		}
	}
	for _, m := range semconv.All() {
		soundsLikeError := m.Unit == "{error}"
		for _, word := range []string{"error", "_err", "fail", "drop", "discard", "bad_", "timeout"} {
			soundsLikeError = soundsLikeError || strings.Contains(m.Name, word)
		}
		// FEC corrects a lane's errors, messages that were acknowledged are rightly dropped, and failed reads have lines of their own.
		isExempt := m.Name == semconv.PhyLaneErrors || m.Name == semconv.RDSPrefix+"send_drop_acked" || m.Name == semconv.ReaderErrors
		if m.Kind == semconv.Counter && soundsLikeError && !isExempt && !isNamed[m.Name] {
			t.Errorf("no family's Top.Errors has %s", m.Name)
		}
	}
}
