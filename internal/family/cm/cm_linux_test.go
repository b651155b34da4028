package cm_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

var port = testkit.PortDir("mlx5_0")

func onlyCM(c *collect.Config) { c.Families.Include = []string{"cm"} }

func hostWith(devices ...string) *testkit.Kernel {
	k := testkit.NewKernel()
	for _, name := range devices {
		k.AddDevice(name, "mlx5_core")
		k.AddCM(name)
	}
	return k
}

func TestEachDirectoryFeedsItsMetric(t *testing.T) {
	k := hostWith("mlx5_0")
	k.Put(port, "cm_tx_msgs/req 1", "cm_rx_msgs/req 2", "cm_tx_retries/rep 3", "cm_rx_duplicates/dreq 4", "cm_rx_msgs/sidr_rep 5")
	c := testkit.NewCollector(t, k, onlyCM)
	c.Want(`
		port.cm.messages mlx5_0 number=1 transmit req -> 1
		port.cm.messages receive req -> 2
		port.cm.retries transmit rep -> 3
		port.cm.duplicates receive dreq -> 4
		port.cm.messages receive sidr_rep -> 5
		port.cm.* -> 8 points`)
	c.Log.Want(t)
}

func TestOnlyFiveSeriesExistAtZeroAndNoRiseIsLost(t *testing.T) {
	k := hostWith("mlx5_0")
	k.Put(port, "cm_tx_msgs/req 70")
	c := testkit.NewCollector(t, k, onlyCM, testkit.FromZero)
	c.Want("port.cm.* -> 5 points", "sum port.cm.* -> 0", "port.cm.messages rej -> 2 points", "port.cm.retries req -> 0")
	k.Put(port, "cm_tx_msgs/req 73", "cm_rx_msgs/rep 3")
	c.Want("port.cm.messages transmit req -> 3", "port.cm.messages rep -> 3")
}

func TestTheModuleComesAndGoes(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("mlx5_0", "mlx5_core")
	c := testkit.NewCollector(t, k.AsLive(), onlyCM, testkit.FromZero)
	c.Want("port.cm.* -> none", "reader.up -> none")

	k.AddCM("mlx5_0")
	k.Put(port, "cm_tx_msgs/req 5", "cm_rx_msgs/rep 5")
	c.Want("port.cm.messages transmit req -> 5", "reader.up cm -> 1")

	// It is loaded anew between two collections, and one counter passes its old value.
	k.AddCM("mlx5_0")
	k.Put(port, "cm_tx_msgs/req 7")
	c.Want("port.cm.messages transmit req -> 12", "port.cm.messages rep -> 5")

	k.RemoveCM("mlx5_0")
	c.Want("port.cm.* -> none", "reader.up -> none")
	c.Log.Want(t)
}

func TestNamesThatAreSwappedInventNothing(t *testing.T) {
	k := hostWith("mlx5_0", "mlx5_1")
	k.Put(port, "cm_tx_msgs/req 10")
	k.Put(testkit.PortDir("mlx5_1"), "cm_tx_msgs/req 500")
	c := testkit.NewCollector(t, k, onlyCM)
	c.Points()
	k.Move(testkit.DeviceDir("mlx5_0"), "spare")
	k.Move(testkit.DeviceDir("mlx5_1"), "mlx5_0")
	c.Want("port.cm.messages mlx5_0 transmit req -> 10", "port.cm.* mlx5_1 -> none")

	// A new device under that name has begun at zero.
	k.Remove(testkit.DeviceDir("mlx5_0"))
	k.AddCM("mlx5_0")
	k.Put(port, "cm_tx_msgs/req 2")
	c.Want("port.cm.messages mlx5_0 transmit req -> 12")
}

func TestWhatIsLeftOutIsNotRead(t *testing.T) {
	k := hostWith("mlx5_0", "mlx5_1")
	c := testkit.NewCollector(t, k, onlyCM, func(c *collect.Config) {
		c.Devices.Exclude = []string{"mlx5_1"}
		c.Metrics.Exclude = []string{"rdma.port.cm.duplicates"}
	})
	c.Want("port.cm.* mlx5_0 -> 5 points", "port.cm.* mlx5_1 -> none")
	if reads := k.Reads("mlx5_1") + k.Reads("duplicates"); reads > 0 {
		t.Errorf("%d reads", reads)
	}

	k.ForgetReads()
	testkit.NewCollector(t, k, func(c *collect.Config) { c.Essential = true }).Want("port.cm.* -> none", "reader.up cm -> none")
	if reads := k.Reads("/cm_"); reads > 0 {
		t.Errorf("%d reads for the essential preset", reads)
	}
}

func TestABadFileCostsOnlyItsOwnValue(t *testing.T) {
	k := hostWith("mlx5_0")
	k.Put(port, "cm_tx_msgs/req 4", "cm_rx_msgs/rej x")
	c := testkit.NewCollector(t, k.AsLive(), onlyCM)
	c.Want("port.cm.messages receive rej -> none", "port.cm.messages transmit req -> 4")
	c.Log.Want(t, `cm_rx_msgs/rej: expected a number, found "x`)

	k.Fail(port+"/cm_tx_msgs/req", syscall.EIO)
	k.Put(port, "cm_rx_msgs/rej 1")
	c.Want("port.cm.messages receive rej -> 1", "port.cm.messages transmit req -> 4", "reader.errors cm unreadable -> 1")
}

func TestDoctorNamesAPortWhoseRequestsGoUnanswered(t *testing.T) {
	k := hostWith("mlx5_0", "mlx5_1")
	k.Put(port, "cm_tx_msgs/req 16", "cm_tx_retries/req 15")
	k.Put(testkit.PortDir("mlx5_1"), "cm_tx_msgs/req 900", "cm_tx_retries/req 15")
	var notes []string
	for _, f := range doctor.Examine(t.Context(), testkit.NewCollector(t, k, onlyCM).Engine) {
		if f.Verdict == doctor.Note {
			notes = append(notes, f.Device+": "+f.Message)
		}
	}
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "mlx5_0: 15 of the 16 requests") {
		t.Errorf("notes: %q", notes)
	}
}

func FuzzCounters(f *testing.F) {
	testkit.Fuzz(f, []string{"15\n", "0", "-1", "18446744073709551615"}, func(k *testkit.Kernel, content string) {
		for _, name := range []string{"cm_tx_msgs/req", "cm_rx_msgs/req", "cm_tx_retries/req", "cm_rx_duplicates/rep"} {
			k.Write(port+"/"+name, content)
		}
	})
}
