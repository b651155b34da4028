package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The expected values here are those of the projects that the captures come from.

func capture(t *testing.T, name string) (root string, expected [][]string) {
	root = testkit.Capture(t, name)
	content, err := os.ReadFile(filepath.Join(root, "expected.txt"))
	testkit.Must(t, err)
	for line := range strings.Lines(string(content)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			expected = append(expected, words)
		}
	}
	if len(expected) < 40 {
		t.Fatalf("%s has only %d expected values", name, len(expected))
	}
	return root, expected
}

func TestSDPCaptures(t *testing.T) {
	tables := map[string]string{"rx_irq": "rx_int_count", "tx_irq": "tx_int_count"}
	queries := strings.NewReplacer("post_send[", "post_send ", "]", "", "sockets_total", "socket.count", "sockets_close ", "socket.count closed ",
		"sockets_", "socket.count ", "rx_queue_total", "socket.queue.size receive", "tx_queue_total", "socket.queue.size transmit")
	for _, name := range []string{"A-busy", "Bpre-busy", "B-wrapped", "C-busy", "C-idle", "Cfixed-wrapped", "D-busy"} {
		t.Run(name, func(t *testing.T) {
			root, expected := capture(t, "sdp-"+name)
			points := show(t, "--root", root)
			perCPU := show(t, "--root", root, "--per-cpu")
			points.Want(t, "sdp.other -> none", "reader.errors -> none")
			samples := map[string]int64{}
			counters := map[string]bool{}
			for _, words := range expected {
				value, _ := strconv.ParseInt(words[len(words)-1], 10, 64)
				switch words[0] {
				case "hist":
					samples[words[1]] += value
					if got := bucket(t, points, words[1], words[3]); got != value {
						t.Errorf("%v: got %d", words, got)
					}
				case "cpu":
					counter := cmp.Or(tables[words[1]], words[1])
					counters[counter] = true
					if perCPU.Sum("sdp."+counter+" number="+words[2]) != value {
						t.Errorf("%v: got\n%s", words, perCPU.Select("sdp."+counter))
					}
				default:
					query := queries.Replace(words[0] + " ")
					counters[strings.Fields(query)[0]] = true
					points.Want(t, "sum sdp."+query+"-> "+words[1])
				}
			}
			// There must be no point for anything that this driver lacks.
			for _, p := range points.Select("sdp.*") {
				field, isSamples := strings.CutSuffix(strings.TrimPrefix(p.Name, "rdma.sdp."), ".samples")
				if isSamples && p.Int != samples[field] || !isSamples && p.Counts == nil && !counters[field] && name != "C-idle" {
					t.Errorf("unexpected: %s %d", p.Series(), p.Int)
				}
			}
		})
	}
}

func bucket(t *testing.T, points testkit.Points, histogram, largest string) int64 {
	p := points.One(t, "sdp."+histogram)
	bound, _ := strconv.ParseFloat(largest, 64)
	if p.Unit == "s" {
		bound /= 1e6
	}
	if largest == "inf" {
		return int64(p.Counts[len(p.Bounds)])
	}
	return int64(p.Counts[slices.Index(p.Bounds, bound)])
}

var traffic = map[string]string{
	"port_rcv_data": "port.io receive", "port_xmit_data": "port.io transmit", "port_rcv_packets": "port.packets receive", "port_xmit_packets": "port.packets transmit",
}

func TestProcfsCapture(t *testing.T) {
	root, expected := capture(t, "procfs-fixtures")
	points := show(t, "--root", root)
	for _, words := range expected {
		match := regexp.MustCompile(`^(\w+?)Port(\d)(\w+)$`).FindStringSubmatch(words[0])
		name := strings.ToLower(regexp.MustCompile(`([a-z0-9])([A-Z])`).ReplaceAllString(match[3], "${1}_$2"))
		query := cmp.Or(traffic[name], "port."+strings.TrimPrefix(name, "port_"))
		if _, err := os.Stat(filepath.Join(root, testkit.PortDir(match[1]+"_0"), "hw_counters", name)); err == nil {
			query = "mlx5." + name
		}
		if name == "lifespan" { // This file is a setting, and not a counter.
			words[1] = "none"
		}
		points.Want(t, query+" "+match[1]+"_0 number="+match[2]+" -> "+words[1])
	}
	points.Want(t, "port.hw_gauge -> none", "reader.errors -> none", "device.info mlx5_0 0a7f:bc12:45ef:d23b -> 1")
}

func TestNodeExporterCapture(t *testing.T) {
	root, expected := capture(t, "node-exporter-fixtures")
	points := show(t, "--root", root)
	// Its "legacy" values are counters_ext, which we prefer to the same counters in counters/.
	queries := map[string]string{
		"legacy_data_received_bytes": "io receive", "legacy_data_transmitted_bytes": "io transmit",
		"legacy_packets_received": "packets receive", "legacy_packets_transmitted": "packets transmit",
		"legacy_multicast_packets_received": "multicast_rcv_packets", "legacy_multicast_packets_transmitted": "multicast_xmit_packets",
		"legacy_unicast_packets_received": "unicast_rcv_packets", "legacy_unicast_packets_transmitted": "unicast_xmit_packets",
		"link_downed": "link_downed", "link_error_recovery": "link_error_recovery", "port_errors_received": "rcv_errors", "port_transmit_wait": "xmit_wait",
		"port_constraint_errors_received": "rcv_constraint_errors", "port_constraint_errors_transmitted": "xmit_constraint_errors",
		"port_discards_received": "rcv_discards", "port_discards_transmitted": "xmit_discards",
		"physical_state_id": "physical_state", "state_id": "state", "rate_bytes_per_second": "speed",
	}
	for _, words := range expected {
		match := regexp.MustCompile(`^node_infiniband_(\w+?)(?:_total)?\{device="(\w+)",port="(\d)"\}$`).FindStringSubmatch(words[0])
		switch {
		case strings.HasPrefix(words[0], "node_infiniband_info"):
		case queries[match[1]] != "":
			value, _ := strconv.ParseFloat(words[1], 64)
			points.Want(t, "port."+queries[match[1]]+" "+match[2]+" number="+match[3]+" -> "+strconv.FormatInt(int64(value), 10))
		case queries["legacy_"+strings.TrimPrefix(match[1], "port_")] == "":
			t.Errorf("nothing checks %s", words[0])
		}
	}
	points.Want(t, "device.info mlx4_0 2.31.5050 MT4099 SM_1141000001000 -> 1", "device.info i40iw0 0.2 -> 1", "port.link_downed i40iw0 -> none", "reader.errors -> none")
}
