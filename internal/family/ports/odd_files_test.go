package ports_test

import (
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// These cases have gone wrong for the users of other collectors. None of them may affect the healthy device beside them.
func TestOddDevices(t *testing.T) {
	cases := map[string]struct {
		driver string
		// files are those of the port, and failing is a glob of those that give EINVAL.
		files, failing string
		want           string
		messages       []string
	}{
		"text in a counter file": {
			files: `counters/link_downed N/A (no PMA)
				counters/symbol_error 4
				counters/port_rcv_data 1`,
			want: `port.link_downed odd -> none
				port.symbol_error odd -> 4
				reader.errors -> none`,
		},
		"a garbled file": {
			files: `counters/link_downed 1x
				counters/symbol_error 4
				counters/port_rcv_errors -1
				counters/port_xmit_wait`,
			want: `port.link_downed odd -> none
				port.rcv_errors -> none
				port.xmit_wait -> none
				port.symbol_error odd -> 4
				reader.errors odd malformed -> 3`,
			messages: []string{`link_downed: expected a number, found "1x"`},
		},
		"no counters directory": {
			driver: "ice",
			files: `hw_counters/ip4InOctets 5
				hw_counters/ip6InOctets 6`,
			want: `port.io odd receive -> 11
				port.hw_counter odd ip4InOctets -> 5`,
		},
		"a counter that cannot be read": {
			files: `counters/VL15_dropped 1
				counters/symbol_error 4`,
			failing: "counters/VL15_dropped",
			want: `port.vl15_dropped -> none
				port.symbol_error odd -> 4
				reader.errors odd unreadable -> 1
				reader.up odd -> 1`,
			messages: []string{"VL15_dropped: invalid argument"},
		},
		"a rate that cannot be read": {
			files: `counters/symbol_error 4
				counters/port_rcv_data 1`,
			failing: "rate",
			want: `port.speed odd -> none
				port.up odd -> 1
				port.symbol_error odd -> 4
				port.info odd InfiniBand -> 1`,
			messages: []string{"rate"},
		},
		"no identity files": {
			files: `counters/symbol_error 4
				counters/port_rcv_data 1`,
			want: `device.info odd -> 1
				port.symbol_error odd -> 4`,
		},
		"data is in words at every width": {
			files: `counters/port_xmit_data 1000
				rate 200 Gb/sec (2X NDR)`,
			want: `port.io odd transmit -> 4000
				port.speed odd -> 25000000000
				port.info odd link_width=2 -> 1`,
		},
		"a slow old link": {
			files: `counters/port_rcv_data 1
				rate 2.5 Gb/sec (1X)`,
			want: "port.speed odd -> 312500000",
		},
		"an empty cage": {
			files: `counters/port_rcv_data 1
				rate 0 GB/sec`,
			want: `port.speed odd -> none
				port.up odd -> 1
				reader.errors -> none`,
		},
		"a rate of zero": {
			files: `counters/port_rcv_data 1
				rate 0 Gb/sec (4X)`,
			want: `port.speed odd -> none
				reader.errors -> none`,
		},
		"counters at their maximum": {
			files: `counters/local_link_integrity_errors 15
				counters/link_downed 255
				counters/symbol_error 65535
				counters/port_xmit_wait 4294967295
				counters/port_xmit_data 4294967295
				counters/port_rcv_errors 255`,
			want: `sum port.counter.saturated odd -> 5
				port.counter.saturated port_xmit_data -> 1
				port.counter.saturated port_rcv_errors -> none`,
		},
		"wide counters are not saturated at 32 bits": {
			files: `counters/port_xmit_data 4294967295
				counters/unicast_rcv_packets 4294967295`,
			want: "port.counter.saturated -> none",
		},
		"counters_ext is preferred": {
			files: `counters/port_xmit_data 4294967295
				counters_ext/port_xmit_data_64 5000000000
				counters_ext/port_multicast_rcv_packets 3`,
			want: `port.io odd transmit -> 20000000000
				port.multicast_rcv_packets -> 3
				port.counter.saturated -> none`,
		},
		"unknown files are kept": {
			files: `counters/port_rcv_data 1
				counters/novel 3
				hw_counters/mystery 4`,
			want: `port.hw_counter odd novel -> 3
				port.hw_gauge odd mystery -> 4`,
			messages: []string{"exported as gauges (mystery)"},
		},
		"settings and levels": {
			driver: "bnxt_en",
			files: `hw_counters/lifespan 10
				hw_counters/active_qps 9
				hw_counters/watermark_qps 9
				hw_counters/rx_bytes 1`,
			want: `port.* lifespan -> none
				port.hw_gauge active_qps -> 9
				port.hw_gauge watermark_qps -> 9
				port.hw_counter active_qps -> none`,
		},
		"mlx5 by its counters, under another name": {
			files: `counters/port_rcv_data 1
				hw_counters/rx_write_requests 8`,
			want: `mlx5.rx_write_requests odd -> 8
				device.info odd mlx5_core -> 1`,
		},
		"mlx5's names on another driver": {
			driver: "mana",
			files: `hw_counters/rx_write_requests 8
				hw_counters/rx_bytes 1`,
			want: `mlx5.* odd -> none
				port.hw_counter odd rx_write_requests -> 8`,
		},
		"a pod's view": {
			want: `port.up odd -> 1
				port.io odd -> none`,
			messages: []string{"mount the host's /sys"},
		},
		"disabled on purpose": {
			files: `counters/port_rcv_data 1
				state 1: DOWN
				phys_state 3: Disabled`,
			want: `port.up odd -> 0
				port.state odd -> 1
				port.physical_state odd -> 3`,
		},
		"one state of two": {
			files: `counters/port_rcv_data 1
				state what`,
			want: `port.up odd -> none
				port.state odd -> none
				port.physical_state odd -> 5`,
			messages: []string{"4: ACTIVE"},
		},
		"traffic elsewhere when counters/ fails": {
			driver: "efa",
			files: `counters/port_rcv_data 1
				hw_counters/rx_bytes 70`,
			failing:  "counters/*",
			want:     "port.io odd receive -> 70",
			messages: []string{"port_rcv_data"},
		},
		"traffic from one source only": {
			driver: "bnxt_en",
			files: `counters/port_rcv_data 1
				hw_counters/rx_bytes 70`,
			want: "port.io odd receive -> 4",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddMLX5("healthy")
			k.AddDevice("odd", tc.driver, tc.files)
			k.Fail(oddPort+"/"+tc.failing, syscall.EINVAL)
			c := testkit.NewCollector(t, k)
			c.Want(tc.want, "port.io healthy transmit -> 4000", "mlx5.out_of_buffer healthy -> 7", "reader.up healthy -> 1")
			c.Points() // A second collection must not repeat the messages.
			c.Log.Want(t, tc.messages...)
		})
	}
}
