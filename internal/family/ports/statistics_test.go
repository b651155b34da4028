package ports_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// hostWithStatistics makes a RoCE port of a device with that bus driver, whose netdev has those ethtool statistics.
func hostWithStatistics(driver, statistics string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddDevice("odd", driver, "counters/port_rcv_data 1")
	k.AddNetlink("odd", 1, "eth0", "")
	setStatistics(k, statistics)
	return k
}

func setStatistics(k *testkit.Kernel, statistics string) {
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(statistics)))
}

func TestOnlyChosenStatistics(t *testing.T) {
	k := testkit.NewKernel()
	statistics := "rx_global_pause 3 tx_prio7_pause_duration 250 outbound_pci_stalled_wr 35 rx_bits_phy 8000 rx_vport_rdma_unicast_bytes 1"
	for queue := range 669 {
		statistics += fmt.Sprintf(" rx%d_packets 1", queue)
	}
	addRoCE(k, 0, "eth0", statistics)
	points := testkit.NewCollector(t, k).Points()
	points.Want(t, `
		port.pause.frames eth0 receive -> 3
		port.pause.time priority=7 transmit -> 0.00025
		device.pcie.stall.utilization write -> 0.35
		port.phy.received_bits -> 8000
		port.io receive -> 2000
		reader.up ethtool mlx5_0 -> 1`)
	// Four are the statistics above, and the fifth is rdma.port.info.
	if count := len(points.Select("* interface.name=eth0")); count != 5 {
		t.Errorf("%d series for the netdev", count)
	}
}

// The values from 900 on are those of statistics that look like the chosen ones and must not be used.
func TestStatisticsOfEveryVendor(t *testing.T) {
	cases := map[string]struct{ statistics, want string }{
		"bnxt_en": {
			`rx_pfc_ena_frames_pri3 101 tx_pfc_ena_frames_pri3 102 pfc_pri3_rx_duration_us 103 pfc_pri3_tx_duration_us 104
			rx_fcs_err_frames 105 link_down_events 106 rx_bits 107 rx_corrected_bits 108 rx_pcs_symbol_err 109 rx_stat_discard 110
			tx_stat_discard 111 tx_err 112 rx_buffer_passed_threshold 113 rx_pfc_frames 900 tx_fcs_err_frames 901 rx_bytes_pri3 902`,
			`port.pause.frames receive -> 101
			port.pause.frames priority=3 transmit -> 102
			port.pause.time priority=3 receive -> 0.000103
			port.pause.time priority=3 transmit -> 0.000104
			port.phy.crc_errors -> 105
			port.phy.link_down_events -> 106
			port.phy.received_bits -> 107
			port.phy.corrected_bits -> 108
			port.phy.pcs_symbol_errors -> 109
			port.phy.discards receive -> 110
			port.phy.discards transmit -> 111
			port.phy.transmit_errors -> 112
			port.phy.buffer_almost_full -> 113
			port.priority.* -> none`,
		},
		"mlx4_core": {
			`rx_pause_prio_3 101 rx_pause_duration_prio_3 102 rx_pause_transition_prio_3 103 tx_pause 104 tx_pause_duration 105
			tx_pause_transition 106 rx_prio_5_bytes 107 tx_prio_5_packets 108 rx_crc_errors 109 rx_fifo_errors 110 rx_dropped 900`,
			`port.pause.frames priority=3 receive -> 101
			port.pause.time priority=3 receive -> 0.000102
			port.pause.transitions priority=3 receive -> 103
			port.pause.frames transmit -> 104
			port.pause.time transmit -> 0.000105
			port.pause.transitions transmit -> 106
			port.priority.io priority=5 receive -> 107
			port.priority.packets priority=5 transmit -> 108
			port.phy.crc_errors -> 109
			port.phy.discards receive -> 110`,
		},
		"ice": {
			`rx_priority_3_xoff.nic 100 rx_priority_3_xon.nic 1 link_xoff_tx.nic 100 link_xon_tx.nic 2 rx_crc_errors.nic 103
			rx_dropped.nic 104 tx_dropped_link_down.nic 105 tx_errors.nic 900 rx_dropped 901`,
			`port.pause.frames priority=3 receive -> 101
			port.pause.frames transmit -> 102
			port.phy.crc_errors -> 103
			port.phy.discards receive -> 104
			port.phy.discards transmit -> 105
			port.phy.transmit_errors -> none`,
		},
		"i40e": {
			`port.tx_priority_3_xoff_tx 100 port.tx_priority_3_xon_tx 1 port.link_xoff_rx 100 port.link_xon_rx 2 port.rx_crc_errors 103
			port.rx_discards 104 port.tx_dropped_link_down 105 rx_crc_errors 900 port.rx_priority_3_xon_2_xoff 901`,
			`port.pause.frames priority=3 transmit -> 101
			port.pause.frames receive -> 102
			port.phy.crc_errors -> 103
			port.phy.discards receive -> 104
			port.phy.discards transmit -> 105`,
		},
		"ionic": {
			`frames_rx_pause 100 frames_rx_pripause 1 tx_pripause_3_1us_count 102 rx_pause_1us_count 103 frames_rx_bad_fcs 104
			frames_rx_dropped 105 frames_tx_bad 106 frames_rx_bad_all 900`,
			`port.pause.frames receive -> 101
			port.pause.time priority=3 transmit -> 0.000102
			port.pause.time receive -> 0.000103
			port.phy.crc_errors -> 104
			port.phy.discards receive -> 105
			port.phy.transmit_errors -> 106`,
		},
		"hns3": {
			`mac_rx_pfc_pri3_pkt_num 101 mac_tx_mac_pause_num 102 mac_rx_fcs_err_pkt_num 103 mac_tx_err_all_pkt_num 104
			mac_rx_pfc_pkt_num 900 mac_rx_pfc_pri3_xoff_time 901`,
			`port.pause.frames priority=3 receive -> 101
			sum port.pause.frames receive -> 101
			port.pause.frames transmit -> 102
			port.phy.crc_errors -> 103
			port.phy.transmit_errors -> 104
			port.pause.time -> none`,
		},
		"qede": {
			"rx_pause_frames 100 rx_pfc_frames 1 tx_pfc_frames 102 rx_crc_errors 103 brb_discards 104 link_change_count 900",
			`port.pause.frames receive -> 101
			port.pause.frames transmit -> 102
			port.phy.crc_errors -> 103
			port.phy.discards receive -> 104
			port.phy.link_down_events -> none`,
		},
		"cxgb4": {
			`rx_ppp3_frames 101 tx_pause_frames 102 rx_fcs_errors 103 rx_symbol_errors 104 rx_bg0_frames_dropped 100
			rx_bg3_frames_dropped 5 tx_frames_dropped 106 tx_error_frames 107 rx_bg0_frames_trunc 900`,
			`port.pause.frames priority=3 receive -> 101
			port.pause.frames transmit -> 102
			port.phy.crc_errors -> 103
			port.phy.symbol_errors -> 104
			port.phy.discards receive -> 105
			port.phy.discards transmit -> 106
			port.phy.transmit_errors -> 107`,
		},
		"be2net": {
			"rx_pause_frames 100 rx_priority_pause_frames 1 tx_pauseframes 100 tx_priority_pauseframes 2 rx_crc_errors 103 tx_controlframes 900",
			`port.pause.frames receive -> 101
			port.pause.frames transmit -> 102
			port.phy.crc_errors -> 103`,
		},
	}
	for driver, tc := range cases {
		t.Run(driver, func(t *testing.T) { testkit.NewCollector(t, hostWithStatistics(driver, tc.statistics)).Want(tc.want) })
	}
}

// Soft-RoCE runs on any netdev, so its own driver says nothing about what a statistic means.
func TestCommonNamesNeedTheirDriver(t *testing.T) {
	const common = "rx_pause 1 rx_pause_duration 2 rx_pause_frames 3 rx_crc_errors 4 rx_fifo_errors 5 link_down_events 6"
	for _, driver := range []string{"rdma_rxe", "acme", "mlx5_core"} {
		testkit.NewCollector(t, hostWithStatistics(driver, common)).Want("port.pause.* -> none", "port.phy.* -> none")
		testkit.NewCollector(t, hostWithStatistics(driver, common+" rx_crc_errors.nic 7")).Want("port.pause.* -> none", "port.phy.* -> 7")
	}
}

func TestDeviceOutOfBufferTakesOneSpelling(t *testing.T) {
	cases := map[string]string{
		"dev_internal_queue_oob 5":                      "5",
		"dev_out_of_buffer 70":                          "70",
		"dev_out_of_buffer 70 dev_internal_queue_oob 5": "5",
	}
	for statistics, want := range cases {
		testkit.NewCollector(t, hostWithStatistics("mlx5_core", statistics)).Want("device.out_of_buffer -> " + want)
	}
}

func TestWidthsOfStatistics(t *testing.T) {
	const wrapped, reset = "4294967299", "4294967293"
	cases := []struct{ driver, statistic, query, want string }{
		{"mlx5_core", "rx_pci_signal_integrity", "device.pcie.signal_integrity_errors", wrapped},
		{"mlx5_core", "outbound_pci_stalled_wr_events", "device.pcie.stall.time", wrapped},
		{"mlx5_core", "outbound_pci_buffer_overflow", "device.pcie.overflows", reset},
		{"mlx5_core", "link_down_events_phy", "port.phy.link_down_events", wrapped},
		{"bnxt_en", "link_down_events", "port.phy.link_down_events", reset},
		{"i40e", "port.link_xoff_rx", "port.pause.frames", wrapped},
		{"ice", "link_xoff_rx.nic", "port.pause.frames", reset},
		{"mlx4_core", "rx_crc_errors", "port.phy.crc_errors", wrapped},
		{"be2net", "rx_crc_errors", "port.phy.crc_errors", wrapped},
		{"qede", "rx_crc_errors", "port.phy.crc_errors", reset},
	}
	for _, tc := range cases {
		t.Run(tc.driver+"/"+tc.statistic, func(t *testing.T) {
			k := hostWithStatistics(tc.driver, tc.statistic+" 4294967290")
			c := testkit.NewCollector(t, k)
			c.Points()
			setStatistics(k, tc.statistic+" 3")
			c.WantConfirmed(tc.query + " -> " + tc.want)
		})
	}
}

func TestEthtoolCaptures(t *testing.T) {
	cases := map[string]string{
		"ethq-mlx5-ethtool/ethtool-S.txt": `
			port.priority.io priority=0 receive -> 2202570777997
			port.priority.packets priority=0 transmit -> 896117891
			sum port.priority.io transmit -> 2662454044895
			device.pcie.signal_integrity_errors transmit -> 34
			port.pause.frames receive -> 0
			port.pause.time transmit -> 0
			port.phy.corrected_bits -> 0
			port.phy.received_bits -> none
			port.phy.module_events high_temp -> 0
			port.netdev.out_of_buffer -> 0`,
		"amd-ionic/ethtool-S-pf.txt": `
			port.pause.frames transmit -> 0
			port.pause.time receive -> 9 points
			port.pause.time transmit -> 8 points
			port.phy.crc_errors -> 0
			port.phy.discards -> 0
			port.priority.* -> none`,
		"amd-ionic/ethtool-S-vf.txt": "port.pause.time priority=7 transmit -> 0",
	}
	for file, want := range cases {
		content, err := os.ReadFile(testkit.Capture(t, file))
		testkit.Must(t, err)
		k := testkit.NewKernel()
		addRoCE(k, 0, "eth0", strings.Replace(string(content), "NIC statistics:", "", 1))
		testkit.NewCollector(t, k).Want(want)
	}
}
