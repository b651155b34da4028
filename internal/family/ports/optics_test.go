package ports_test

import (
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/transceiver"
	"github.com/otelrdma/otelrdma/internal/transceiver/transceivertest"
)

func withOptics(c *collect.Config) { c.Optics = true }

// hostWithModule has mlx5_0 and eth0, which has a link and a healthy QSFP.
func hostWithModule() *testkit.Kernel {
	k := testkit.NewKernel()
	addRoCE(k, 0, "eth0", "rx_crc_errors_phy 1")
	k.Put("sys/class/net/eth0", "flags 0x1003", "operstate up", "carrier_changes 1")
	k.PlugModule("eth0", transceivertest.Healthy(transceivertest.SFF8636).Memory())
	return k
}

func TestModuleIsReadOnlyWithOptics(t *testing.T) {
	k := hostWithModule()
	testkit.NewCollector(t, k).Want("port.module.* -> none")
	if reads := k.Reads("module/eth0"); reads != 0 {
		t.Errorf("the module was read %d times", reads)
	}
	c := testkit.NewCollector(t, k, withOptics)
	c.Want(`
		port.module.info mlx5_0 eth0 model=EX-100 serial_number=SN0123456789ABCD -> 1
		port.module.temperature -> 41.5
		port.module.temperature lane=0 -> none
		port.module.temperature.limit high.critical -> 80
		port.module.temperature.limit low.degraded -> -5
		port.module.voltage -> 3.28
		port.module.power receive lane=0 -> 0.0008
		port.module.power transmit lane=3 -> 0.00103
		port.module.power lane=4 -> none
		port.module.power.limit receive high.degraded -> 0.002
		port.module.power.limit transmit low.critical -> 0.00015
		port.module.bias lane=1 -> 0.0071`)
	c.Log.Want(t)
}

func TestPassiveCableReplacesAllOfAModule(t *testing.T) {
	k := hostWithModule()
	c := testkit.NewCollector(t, k, withOptics)
	c.Want("port.module.temperature -> 41.5")
	cable := transceivertest.Module{Standard: transceivertest.SFF8636, Model: "copper"}.Memory()
	cable.Set(0, 147, 0xa0)
	k.PlugModule("eth0", cable)
	c.Want("port.module.* -> 1", "port.module.info copper -> 1")
	c.Log.Want(t)
}

func TestModuleThatCannotBeRead(t *testing.T) {
	cases := map[string]struct {
		netdevFiles, reason string
		err                 error
		reads               int // in three collections
		messages            []string
	}{
		"no cable":                  {"operstate down", "no_cable", syscall.EIO, 0, nil},
		"no cable since a moment":   {"", "no_cable", syscall.EIO, 0, nil},
		"set down":                  {"flags 0x1002", "", syscall.EIO, 0, nil},
		"no link and no reason":     {"operstate down", "", syscall.EIO, 1, nil},
		"no link for a bad module":  {"operstate down", "eeprom_issue", syscall.EIO, 3, []string{"module of eth0"}},
		"a link":                    {"", "", syscall.EIO, 3, []string{"module of eth0"}},
		"no link and no capability": {"operstate down", "", syscall.EPERM, 3, []string{"CAP_NET_ADMIN"}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			k := hostWithModule()
			k.Put("sys/class/net/eth0", tc.netdevFiles)
			testkit.Answers[string](k, "link_down_reason").Set("eth0", testkit.Value(tc.reason))
			k.Fail("module/eth0", tc.err)
			c := testkit.NewCollector(t, k, withOptics)
			for range 3 {
				c.Want("port.module.* -> none", "port.phy.crc_errors -> 1")
			}
			c.Log.Want(t, tc.messages...)
			if reads := k.Reads("module/eth0"); reads != tc.reads {
				t.Errorf("the module was asked %d times, want %d", reads, tc.reads)
			}

			k.Fail("module/eth0", nil)
			testkit.Answers[string](k, "link_down_reason").Set("eth0", testkit.Value(""))
			k.Put("sys/class/net/eth0", "flags 0x1003", "operstate up", "carrier_changes 2")
			c.Want("port.module.temperature -> 41.5")
		})
	}
}

func TestMissingCapabilityIsReportedOnceForAllPorts(t *testing.T) {
	k := hostWithModule()
	addRoCE(k, 1, "eth1", "rx_crc_errors_phy 1")
	k.Fail("module/eth0", syscall.EPERM)
	k.Fail("module/eth1", syscall.EPERM)
	c := testkit.NewCollector(t, k, withOptics)
	c.Points()
	c.Points()
	c.Log.Want(t, "optics need CAP_NET_ADMIN")
}

func TestModuleThatFailsInPartKeepsTheRest(t *testing.T) {
	k := hostWithModule()
	module := transceiver.Module{Model: "half", Failure: "limits: input/output error"}
	testkit.Answers[transceiver.Module](k, "module").Set("eth0", testkit.Value(module))
	c := testkit.NewCollector(t, k, withOptics)
	c.Want("port.module.info half -> 1")
	c.Log.Want(t, "module of eth0: limits: input/output error")
}

func TestIntelsDriverIsAskedNeitherForItsModuleNorForFEC(t *testing.T) {
	k := hostWithModule()
	testkit.NewCollector(t, k, withOptics).Points()
	if k.Reads("module/eth0") == 0 || k.Reads("fec/eth0") == 0 {
		t.Fatal("mlx5 is not asked either, so this test shows nothing")
	}
	k.ForgetReads()
	k.Put(testkit.DeviceDir("mlx5_0"), "device/driver -> ../ice")
	testkit.NewCollector(t, k, withOptics).Want("device.info ice -> 1", "port.module.* -> none")
	if reads := k.Reads("module/eth0") + k.Reads("fec/eth0"); reads != 0 {
		t.Errorf("it was asked %d times", reads)
	}
}
