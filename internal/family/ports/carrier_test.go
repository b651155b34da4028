package ports_test

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestBondHasItsOwnSpeed(t *testing.T) {
	c := testkit.NewCollector(t, testkit.Case(t, "bond-speed.jsonl"))
	c.Want("port.speed -> 50000000000", "port.io transmit -> 45000000000", "port.phy.crc_errors eth0 -> 1", "port.phy.crc_errors eth1 -> 2",
		"port.member.speed eth1 -> 25000000000")
	c.Log.Want(t)
}

func TestPortThatNamesAMemberIsReadAsTheBond(t *testing.T) {
	const bond = "port.speed -> 25000000000\nport.info bond0 -> 1\nsum port.phy.crc_errors -> 30"
	const alone = "port.speed number=1 -> 12500000000\nport.info eth0 -> 1\nsum port.phy.crc_errors -> 10"
	cases := map[string]struct {
		dir, files, want string
	}{
		"bonded in hardware":              {want: bond},
		"both on the device's function":   {"sys/class/net/eth1", "device/infiniband/mlx5_0/x 1", bond},
		"the other has a device":          {"sys/class/net/eth1", "device/infiniband/mlx5_1/x 1", alone},
		"the other has another driver":    {"sys/class/net/eth1", "device/driver -> igb", alone},
		"the device has a port for each":  {testkit.DeviceDir("mlx5_0"), "ports/2/counters/port_rcv_data 1", alone},
		"the master is a bridge or a VRF": {"sys/class/net/eth0", "master -> ../br0", alone},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			addRoCE(k, 0, "eth0", "rx_crc_errors_phy 10")
			k.Sockets.Ethtool.Set("eth1", testkit.Value(testkit.Counters("rx_crc_errors_phy 20")))
			k.Put("sys/class/net", "bond0/bonding/slaves eth1 eth0", "bond0/speed 200000", "br0/lower_eth0/x 1", "br0/lower_eth1/x 1",
				"eth0/master -> ../bond0", "eth0/speed 100000", "eth0/device/driver -> mlx5_core", "eth1/device/driver -> mlx5_core")
			k.Put(tc.dir, tc.files)
			testkit.NewCollector(t, k).Want(tc.want)
		})
	}
}

func TestEthernetPortHasTheSpeedAndStateOfItsNetdev(t *testing.T) {
	cases := map[string]struct {
		driver, files, want string
		messages            []string
	}{
		"a speed that InfiniBand lacks": {files: "speed 1000", want: "port.speed -> 125000000"},
		"200 Gb/s a lane":               {files: "speed 800000", want: "port.speed -> 100000000000"},
		"no speed":                      {files: "speed -1", want: "port.speed -> none"},
		"no speed, without its sign":    {files: "speed 4294967295", want: "port.speed -> none"},
		"a copy without the netdev":     {want: "port.speed -> 12500000000"},
		"a garbled speed":               {files: "speed fast", want: "port.speed -> none", messages: []string{`found "fast"`}},
		"active without a link":         {files: "operstate down", want: "port.up -> 0\nport.state -> 1"},
		"a netdev that does not say":    {files: "operstate unknown", want: "port.up -> 1"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			k.AddDevice("odd", "erdma")
			k.AddNetlink("odd", 1, "eth0", "rx_bytes_cnt 1")
			k.Put("sys/class/net/eth0", tc.files)
			c := testkit.NewCollector(t, k)
			c.Want(tc.want)
			c.Log.Want(t, tc.messages...)
		})
	}
}
