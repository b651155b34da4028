//go:build pipeline

package alerts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers/rdma"
)

// host is a made-up machine whose counters grow with each minute, and the agent that runs on it.
type host struct {
	*testkit.Kernel
	t *testing.T
	// number tells the hosts of one incident apart. The first is 1.
	number int
	// config is what the agent starts with.
	config collect.Config
	agent  *agent
	// labels are the ones that Prometheus or a Collector adds to each series.
	labels labels
	// secondCollector has the labels that differ for a second collector on the host, if there is one.
	secondCollector labels
	// isTarget is false once Prometheus has stopped scraping the host.
	isTarget bool

	ports     []*port
	protocols protocols
}

// counters are values that grow. A name is the kernel's own, after a word that says where the kernel has it.
type counters struct {
	values, perMinute map[string]uint64
}

func newCounters(names ...string) counters {
	c := counters{values: map[string]uint64{}, perMinute: map[string]uint64{}}
	for _, name := range names {
		c.values[name] = 0
	}
	return c
}

func (c counters) advance() {
	for name, rise := range c.perMinute {
		c.values[name] += rise
	}
}

func (c counters) reset() {
	for name := range c.values {
		c.values[name] = 0
	}
}

// below returns "name value" for each counter whose name has the prefix, without that prefix.
func (c counters) below(prefix string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		if rest, found := strings.CutPrefix(name, prefix); found {
			lines = append(lines, fmt.Sprint(rest, " ", c.values[name]))
		}
	}
	return lines
}

// port is a function of an mlx5 card, which is a device with one port.
type port struct {
	counters
	host                            *host
	device, netdev, uverbs, address string
	// index and status are what netlink says of it.
	index             uint32
	status            nldev.Status
	isGone, isHealthy bool
}

// These name counters of a port.
const (
	wordsSent           = "file/counters/port_xmit_data"
	symbolErrors        = "file/counters/symbol_error"
	linkDowned          = "file/counters/link_downed"
	retrainings         = "file/counters/link_error_recovery"
	receiveErrors       = "file/counters/port_rcv_errors"
	integrityErrors     = "file/counters/local_link_integrity_errors"
	bufferOverruns      = "file/counters/excessive_buffer_overrun_errors"
	transmitDiscards    = "file/counters/port_xmit_discards"
	transmitWaits       = "file/counters/port_xmit_wait"
	badICRC             = "netlink/rx_icrc_encapsulated"
	ackTimeouts         = "netlink/local_ack_timeout_err"
	outOfSequence       = "netlink/out_of_sequence"
	retriesExceeded     = "netlink/req_transport_retries_exceeded"
	correctedBits       = "ethtool/rx_corrected_bits_phy"
	symbolsAfterFEC     = "ethtool/rx_pcs_symbol_err_phy"
	linkDownEvents      = "ethtool/link_down_events_phy"
	badCRC              = "ethtool/rx_crc_errors_phy"
	microsecondsPaused  = "ethtool/rx_prio3_pause_duration"
	microsecondsPausing = "ethtool/tx_prio3_pause_duration"
	pauseStorms         = "ethtool/tx_pause_storm_error_events"
	priorityDiscards    = "ethtool/rx_prio3_discards"
	portDiscards        = "ethtool/rx_discards_phy"
	uncorrectableBlocks = "fec/uncorrectable"
	carrierLosses       = "netdev/carrier_down_count"
	firmwareErrors      = "devlink/errors"
)

// bitsAMinute is what a link of 400 Gb/s carries.
const bitsAMinute = 400e9 * 60

// hardware describes the cards of a host. Each has two ports of 400 Gb/s, and only the first has a cable.
type hardware struct {
	cards    int
	ethernet bool
}

func newHost(t *testing.T, number int, model hardware) *host {
	h := &host{Kernel: testkit.NewKernel(), t: t, number: number, config: collect.DefaultConfig(), isTarget: true, protocols: protocols{counters: newCounters()}}
	h.config.Kernel = h.AsLive()
	// With this node, /dev is taken for the host's own and not a container's.
	h.Put("dev", "kmsg")
	for card := range model.cards {
		h.addPort(fmt.Sprintf("0000:%02x:00.0", card+1), model.ethernet).bringUp(400)
		h.addPort(fmt.Sprintf("0000:%02x:00.1", card+1), model.ethernet).takeDown()
	}
	return h
}

// port returns the one whose device began as mlx5_<number>. The even ones have cables.
func (h *host) port(number int) *port { return h.ports[number] }

// addPort adds one that has old errors, as any real port has.
func (h *host) addPort(address string, ethernet bool) *port {
	number := len(h.ports)
	p := &port{
		counters: newCounters(wordsSent, retrainings, integrityErrors, bufferOverruns, transmitWaits, ackTimeouts, outOfSequence,
			correctedBits, symbolsAfterFEC, firmwareErrors),
		host:      h,
		device:    fmt.Sprint("mlx5_", number),
		netdev:    fmt.Sprint("net", number),
		uverbs:    fmt.Sprint("uverbs", number),
		address:   address,
		index:     uint32(number),
		isHealthy: true,
	}
	h.ports = append(h.ports, p)
	maps.Copy(p.values, map[string]uint64{
		wordsSent: 1e15, symbolErrors: 5000, linkDowned: 3, linkDownEvents: 3, receiveErrors: 70, transmitDiscards: 900, badICRC: 12, retriesExceeded: 40,
	})

	h.AddMLX5(p.device)
	p.putDevice("board_id MT_0000000838", "hca_type MT4129", "fw_ver 28.43.1014", "node_type 1: CA", "device/uevent PCI_SLOT_NAME="+address,
		"device/hwmon/hwmon0/temp1_label asic", "device/hwmon/hwmon0/temp1_input 62000", "device/hwmon/hwmon0/temp1_crit 105000",
		"device/net/"+p.netdev+"/mtu 4200")
	for _, link := range []string{"current", "max", "../max"} {
		p.setPCIe(link, 32, 16)
	}
	h.Put("sys/class/infiniband_verbs", p.uverbs+"/ibdev "+p.device)
	h.Put("dev/infiniband", p.uverbs)
	p.putNetdev("dev_port 0")
	if ethernet {
		p.put("link_layer Ethernet", "gids/0 fe80:0000:0000:0000:0e42:a1ff:fe65:aa11",
			fmt.Sprintf("gids/1 0000:0000:0000:0000:0000:ffff:c000:02%02x", number))
		p.putNetdev("mtu 4200")
		p.status.Netdev = p.netdev
		maps.Copy(p.values, map[string]uint64{
			badCRC: 31, microsecondsPaused: 1e6, microsecondsPausing: 1e6, pauseStorms: 1, priorityDiscards: 500, portDiscards: 500,
			uncorrectableBlocks: 17, carrierLosses: 2,
		})
	}
	return p
}

func (p *port) put(files ...string)       { p.host.Put(testkit.PortDir(p.device), files...) }
func (p *port) putDevice(files ...string) { p.host.Put(testkit.DeviceDir(p.device), files...) }
func (p *port) putNetdev(files ...string) { p.host.Put("sys/class/net/"+p.netdev, files...) }

// bringUp gives the port a link, a job that half fills it, and the raw bit error rate of healthy PAM4, which is 1e-6.
func (p *port) bringUp(gigabits int) {
	p.status.State = rdma.StateActive
	p.status.PhysicalState = rdma.PhysicalStateLinkUp
	p.put(fmt.Sprintf("rate %d Gb/sec (4X NDR)", gigabits))
	p.putNetdev(fmt.Sprint("speed ", gigabits*1000))
	const bitsInWord = 32
	p.perMinute[wordsSent] = bitsAMinute / bitsInWord / 2
	p.perMinute[correctedBits] = bitsAMinute * 1e-6
}

func (p *port) takeDown() {
	p.status.State = rdma.StateDown
	p.status.PhysicalState = rdma.PhysicalStatePolling
	p.put("rate 10 Gb/sec (4X SDR)")
	p.putNetdev("speed -1")
	clear(p.perMinute)
}

// countLostLink counts all that a link counts when it fails and trains anew.
func (p *port) countLostLink() {
	rises := map[string]uint64{linkDowned: 1, linkDownEvents: 1, carrierLosses: 1, retrainings: 1, symbolErrors: 700, symbolsAfterFEC: 9000,
		receiveErrors: 40, transmitDiscards: 300, retriesExceeded: 8}
	for name, rise := range rises {
		if _, has := p.values[name]; has {
			p.values[name] += rise
		}
	}
}

// loseLink is what happens when the cable is pulled.
func (p *port) loseLink() {
	p.countLostLink()
	p.takeDown()
}

func (p *port) vanish() {
	p.isGone = true
	p.host.Remove(testkit.DeviceDir(p.device))
}

func (p *port) rename(device string) {
	p.host.Move(testkit.DeviceDir(p.device), device)
	p.device = device
	p.host.Put("sys/class/infiniband_verbs", p.uverbs+"/ibdev "+device)
}

// hang makes every read that needs the firmware wait.
func (p *port) hang() {
	p.host.Hang(p.host.t, testkit.PortDir(p.device)+"/counters/*")
}

// setPCIe sets the "current" or the "max" of the card's link, or the slot's "../max".
func (p *port) setPCIe(link string, gigatransfers, lanes int) {
	prefix := testkit.DeviceDir(p.device) + "/device/" + link
	p.host.Write(prefix+"_link_speed", fmt.Sprintf("%d.0 GT/s PCIe\n", gigatransfers))
	p.host.Write(prefix+"_link_width", fmt.Sprintln(lanes))
}

// publish puts the counters where the kernel has them.
func (p *port) publish() {
	k := p.host.Kernel
	p.put(p.below("file/")...)
	p.putNetdev(p.below("netdev/")...)
	p.putNetdev(fmt.Sprint("carrier_changes ", 2*p.values[carrierLosses]))
	key := nldev.Port{Device: p.index, Number: 1}.Key()
	k.Sockets.Status.Set(key, testkit.Value(p.status))
	k.Sockets.Counters.Set(key, testkit.Value(testkit.Counters(strings.Join(p.below("netlink/"), " "))))
	k.Sockets.Ethtool.Set(p.netdev, testkit.Value(testkit.Counters(strings.Join(p.below("ethtool/"), " "))))
	if blocks, has := p.values[uncorrectableBlocks]; has {
		testkit.Answers[netdev.FEC](k, "fec").Set(p.netdev, testkit.Value(netdev.FEC{Corrected: new(p.values[correctedBits]), Uncorrectable: &blocks}))
	}
	reporter := devlink.Reporter{Name: "fw_fatal", Port: -1, Healthy: p.isHealthy, Errors: p.values[firmwareErrors]}
	testkit.Answers[[]devlink.Reporter](k, "devlink_health").Set(p.address, testkit.Value([]devlink.Reporter{reporter}))
}

// advance lets a minute's events happen.
func (h *host) advance() {
	for _, p := range h.ports {
		p.advance()
	}
	h.protocols.advance()
}

func (h *host) publish() {
	var devices []nldev.Device
	for _, p := range h.ports {
		if !p.isGone {
			p.publish()
			devices = append(devices, nldev.Device{Name: p.device, Index: p.index})
		}
	}
	h.Sockets.Devices.Set(recording.All, testkit.Value(devices))
	h.protocols.publish(h.Kernel)
}

// powerOff stops the agent, and sets all counters to 0.
func (h *host) powerOff() {
	h.stopAgent()
	for _, p := range h.ports {
		p.reset()
	}
	h.protocols.reset()
}
