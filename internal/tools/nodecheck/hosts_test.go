package nodecheck_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/check"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/devlink"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/netdev"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/nodecheck"
	"github.com/otelrdma/otelrdma/semconv"
)

// node is a made-up host, with the settings by which it is checked.
type node struct {
	*testkit.Kernel
	config  collect.Config
	devices int
	cards   int
}

// card is a model of adapter.
type card struct {
	board    string
	ethernet bool
	gigabits int
}

var (
	compute     = card{board: "MT_0000000838", gigabits: 400}
	roceCompute = card{board: "MT_0000000838", gigabits: 400, ethernet: true}
	storage     = card{board: "MT_0000000834", gigabits: 200}
	management  = card{board: "MT_0000000531", gigabits: 25, ethernet: true}
)

func newNode() *node {
	n := &node{Kernel: testkit.NewKernel(), config: collect.DefaultConfig()}
	n.config.Kernel = n.Kernel
	n.config.ReadTimeout = time.Minute
	n.Put("proc/sys/kernel/random", "boot_id 1111")
	return n
}

// gpuNode has mlx5_0, mlx5_2 and so on up to mlx5_14 for its jobs, and the odd ones between them without a cable.
// mlx5_16 and mlx5_17 serve the storage, mlx5_18 the management, and mlx5_19 has no cable. Its counters have old errors.
func gpuNode(model card) *node {
	n := newNode()
	n.addCards(8, model, true, false)
	n.addCards(1, storage, true, true)
	n.addCards(1, management, true, false)
	n.Put(testkit.PortDir("mlx5_18"), "gids/2 "+noGID)
	return n
}

const noGID = "0000:0000:0000:0000:0000:0000:0000:0000"

// addCards adds so many cards, each with a port for every one of cabled.
func (n *node) addCards(count int, model card, cabled ...bool) *node {
	for range count {
		n.cards++
		for function, isCabled := range cabled {
			name := n.addFunction(model, fmt.Sprintf("0000:%02x:00.%d", n.cards, function))
			if !isCabled {
				n.takeDown(name)
			}
		}
	}
	return n
}

func (n *node) addFunction(model card, address string) (name string) {
	number := n.devices
	n.devices++
	name = fmt.Sprint("mlx5_", number)
	n.AddMLX5(name)
	n.Put(testkit.DeviceDir(name), "board_id "+model.board, "hca_type MT4129", "fw_ver 28.43.1014", "device/uevent PCI_SLOT_NAME="+address,
		"device/hwmon/hwmon0/temp1_input 62000", "device/hwmon/hwmon0/temp1_crit 105000", "device/hwmon/hwmon0/temp1_label asic",
		"device/aer_dev_fatal TOTAL_ERR_FATAL 1", "device/aer_dev_nonfatal TOTAL_ERR_NONFATAL 2", "device/aer_dev_correctable TOTAL_ERR_COR 900")
	n.Put(testkit.PortDir(name), "counters/symbol_error 5000", "counters/link_downed 3", "counters/port_rcv_errors 70", "counters/link_error_recovery 2",
		"counters/local_link_integrity_errors 0", "hw_counters/rx_icrc_encapsulated 12", "hw_counters/req_transport_retries_exceeded 40")
	n.Put("sys/class/infiniband_verbs", fmt.Sprintf("uverbs%d/ibdev %s", number, name))
	n.Put("dev/infiniband", fmt.Sprint("uverbs", number))
	n.setReporter(name, devlink.Reporter{Name: "fw_fatal", Port: -1, Healthy: true, Errors: 1, Recoveries: 1})
	if model.ethernet {
		eth := netdevOf(name)
		n.Put(testkit.PortDir(name), "link_layer Ethernet", "gid_attrs/ndevs/0 "+eth, "gids/0 fe80:0000:0000:0000:0e42:a1ff:fe65:aa11",
			"gids/1 "+noGID, fmt.Sprintf("gids/2 0000:0000:0000:0000:0000:ffff:c000:02%02x", number))
		n.Put("sys/class/net/"+eth, "mtu 4200", "carrier_down_count 2")
		n.setQoS(eth, 1<<3, true)
		n.setFEC(eth, 17)
		n.Sockets.Ethtool.Set(eth, testkit.Value(testkit.Counters("rx_crc_errors_phy 31 link_down_events_phy 1")))
	}
	n.setSpeed(name, model.gigabits)
	return name
}

func netdevOf(device string) string { return strings.Replace(device, "mlx5_", "eth", 1) }

func (n *node) address(device string) string {
	content, _ := n.ReadFile(testkit.DeviceDir(device)+"/device/uevent", nil)
	return strings.TrimSpace(strings.TrimPrefix(string(content), "PCI_SLOT_NAME="))
}

func (n *node) takeDown(devices ...string) {
	for _, device := range devices {
		n.Put(testkit.PortDir(device), "state 1: DOWN", "phys_state 2: Polling", "rate 10 Gb/sec (4X SDR)", "gids/2 "+noGID)
		n.Put("sys/class/net/"+netdevOf(device), "speed -1", "mtu 1500")
	}
}

func (n *node) setSpeed(device string, gigabits int) {
	n.Put(testkit.PortDir(device), fmt.Sprintf("rate %d Gb/sec (4X NDR)", gigabits))
	n.Put("sys/class/net/"+netdevOf(device), fmt.Sprint("speed ", gigabits*1000))
}

func (n *node) setReporter(device string, reporter devlink.Reporter) {
	testkit.Answers[[]devlink.Reporter](n.Kernel, "devlink_health").Set(n.address(device), testkit.Value([]devlink.Reporter{reporter}))
}

func (n *node) setQoS(name string, pfc uint8, dscp bool) {
	testkit.Answers[netdev.QoS](n.Kernel, "dcb").Set(name, testkit.Value(netdev.QoS{PFC: &pfc, MapsDSCP: dscp}))
}

func (n *node) setFEC(name string, uncorrectable uint64) {
	testkit.Answers[netdev.FEC](n.Kernel, "fec").Set(name, testkit.Value(netdev.FEC{Corrected: new(uncorrectable * 1e9), Uncorrectable: &uncorrectable}))
}

// setPCIe makes a device a Gen5 card. It takes rates such as "16 x8". The slot's is empty if a virtual machine hides it.
func (n *node) setPCIe(device, current, slot string) {
	put := func(prefix, rate string) {
		if speed, width, isSet := strings.Cut(rate, " x"); isSet {
			n.Write(testkit.DeviceDir(device)+"/device/"+prefix+"_link_speed", speed+".0 GT/s PCIe\n")
			n.Write(testkit.DeviceDir(device)+"/device/"+prefix+"_link_width", width+"\n")
		}
	}
	put("current", current)
	put("max", "32 x16")
	put("../max", slot)
}

// addVirtualFunctions adds some that are in every kind of trouble.
func (n *node) addVirtualFunctions(model card, count int) {
	for i := range count {
		name := n.addFunction(model, fmt.Sprintf("0000:01:%02x.%d", 1+i/8, i%8))
		n.Put(testkit.DeviceDir(name), "device/physfn -> ../0000:01:00.0", "fw_ver 28.1.1")
		n.Remove(fmt.Sprint("dev/infiniband/uverbs", n.devices-1))
		n.setSpeed(name, 25)
		n.Put(testkit.PortDir(name), []string{"state 1: DOWN", "state 2: INIT", "state 4: ACTIVE"}[i%3], "gids/2 "+noGID)
	}
}

// bond makes a RoCE port run over a bond of two netdevs, which are its own and one with a "b" after that name.
func (n *node) bond(device string, gigabits int, secondStatus string) {
	eth := netdevOf(device)
	n.Put(testkit.PortDir(device), "gid_attrs/ndevs/0 bond"+eth)
	n.Put("sys/class/net", "bond"+eth+"/bonding/slaves "+eth+" "+eth+"b", fmt.Sprintf("bond%s/speed %d", eth, gigabits*1000),
		eth+"/bonding_slave/mii_status up", eth+"b/bonding_slave/mii_status "+secondStatus)
}

// summarise returns a line for each finding, such as "failed port_down mlx5_2/1".
func summarise(t *testing.T, findings []check.Finding) (lines []string) {
	t.Helper()
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Status, " ", f.Check, " ", f.Name())))
		if f.Message == "" || f.Remedy == "" || strings.Contains(f.Message, "%!") {
			t.Errorf("%+v does not say what is wrong and what to do", f)
		}
	}
	return lines
}

// wantFindings runs the command, and compares its findings with lines such as "failed port_down mlx5_2/1". After a colon,
// a line may have a part of the message.
func wantFindings(t *testing.T, settings nodecheck.Settings, want ...string) nodecheck.Report {
	t.Helper()
	report, err := nodecheck.Run(t.Context(), settings)
	testkit.Must(t, err)
	got := summarise(t, report.Findings)
	matches := len(got) == len(want)
	for i := 0; matches && i < len(want); i++ {
		summary, fragment, _ := strings.Cut(want[i], ": ")
		matches = got[i] == summary && strings.Contains(report.Findings[i].Message, fragment)
	}
	if !matches {
		t.Errorf("got:\n%s\nwant:\n%s", report.Text(), strings.Join(want, "\n"))
	}
	return report
}

// wantEverywhere is wantFindings for the checks without history. It also compares the metric with the command, both by
// default and with the essential preset.
func wantEverywhere(t *testing.T, config collect.Config, want ...string) {
	t.Helper()
	report := wantFindings(t, nodecheck.Settings{Config: config}, want...)
	fromCommand := summarise(t, slices.DeleteFunc(report.Findings, func(f check.Finding) bool { return f.Status == check.Unknown || f.Check == "readable" }))
	slices.Sort(fromCommand)
	for _, essential := range []bool{false, true} {
		config.Essential = essential
		var fromMetric []string
		for _, p := range testkit.NewCollector(t, nil, func(c *collect.Config) { *c = config }).Points().Select(semconv.CheckFailing) {
			line := fmt.Sprint(p.Attribute(semconv.CheckStatusKey), " ", p.Attribute(semconv.CheckNameKey), " ", check.PlaceOf(&p).Name())
			fromMetric = append(fromMetric, slices.Repeat([]string{strings.TrimSpace(line)}, int(p.Int))...)
		}
		slices.Sort(fromMetric)
		if !slices.Equal(fromMetric, fromCommand) {
			t.Errorf("the metric (essential: %t) has %q, but the command %q", essential, fromMetric, fromCommand)
		}
	}
}

func configFor(k host.Kernel) collect.Config {
	config := newNode().config
	config.Kernel = k
	return config
}
