package ports_test

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// withStatistics makes a RoCE port of a device with that bus driver, whose netdev has those ethtool statistics.
func withStatistics(driver, statistics string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddDevice("odd", driver, "counters/port_rcv_data 1")
	k.AddNetlink("odd", 1, "eth0", "")
	setStatistics(k, statistics)
	return k
}

func setStatistics(k *testkit.Kernel, statistics string) {
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters(statistics)))
}

// The values from 900 on are those of statistics that look like the chosen ones and must not be used.
func TestStatisticsOfEveryVendor(t *testing.T) {
	for driver, c := range map[string]struct{ statistics, want string }{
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
	} {
		t.Run(driver, func(t *testing.T) { testkit.NewCollector(t, withStatistics(driver, c.statistics)).Want(c.want) })
	}
}

// Soft-RoCE runs on any netdev, so its own driver says nothing about what a statistic means.
func TestCommonNamesNeedTheirDriver(t *testing.T) {
	const common = "rx_pause 1 rx_pause_duration 2 rx_pause_frames 3 rx_crc_errors 4 rx_fifo_errors 5 link_down_events 6"
	for _, driver := range []string{"rdma_rxe", "acme", "mlx5_core"} {
		testkit.NewCollector(t, withStatistics(driver, common)).Want("port.pause.* -> none", "port.phy.* -> none")
		testkit.NewCollector(t, withStatistics(driver, common+" rx_crc_errors.nic 7")).Want("port.pause.* -> none", "port.phy.* -> 7")
	}
}

func TestDeviceOutOfBufferTakesOneSpelling(t *testing.T) {
	for statistics, want := range map[string]string{
		"dev_internal_queue_oob 5":                      "5",
		"dev_out_of_buffer 70":                          "70",
		"dev_out_of_buffer 70 dev_internal_queue_oob 5": "5",
	} {
		testkit.NewCollector(t, withStatistics("mlx5_core", statistics)).Want("device.out_of_buffer -> " + want)
	}
}

func TestWidthsOfStatistics(t *testing.T) {
	const wrapped, reset = "4294967299", "4294967293"
	for _, c := range []struct{ driver, statistic, query, want string }{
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
	} {
		t.Run(c.driver+"/"+c.statistic, func(t *testing.T) {
			k := withStatistics(c.driver, c.statistic+" 4294967290")
			collector := testkit.NewCollector(t, k)
			collector.Points()
			setStatistics(k, c.statistic+" 3")
			collector.WantConfirmed(c.query + " -> " + c.want)
		})
	}
}
