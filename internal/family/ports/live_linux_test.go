package ports_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// These tests are about what a running kernel is asked only now and then, which must not make a check fail in between.

func setPFC(k *testkit.Kernel, mask uint8, indexes ...int) {
	for _, index := range indexes {
		testkit.Answers[netdev.QoS](k, "dcb").Set(fmt.Sprint("eth", index), testkit.Value(netdev.QoS{PFC: &mask}))
	}
}

func TestSettingsThatChangeAreReadOnAllPortsTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		for i := range uint32(3) {
			addRoCE(k, i, fmt.Sprint("eth", i), "rx_crc_errors_phy 1")
		}
		setPFC(k, 0, 0, 1, 2)
		c := testkit.NewCollector(t, k.AsLive())
		c.Want("sum port.qos.info none -> 3")

		// All are changed alike, and then one is read because its link has flapped.
		setPFC(k, 1<<3, 0, 1, 2)
		k.Put("sys/class/net/eth1", "carrier_changes 9")
		c.Want("check.failing roce_pfc -> none", "port.qos.info eth1 -> none")
		c.Want("check.failing roce_pfc -> none", "sum port.qos.info 3 -> 3")
		k.ForgetReads()
		c.Points()
		wantReads(t, k, "dcb", 0)

		setPFC(k, 0, 2)
		time.Sleep(5 * time.Minute)
		c.Points()
		c.Want("check.failing roce_pfc mlx5_2 -> 1", "sum check.failing roce_pfc -> 1")
	})
}

func TestAMissingUverbsNodeIsBelievedAtTheSecondRead(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.Put("dev", "kmsg", "infiniband/rdma_cm")
	k.Put("sys/class/infiniband_verbs", "uverbs0/ibdev mlx5_0")
	c := testkit.NewCollector(t, k.AsLive())
	c.Want("device.uverbs.up -> none", "check.failing -> none")
	c.Want("device.uverbs.up -> 0", "check.failing uverbs mlx5_0 -> 1")
	k.Put("dev/infiniband", "uverbs0")
	c.Want("device.uverbs.up -> 1", "check.failing -> none")
}

func TestAContainersOwnNodesSayNothingOfTheHosts(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddMLX5("mlx5_1")
	k.Put("dev/infiniband", "uverbs0")
	k.Put("sys/class/infiniband_verbs", "uverbs0/ibdev mlx5_0", "uverbs1/ibdev mlx5_1")
	c := testkit.NewCollector(t, k.AsLive())
	c.Points()
	c.Want("sum device.uverbs.up -> 2", "check.failing -> none")
}
