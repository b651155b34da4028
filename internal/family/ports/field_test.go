package ports_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

var port = testkit.PortDir("odd")

// What has gone wrong for the users of other collectors. The healthy device must survive each of them.
func TestOddDevices(t *testing.T) {
	for name, c := range map[string]struct {
		driver, files string
		failing       string
		want          string
		messages      []string
	}{
		"text in a counter file": {
			files: "counters/link_downed N/A (no PMA)\ncounters/symbol_error 4\ncounters/port_rcv_data 1",
			want:  "port.link_downed odd -> none\nport.symbol_error odd -> 4\nreader.errors -> none",
		},
		"a garbled file": {
			files: "counters/link_downed 1x\ncounters/symbol_error 4\ncounters/port_rcv_errors -1\ncounters/port_xmit_wait",
			want:  "port.link_downed odd -> none\nport.rcv_errors -> none\nport.xmit_wait -> none\nport.symbol_error odd -> 4\nreader.errors odd malformed -> 3",

			messages: []string{`link_downed: expected a number, found "1x"`},
		},
		"no counters directory": {
			driver: "ice", files: "hw_counters/ip4InOctets 5\nhw_counters/ip6InOctets 6",
			want: "port.io odd receive -> 11\nport.hw_counter odd ip4InOctets -> 5",
		},
		"a counter that cannot be read": {
			files: "counters/VL15_dropped 1\ncounters/symbol_error 4", failing: "counters/VL15_dropped",
			want: "port.vl15_dropped -> none\nport.symbol_error odd -> 4\nreader.errors odd unreadable -> 1\nreader.up odd -> 1",

			messages: []string{"VL15_dropped: invalid argument"},
		},
		"a rate that cannot be read": {
			files: "counters/symbol_error 4\ncounters/port_rcv_data 1", failing: "rate",
			want: "port.speed odd -> none\nport.up odd -> 1\nport.symbol_error odd -> 4\nport.info odd InfiniBand -> 1", messages: []string{"rate"},
		},
		"no identity files": {files: "counters/symbol_error 4\ncounters/port_rcv_data 1", want: "device.info odd -> 1\nport.symbol_error odd -> 4"},
		"data is in words at every width": {
			files: "counters/port_xmit_data 1000\nrate 200 Gb/sec (2X NDR)",
			want:  "port.io odd transmit -> 4000\nport.speed odd -> 25000000000\nport.info odd link_width=2 -> 1",
		},
		"a slow old link": {files: "counters/port_rcv_data 1\nrate 2.5 Gb/sec (1X)", want: "port.speed odd -> 312500000"},
		"an empty cage":   {files: "counters/port_rcv_data 1\nrate 0 GB/sec", want: "port.speed odd -> none\nport.up odd -> 1\nreader.errors -> none"},
		"a rate of zero":  {files: "counters/port_rcv_data 1\nrate 0 Gb/sec (4X)", want: "port.speed odd -> none\nreader.errors -> none"},
		"counters at their maximum": {
			files: `counters/local_link_integrity_errors 15
				counters/link_downed 255
				counters/symbol_error 65535
				counters/port_xmit_wait 4294967295
				counters/port_xmit_data 4294967295
				counters/port_rcv_errors 255`,
			want: "sum port.counter.saturated odd -> 5\nport.counter.saturated port_xmit_data -> 1\nport.counter.saturated port_rcv_errors -> none",
		},
		"wide counters are not saturated at 32 bits": {
			files: "counters/port_xmit_data 4294967295\ncounters/unicast_rcv_packets 4294967295", want: "port.counter.saturated -> none",
		},
		"counters_ext is preferred": {
			files: "counters/port_xmit_data 4294967295\ncounters_ext/port_xmit_data_64 5000000000\ncounters_ext/port_multicast_rcv_packets 3",
			want:  "port.io odd transmit -> 20000000000\nport.multicast_rcv_packets -> 3\nport.counter.saturated -> none",
		},
		"unknown files are kept": {
			files: "counters/port_rcv_data 1\ncounters/novel 3\nhw_counters/mystery 4", want: "port.hw_counter odd novel -> 3\nport.hw_gauge odd mystery -> 4",

			messages: []string{"exported as gauges (mystery)"},
		},
		"settings and levels": {
			driver: "bnxt_en", files: "hw_counters/lifespan 10\nhw_counters/active_qps 9\nhw_counters/watermark_qps 9\nhw_counters/rx_bytes 1",
			want: "port.* lifespan -> none\nport.hw_gauge active_qps -> 9\nport.hw_gauge watermark_qps -> 9\nport.hw_counter active_qps -> none",
		},
		"mlx5 by its counters, under another name": {
			files: "counters/port_rcv_data 1\nhw_counters/rx_write_requests 8", want: "mlx5.rx_write_requests odd -> 8\ndevice.info odd mlx5_core -> 1",
		},
		"mlx5's names on another driver": {
			driver: "mana", files: "hw_counters/rx_write_requests 8\nhw_counters/rx_bytes 1", want: "mlx5.* odd -> none\nport.hw_counter odd rx_write_requests -> 8",
		},
		"a pod's view": {want: "port.up odd -> 1\nport.io odd -> none", messages: []string{"mount the host's /sys"}},
		"disabled on purpose": {
			files: "counters/port_rcv_data 1\nstate 1: DOWN\nphys_state 3: Disabled", want: "port.up odd -> 0\nport.state odd -> 1\nport.physical_state odd -> 3",
		},
		"one state of two": {
			files: "counters/port_rcv_data 1\nstate what", want: "port.up odd -> none\nport.state odd -> none\nport.physical_state odd -> 5", messages: []string{"4: ACTIVE"},
		},
		"traffic elsewhere when counters/ fails": {
			driver: "efa", files: "counters/port_rcv_data 1\nhw_counters/rx_bytes 70", failing: "counters/*", want: "port.io odd receive -> 70", messages: []string{"port_rcv_data"},
		},
		"traffic from one source only": {driver: "bnxt_en", files: "counters/port_rcv_data 1\nhw_counters/rx_bytes 70", want: "port.io odd receive -> 4"},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddMLX5("healthy")
			k.AddDevice("odd", c.driver, c.files)
			k.Fail(port+"/"+c.failing, syscall.EINVAL)
			collector := testkit.NewCollector(t, k)
			collector.Want(c.want, "port.io healthy transmit -> 4000", "mlx5.out_of_buffer healthy -> 7", "reader.up healthy -> 1")
			collector.Points()
			collector.Log.Want(t, c.messages...)
		})
	}
}

func TestHostWithoutRDMAIsQuietUntilItHasSome(t *testing.T) {
	k := testkit.NewKernel()
	c := testkit.NewCollector(t, k, testkit.Everything)
	if points := c.Points(); len(points) > 0 {
		t.Errorf("points:\n%s", points)
	}
	for _, status := range c.Statuses() {
		if status.Absence == nil {
			t.Errorf("%s is not reported as absent", status.Family)
		}
	}
	k.AddMLX5("mlx5_0")
	c.Want("port.up -> 1")
	k.Remove("sys/class/infiniband")
	c.Want("port.* -> none", "reader.* -> none")
	c.Log.Want(t)
}

func TestWhatIsExcludedIsNotRead(t *testing.T) {
	for untouched, option := range map[string]func(*collect.Config){
		"infiniband/odd":   func(c *collect.Config) { c.Devices = collect.Filter{Include: []string{"*"}, Exclude: []string{"o*"}} },
		"symbol_error":     func(c *collect.Config) { c.Metrics.Exclude = []string{"rdma.port.symbol_error"} },
		"rx_write":         func(c *collect.Config) { c.Families.Exclude = []string{"mlx5"} },
		"/counters":        func(c *collect.Config) { c.Families.Include = []string{"mlx5"} },
		"state":            func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.io"} },
		"sys/class/infini": func(c *collect.Config) { c.Families.Include = []string{"rds"} },
		"odd/hw_counters":  testkit.Everything,
	} {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		k.AddMLX5("healthy")
		k.Put(testkit.DeviceDir("odd"), "hw_counters/x 1")
		testkit.NewCollector(t, k, option).Points()
		if reads := k.Reads(untouched); reads > 0 {
			t.Errorf("%s was read %d times", untouched, reads)
		}
	}
}

func TestDeviceCountersOnRequest(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "efa", "hw_counters/rx_bytes 5")
	k.Put(testkit.DeviceDir("odd"), "hw_counters/submitted_cmds 3", "hw_counters/rx_bytes 5", "hw_counters/level 1")
	testkit.NewCollector(t, k, func(c *collect.Config) { c.UnsafeReads = true }).
		Want("device.hw_counter submitted_cmds -> 3", "device.hw_gauge level -> 1", "port.io receive -> 5")
}

func TestClearedByAnotherMonitor(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "bnxt_en")
	c := testkit.NewCollector(t, k)
	for _, step := range [][2]string{{"50", "50"}, {"0", "50"}, {"3", "53"}} {
		k.Put(port, "counters/symbol_error "+step[0], "hw_counters/active_qps "+step[0])
		c.Want("port.symbol_error -> "+step[1], "port.hw_gauge active_qps -> "+step[0])
	}
}

func TestUnreadableIsNotGone(t *testing.T) {
	for _, dir := range []string{"sys/class/infiniband", testkit.DeviceDir("odd") + "/ports", port + "/counters"} {
		k := testkit.NewKernel()
		k.AddMLX5("odd")
		c := testkit.NewCollector(t, k, testkit.FromZero)
		k.Put(port, "counters/port_xmit_data 1001")
		c.Want("port.io transmit -> 4")
		k.Fail(dir, syscall.EIO)
		c.Want("port.io transmit -> 4", "port.up -> 1", "reader.errors -> 1")
		k.Hook(dir, nil)
		k.Put(port, "counters/port_xmit_data 1002")
		k.Remove(port + "/counters/symbol_error")
		c.Want("port.io transmit -> 8", "port.symbol_error -> none")
		c.Log.Want(t, dir)
	}
}

func TestRecreatedDeviceKeepsItsTotals(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	c := testkit.NewCollector(t, k)
	c.Want("mlx5.out_of_buffer -> 7")
	k.Remove(testkit.DeviceDir("odd"))
	k.AddMLX5("odd")
	k.Put(port, "hw_counters/out_of_buffer 2", "counters/port_xmit_data 1500", "counters/port_rcv_data 100")
	// The queue counter has started again, one of the adapter's has carried on, and another was reset.
	c.Want("mlx5.out_of_buffer -> 9", "port.io transmit -> 6000", "port.io receive -> 2400")
}

func TestSwitchHasPortZero(t *testing.T) {
	k := testkit.NewKernel()
	k.Put(testkit.DeviceDir("switch0")+"/ports/0", "state 4: ACTIVE", "counters/symbol_error 1")
	testkit.NewCollector(t, k).Want("port.symbol_error number=0 -> 1")
}

func TestEssentialPreset(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("odd")
	k.AddNetlink("odd", 1, "eth0", "out_of_buffer 1 roce_adp_retrans 1 np_ecn_marked_roce_packets 1 local_ack_timeout_err 1")
	k.Put(port, "counters/port_rcv_errors 65535", "counters/port_xmit_discards 0", "counters/port_xmit_wait 0")
	k.Sockets.Ethtool.Set("eth0", testkit.Value(testkit.Counters("rx_prio3_pause 1")))
	points := testkit.NewCollector(t, k, func(c *collect.Config) { c.Essential = true }).Points()
	if len(points) != 14 || strings.Contains(points.String(), "mlx5") {
		t.Errorf("%d series for one port:\n%s", len(points), points)
	}
}

func TestSaturationOfCountersThatAreNotSelected(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("odd", "", "counters/link_downed 255")
	testkit.NewCollector(t, k, func(c *collect.Config) { c.Metrics.Include = []string{"*.saturated", "rdma.port.io"} }).Want("port.* link_downed -> 1")
}

func TestAllOnesIsNoCount(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	c := testkit.NewCollector(t, k)
	for _, step := range [][2]string{{"1000", "1000"}, {"18446744073709551615", "1000"}, {"1100", "1100"}} {
		k.Write(testkit.PortDir("mlx5_0")+"/counters/port_rcv_packets", step[0])
		c.Want("port.packets receive -> " + step[1])
	}
	c.Log.Want(t, "all ones")
}
