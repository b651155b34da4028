package ports_test

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// hostWithCounters makes a host whose device odd gives these hardware counters through netlink. With a driver of "", the
// device has no link to its driver.
func hostWithCounters(driver, counters string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddDevice("odd", driver)
	k.AddNetlink("odd", 1, "", counters)
	return k
}

// Each driver is tried twice: with the link device/driver, and without, when only its counters can identify it.
func TestOneSchemaForEveryVendor(t *testing.T) {
	const all = `port.io receive -> 10
		port.io transmit -> 20
		port.packets receive -> 1
		port.packets transmit -> 2`
	const congestion = `port.cnp.packets receive -> 3
		port.cnp.packets transmit -> 4
		port.ecn_marks -> 5`
	cases := map[string]struct {
		counters string
		want     []string
	}{
		"mlx5_core": {
			`rdma_rx_bytes 10 rdma_tx_bytes 20 rdma_rx_packets 1 rdma_tx_packets 2 rp_cnp_handled 2 rp_cnp_ignored 1 np_cnp_sent 4 cc_tx_cnp_pkts 4
			np_ecn_marked_roce_packets 5 roce_adp_retrans 6 local_ack_timeout_err 7 out_of_sequence 8 out_of_buffer 9`,
			[]string{all, congestion, "port.retransmits -> 6", "port.timeouts -> 7", "port.out_of_sequence -> 8", "port.out_of_buffer -> 9", "port.hw_counter -> none"},
		},
		"bnxt_en": {
			`rx_bytes 10 tx_bytes 20 rx_pkts 1 tx_pkts 2 rx_roce_only_bytes 99 rx_cnp_pkts 3 tx_cnp_pkts 4 rx_ecn_marked_pkts 5 to_retransmits 6
			oos_drop_count 8 rx_out_of_buffer 9 db_fifo_register 1`,
			[]string{all, congestion, "port.retransmits -> 6", "port.out_of_sequence -> 8", "port.out_of_buffer -> 9", "port.hw_gauge -> 1"},
		},
		"efa": {"rx_bytes 10 tx_bytes 20 rx_pkts 1 tx_pkts 2 send_bytes 99 rdma_read_wrs 1", []string{all, "port.hw_gauge -> none", "port.cnp.packets -> none"}},
		"ice": {
			`ip4InOctets 4 ip6InOctets 6 ip4OutOctets 20 ip4InPkts 1 ip6OutPkts 2 ip4InMcastOctets 3 cnpHandled 3 cnpIgnored 0 cnpSent 4 RxECNMrkd 5`,
			[]string{all, congestion, "port.hw_gauge -> none"},
		},
		"erdma": {"rx_bytes_cnt 10 tx_bytes_cnt 20 rx_packets_cnt 1 tx_packets_cnt 2 tx_reqs_cnt 9", []string{all, "port.hw_gauge -> none"}},
		"hns3": {
			"rx_pkt 1 tx_pkt 2 rx_rc_pkt 1 rx_cnp_pkt 3 rx_buffer 77",
			[]string{"port.io -> none", "port.packets receive -> 1", "port.cnp.packets receive -> 3", "port.hw_gauge rx_buffer -> 77"},
		},
		"mana": {
			"rx_bytes 10 tx_bytes 20 rx_packets 1 tx_packets 2 requester_timeout 1 rx_write_requests 1 current_rate 100", []string{all, "port.hw_gauge -> 100"},
		},
		"ionic": {
			`rx_rdma_ucast_bytes 7 rx_rdma_mcast_bytes 3 tx_rdma_ucast_bytes 20 rx_rdma_ucast_pkts 1 tx_rdma_mcast_pkts 2 rx_rdma_cnp_pkts 3
			tx_rdma_cnp_pkts 4 rx_rdma_ecn_pkts 5 resp_rx_outouf_seq 8 resp_rx_outof_buf 18446744073709551615`,
			[]string{all, congestion, "port.out_of_sequence -> 8", "port.out_of_buffer -> none", "port.* resp_rx_outof_buf -> none"},
		},
		"rdma_rxe": {
			"rcvd_pkts 1 sent_pkts 2 completer_retry_err 6 out_of_seq_request 8 send_rnr_err 9 link_downed 4 duplicate_request 1",
			[]string{"port.packets transmit -> 2", "port.retransmits -> 6", "port.out_of_buffer -> 9", "port.link_downed -> none", "mlx5.* -> none"},
		},
		"hfi1":      {"RcResend 6 RcTimeOut 7 TxWait 1 DRIVER_CtxtsOpen 2", []string{"port.retransmits -> 6", "port.timeouts -> 7", "port.hw_gauge -> 2"}},
		"mlx4_core": {"sq_num_lle 1 rq_num_oos 2", []string{"sum port.hw_counter -> 3", "port.hw_gauge -> none"}},
	}
	for driver, tc := range cases {
		for _, link := range []string{driver, ""} {
			t.Run(driver+"/"+link, func(t *testing.T) { testkit.NewCollector(t, hostWithCounters(link, tc.counters)).Want(tc.want...) })
		}
	}
}

func TestNarrowCountersAreWidened(t *testing.T) {
	cases := map[string]struct{ name, want string }{
		"mlx5_core":    {"duplicate_request", "mlx5.duplicate_request -> 4294967299"},
		"mlx5_core.sf": {"np_cnp_sent", "mlx5.np_cnp_sent -> 4294967293"}, // It has 64 bits, so its fall is a reset.
		"mlx5_ib":      {"vport_out_of_buffer", "port.hw_counter -> 4294967299"},
		"rdma_rxe":     {"duplicate_request", "port.hw_counter -> 4294967293"},
		"hfi1":         {"TxDropped,32", "port.hw_counter -> 4294967299"},
		"mlx4_core":    {"rq_num_oos", "port.hw_counter -> 4294967299"},
	}
	for driver, tc := range cases {
		k := hostWithCounters(driver, tc.name+" 4294967290")
		c := testkit.NewCollector(t, k)
		c.Points()
		k.Sockets.Counters.Set("1/1", testkit.Value(testkit.Counters(tc.name+" 3")))
		c.WantConfirmed(tc.want)
	}
}

func TestSysfsServesWhereNetlinkCannot(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.EINVAL, syscall.EMSGSIZE} {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		k.AddNetlink("odd", 1, "", "")
		k.Sockets.Counters.Set("1/1", recording.Failure[[]nldev.Counter](errno))
		var order []string
		for _, name := range []string{"np_cnp_sent", "rx_write_requests"} {
			k.Hook(oddPort+"/hw_counters/"+name, func() error {
				order = append(order, name)
				return nil
			})
		}
		c := testkit.NewCollector(t, k)
		c.Want("mlx5.out_of_buffer -> 7", "reader.errors -> none")
		if order[0] != "rx_write_requests" {
			t.Errorf("read in the order %v; only rx_write_requests fills the kernel's cache", order)
		}
	}
}

func TestFailingDriverIsNotAskedFileByFile(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.AddNetlink("odd", 1, "", "out_of_buffer 70")
	c := testkit.NewCollector(t, k)
	c.Want("mlx5.out_of_buffer -> 70")
	k.Fail("netlink/counters/1", syscall.EINVAL)
	c.Want("mlx5.out_of_buffer -> 70")
	if k.Reads("hw_counters/") > 0 {
		t.Error("the files were read")
	}
	c.Log.Want(t, "hardware counters of odd port 1")
}

func TestIonicCapture(t *testing.T) {
	content, err := os.ReadFile(testkit.Capture(t, "amd-ionic/rdma-statistic-json.txt"))
	testkit.Must(t, err)
	var links []map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal(content, &links))
	link := links[2]
	delete(link, "ifname")
	delete(link, "port")
	var counters string
	for name, value := range link {
		counters += fmt.Sprintf("%s %s ", name, value)
	}
	onlyPort := func(c *collect.Config) { c.Families.Include = []string{"port"} }
	points := testkit.NewCollector(t, hostWithCounters("", counters), onlyPort).Points()
	points.Want(t, `
		port.io transmit -> 3489656928
		port.io receive -> 3087001744
		port.packets receive -> 49221925
		port.hw_counter req_rx_dup_response -> 34
		port.out_of_sequence -> 0
		port.out_of_buffer -> 0
		port.hw_gauge -> none`)
	if got := len(points.Select("port.hw_counter")); got != len(link) {
		t.Errorf("%d counters of %d", got, len(link))
	}
}

func TestHardwareCounterOfAllOnesIsAFailure(t *testing.T) {
	k := hostWithCounters("mlx5_core", "rdma_rx_bytes 1 duplicate_request 5")
	c := testkit.NewCollector(t, k)
	c.Want("mlx5.duplicate_request -> 5")
	k.Sockets.Counters.Set("1/1", testkit.Value(testkit.Counters("rdma_rx_bytes 1 duplicate_request "+allOnes)))
	c.Want("mlx5.duplicate_request -> 5", "reader.errors odd malformed -> 1")
	c.Log.Want(t, "all ones")
}

func TestCounterThatIonicCannotDecodeIsAbsent(t *testing.T) {
	// The second value is the sum of two markers, as ionic makes it for a counter set with two queue pairs.
	for _, marker := range []string{allOnes, "18446744073709551614"} {
		c := testkit.NewCollector(t, hostWithCounters("ionic", "rx_rdma_ucast_bytes 7 resp_rx_outof_buf "+marker))
		c.Want("port.io receive -> 7", "port.out_of_buffer -> none", "port.* resp_rx_outof_buf -> none", "reader.errors -> none")
		c.Log.Want(t)
	}
}

func TestFailedListOfOptionalCountersIsReportedAndTriedAgain(t *testing.T) {
	k := hostWithCounters("mlx5_core", "rdma_rx_bytes 1")
	k.Sockets.Optional.Set("1/1", recording.Failure[[]nldev.Counter](syscall.EIO))
	c := testkit.NewCollector(t, k)
	c.Want("port.counter.enabled -> none", "port.io receive -> 1")
	c.Log.Want(t, "optional counters of odd port 1")

	k.Sockets.Optional.Set("1/1", testkit.Value(testkit.Counters("rdma_rx_bytes 0 cc_rx_ce_pkts 0")))
	c.Want("port.counter.enabled rdma_rx_bytes -> 1", "port.counter.enabled cc_rx_ce_pkts -> 0")
}
