//go:build lab

package lab

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/test/guest"
)

const (
	near = guest.NearDevice
	far  = guest.FarDevice
	// nearToFar are the options of an NVMe controller whose connections cross the cable.
	nearToFar = "host_traddr=" + guest.NearAddress + ",traddr=" + guest.FarAddress
	// asNobody runs a program without any privilege.
	asNobody = "lab.test confine 65534 - - /bin/"
)

// crossed expects that so many messages of a type have gone from one device to the other, and none the other way.
func crossed(messageType, from, to string, count int) string {
	return lines(`
		sum port.cm.messages %[1]s -> %[5]d
		port.cm.messages %[1]s %[2]s number=1 transmit -> %[4]d
		port.cm.messages %[1]s %[3]s number=1 receive -> %[4]d`, messageType, from, to, count, 2*count)
}

func TestConnectionManagerCountsConnectionsAndRefusals(t *testing.T) {
	guest.SoftRoCEPair(t)
	target := guest.NewNVMeTarget(t)
	target.Listen(guest.FarAddress, 4420)
	l := startLibrary(t, instrument.WithFamilies("cm"), instrument.WithDevices(near, far))
	l.want("port.cm.* -> 10 points", "sum port.cm.* -> 0")

	const queues, refused = guest.NVMeQueues, 3
	controller := target.Connect(nearToFar)
	l.want(crossed("req", near, far, queues), crossed("rep", far, near, queues), crossed("rtu", near, far, queues))

	for range refused {
		if _, err := target.TryToConnect("nqn=" + guest.NVMeSubsystem + ",trsvcid=4421," + nearToFar); err == nil {
			t.Fatal("a port without a listener has accepted a connection")
		}
	}
	l.until("port.cm.messages transmit", 3*queues+2*refused)
	l.want(crossed("req", near, far, queues+refused), crossed("rej", far, near, refused), "sum port.cm.retries -> 0", "port.cm.duplicates -> none")
	l.log.Want(t)

	// A lasting collector would see the end of a connection only after a minute.
	controller.Delete(t)
	guest.Until(t, "the connections have ended", func() bool {
		points, _ := show(t, asNobody+"otelrdma show --families cm --devices "+near)
		return points.Sum("port.cm.messages transmit dreq") == queues && points.Sum("port.cm.messages receive rej") == refused
	})
}

func TestConnectionManagerCountsRetries(t *testing.T) {
	guest.SoftRoCEPair(t)
	l := startLibrary(t, instrument.WithFamilies("cm"), instrument.WithDevices(near))
	l.want("port.cm.retries req -> 0")
	const check = "otelrdma check --families cm --timeout 30s --state /tmp/cm-state"
	guest.Undo(t, "rm /tmp/cm-state")
	guest.Sh(t, check)

	packetsSent := func() int {
		count, err := strconv.Atoi(guest.ReadFile(t, "/sys/class/infiniband/"+near+"/ports/1/hw_counters/sent_pkts"))
		guest.Must(t, err)
		return count
	}
	client := exec.Command("ib_write_bw", "--rdma_cm", guest.SilentAddress)
	guest.Must(t, client.Start())
	guest.Until(t, "the request has been sent twice", func() bool { return packetsSent() >= 2 })
	l.want("port.cm.messages transmit req -> 0")

	// The kernel counts the request once it is given up, and then tells the peer so with a rejection.
	guest.Must(t, client.Process.Kill())
	_ = client.Wait()
	l.until("port.cm.messages transmit rej", 1)
	l.until("port.cm.messages transmit", int64(packetsSent()))
	retries := packetsSent() - 2
	l.want(lines("port.cm.retries req -> %d", retries))
	wantText(t, guest.Sh(t, check), "cm_retries", lines("for lack of an answer: %d", retries))
	l.log.Want(t)
}
