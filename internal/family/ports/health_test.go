package ports_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const functionDir = "sys/class/infiniband/mlx5_0/device"

func TestTemperatures(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	c := testkit.NewCollector(t, k)
	c.Want("device.temperature -> none")

	k.Put(functionDir+"/hwmon/hwmon3", `
		temp1_input 51125
		temp1_label asic
		temp1_crit 105000
		temp1_max 95000
		temp2_input -2500
		temp2_max 70000
		temp3_input 40000
		temp3_label asic
		temp3_crit 0
		temp4_input 0
		temp4_label pulled
		in1_input 3300`)
	c.Want(`
		device.temperature name=asic -> 51.125
		device.temperature.limit name=asic -> 105
		device.temperature temp2 -> -2.5
		device.temperature.limit temp2 -> 70
		device.temperature pulled -> none
		device.temperature -> 3 points
		device.temperature.limit -> 2 points`)
	c.Log.Want(t)

	// This is how mlx5 shows a temperature below zero.
	k.Put(functionDir+"/hwmon/hwmon3", "temp1_input 8190000")
	c.Want("device.temperature name=asic -> none", "device.temperature temp2 -> -2.5", "check.failing -> none", "reader.up mlx5_0 port -> 1")
	c.Log.Want(t, "temp1_input: expected thousandths of a degree")
}

func TestPCIeErrors(t *testing.T) {
	k := testkit.NewKernel()
	const function = "sys/devices/pci0000:00/root/up/down/0000:03:00.0"
	k.Put("sys/class/infiniband", "mlx5_0 -> ../../../"+function+"/infiniband/mlx5_0")
	k.Put(function, "infiniband/mlx5_0/device -> ../..", "infiniband/mlx5_0/ports/1/counters/port_rcv_data 1", "aer_dev_fatal Undefined 0")
	k.Write(function+"/aer_dev_correctable", "RxErr 2\nBadTLP 2\nTOTAL_ERR_COR 3\n")
	k.Write(function+"/aer_dev_nonfatal", "Undefined 0\r\nTOTAL_ERR_NONFATAL 0\r\n")
	k.Put("sys/devices/pci0000:00/root", "current_link_width 16", "up/current_link_width 16", "up/down/current_link_width 16",
		"aer_rootport_total_err_cor 8", "aer_rootport_total_err_nonfatal 0", "aer_rootport_total_err_fatal 1")
	c := testkit.NewCollector(t, host.OpenDirectory(k.Tree(t, nil)))
	c.Want(`
		device.pcie.errors correctable -> 3
		device.pcie.errors nonfatal -> 0
		device.pcie.errors fatal -> none
		device.pcie.path.errors correctable -> 8
		device.pcie.path.errors fatal -> 1`)
	c.Log.Want(t, "aer_dev_fatal: expected a total of errors")
}

func withReporters(reporters ...devlink.Reporter) *testkit.Kernel {
	k := testkit.NewKernel()
	for i, address := range []string{"0000:3b:00.0", "0000:5e:00.0"} {
		name := fmt.Sprint("mlx5_", i)
		k.AddMLX5(name)
		k.Put(testkit.DeviceDir(name), "device/uevent PCI_SLOT_NAME="+address)
		testkit.Answers[[]devlink.Reporter](k, "devlink_health").Set(address, testkit.Value(reporters))
	}
	return k
}

func TestReportersOfSeveralPortsShareASeries(t *testing.T) {
	k := withReporters(
		devlink.Reporter{Name: "fw", Port: -1, Healthy: true, Errors: 3, Recoveries: 2},
		devlink.Reporter{Name: "rx", Port: 0, Healthy: true},
		devlink.Reporter{Name: "rx", Port: 1, Healthy: true},
		devlink.Reporter{Name: "tx", Port: 0, Healthy: true, Errors: 1},
		devlink.Reporter{Name: "tx", Port: 1, Errors: 4})
	testkit.NewCollector(t, k).Want(`
		device.reporter.up mlx5_0 fw -> 1
		device.reporter.errors mlx5_0 fw -> 3
		device.reporter.recoveries mlx5_0 fw -> 2
		device.reporter.up mlx5_0 rx -> 1
		device.reporter.up mlx5_0 tx -> 0
		device.reporter.errors mlx5_0 tx -> 5`)
}

// On Linux 6.1, one device's recovery holds up the question about any other.
func TestADevlinkThatBlocksCostsOnlyItsOwnMetrics(t *testing.T) {
	k := withReporters(devlink.Reporter{Name: "fw", Port: -1, Healthy: true})
	k.Hang(t, "devlink_health/0000:3b:00.0")
	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.ReadTimeout = 500 * time.Millisecond })
	for range 3 {
		c.Want(`
			port.io mlx5_0 transmit -> 4000
			reader.up mlx5_0 -> 1
			device.reporter.up mlx5_0 -> none
			device.reporter.up mlx5_1 -> 1
			check.failing -> none`)
	}
	if reads := k.Reads("devlink_health/0000:3b"); reads != 1 {
		t.Errorf("%d reads are stuck", reads)
	}
	c.Log.Want(t, "health reporters): no answer in time")
}

func TestAddresses(t *testing.T) {
	const free = "0000:0000:0000:0000:0000:0000:0000:0000"
	k := testkit.NewKernel()
	k.AddDevice("ib", "mlx5_core", "gids/0 fec0:0000:0000:0001:0c42:a103:0065:aa10", "lid 0x1f", "sm_lid 0x1")
	k.Put(testkit.DeviceDir("ib"), "node_desc node7\x1b[2J")
	k.AddDevice("roce", "mlx5_core", "link_layer Ethernet", "lid 0x0",
		"gids/0 fe80:0000:0000:0000:0e42:a1ff:fe65:aa11", "gids/1 fe80:0000:0000:0000:0e42:a1ff:fe65:aa11", "gids/2 "+free, "gids/3 "+free,
		"gids/4 0000:0000:0000:0000:0000:ffff:c000:0201", "gids/5 0000:0000:0000:0000:0000:ffff:c000:0201",
		"gids/6 2001:0db8:0000:0000:0000:0000:0000:0001", "gids/7 "+free)
	k.Fail(testkit.PortDir("roce")+"/gids/3", syscall.EINVAL)
	k.AddDevice("bare", "mlx5_core", "link_layer Ethernet", "gids/0 "+free)
	k.AddDevice("iwarp", "cxgb4", "link_layer Ethernet", "gids/0 0007:4338:1a20:0000:0000:0000:0000:0000")
	k.Put(testkit.DeviceDir("iwarp"), "node_type 4: RNIC")
	k.AddDevice("garbled", "mlx5_core", "link_layer Ethernet", "gids/0 what")

	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.address.*"} })
	c.Want("port.address.info ib guid=0c42:a103:0065:aa10 port.lid=31 sm_lid=1 description=node7\x1b[2J -> 1", `
		port.address.count ib -> none
		port.address.info roce guid=0e42:a1ff:fe65:aa11 192.0.2.1 -> 1
		port.address.info roce 2001:db8::1 -> 1
		port.address.count roce -> 2
		port.address.count bare -> 0
		port.address.count iwarp -> none
		port.address.count garbled -> none
		port.address.info -> 3 points`)
	c.Log.Want(t, "expected a GID")
}

func TestPhysicalLayerThroughIPoIB(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.Put(functionDir+"/net", "a_partition/x", "ib0/x")
	k.Put("sys/class/net", "a_partition/dev_port 0", "a_partition/parent ib0", "ib0/dev_port 0")
	k.Sockets.Ethtool.Set("ib0", testkit.Value(testkit.Counters(
		"rx_corrected_bits_phy 9 rx_err_lane_2_phy 4 link_down_events_phy 1 rx_crc_errors_phy 0 rx_prio3_pause 0 rx_vport_rdma_unicast_bytes 77")))
	testkit.NewCollector(t, k).Want(`
		port.phy.corrected_bits mlx5_0 ib0 -> 9
		port.phy.lane_errors lane=2 -> 4
		port.phy.link_down_events -> 1
		port.phy.crc_errors -> none
		port.pause.frames -> none
		port.io receive -> 2000`)
}

func TestWhatIsExcludedIsNotReadForTheChecks(t *testing.T) {
	for name, c := range map[string]struct {
		option func(*collect.Config)
		isRead bool
	}{
		"the essential preset": {func(c *collect.Config) { c.Essential = true }, true},
		"only the metric":      {func(c *collect.Config) { c.Metrics.Include = []string{"rdma.check.*"} }, true},
		"only the family":      {func(c *collect.Config) { c.Families.Include = []string{"check"} }, true},
		"another family too":   {func(c *collect.Config) { c.Families.Include = []string{"check", "rds"} }, false},
		"without the family":   {func(c *collect.Config) { c.Families.Exclude = []string{"port"} }, false},
		"without the metrics":  {func(c *collect.Config) { c.Metrics.Exclude = []string{"rdma.device.temperature*"} }, false},
		"without the checks":   {func(c *collect.Config) { c.Metrics.Include = []string{"rdma.port.io"} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddMLX5("mlx5_0")
			k.Put(functionDir+"/hwmon/hwmon0", "temp1_input 106000", "temp1_crit 105000")
			want := "check.failing -> none"
			if c.isRead {
				want = "check.failing temperature failed mlx5_0 -> 1"
			}
			testkit.NewCollector(t, k, c.option).Want(want, "device.temperature -> none")
			if isRead := k.Reads("hwmon") > 0; isRead != c.isRead {
				t.Errorf("the sensor was read: %t", isRead)
			}
		})
	}
}
