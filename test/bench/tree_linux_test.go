//go:build !lab

package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

const agentRounds = 150

// The files that Linux 6.12 has for an InfiniBand port of mlx5.
const (
	trafficFiles = `port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets port_xmit_wait
		unicast_xmit_packets unicast_rcv_packets multicast_xmit_packets multicast_rcv_packets`
	errorFiles = `symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
		port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors
		local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped`
	hardwareFiles = `rx_write_requests rx_read_requests rx_atomic_requests rx_dct_connect out_of_buffer out_of_sequence
		duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err local_ack_timeout_err resp_local_length_error
		resp_cqe_error req_cqe_error req_remote_invalid_request req_remote_access_errors resp_remote_access_errors
		resp_cqe_flush_error req_cqe_flush_error req_transport_retries_exceeded req_rnr_retries_exceeded roce_adp_retrans
		roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans rp_cnp_ignored rp_cnp_handled
		np_ecn_marked_roce_packets np_cnp_sent rx_icrc_encapsulated`
	cmDirectories = "cm_tx_msgs cm_tx_retries cm_rx_msgs cm_rx_duplicates"
	cmFiles       = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr"
)

// eightPorts returns the root of a tree of files. That is the agent's worst case: it has no netlink, its files cannot
// stay open, and what a running kernel is asked once is read at every collection.
func eightPorts(b *testing.B) (root string) {
	k := testkit.NewKernel()
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 8 {
		name := fmt.Sprint("mlx5_", i)
		k.AddDevice(name, "mlx5_core", fmt.Sprintf("lid %#x", i+2), "sm_lid 0x1", "hw_counters/lifespan 10")
		k.Put(testkit.DeviceDir(name), "fw_ver 20.39.1002", "board_id MT_0000000223", "hca_type MT4123", fmt.Sprintf("node_guid 0002:c903:00c0:0%d00", i))
		put := func(directory, files string, limit uint64) {
			for file := range strings.FieldsSeq(files) {
				k.Put(testkit.PortDir(name), fmt.Sprintf("%s/%s %d", directory, file, random.Uint64N(limit)))
			}
		}
		put("counters", trafficFiles, 1e14)
		put("counters", errorFiles, 3)
		put("hw_counters", hardwareFiles, 1000)
		for directory := range strings.FieldsSeq(cmDirectories) {
			put(directory, cmFiles, 1000)
		}
	}
	return k.Tree(b, nil)
}
