//go:build pipeline

package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// testedMinutes is the length of the fleet's history and of the time range. With a sample a minute, a counter rises 19
// times within it, and 14 times within a quarter of an hour.
const testedMinutes = 20

// panelAnswer has a query's values at the end of the time range, by the text that [shownSeries.String] gives.
type panelAnswer map[string]float64

// String returns the values of the labels: first those that say where, and then the others by their labels' names.
func (s shownSeries) String() string {
	rest := maps.Clone(s.labels)
	var values []string
	for _, label := range append([]string{"cluster", "instance", "rdma_device_name", "rdma_port_number"}, slices.Sorted(maps.Keys(rest))...) {
		if value, exists := rest[label]; exists {
			values = append(values, value)
			delete(rest, label)
		}
	}
	return strings.Join(values, " ")
}

// String returns the host as an answer has it.
func (h fleetHost) String() string {
	return strings.TrimSpace(h.labels()["cluster"] + " " + h.labels()["instance"])
}

// andBusiest fills an answer up to some size with the busiest of the healthy hosts up to last. The suffix follows the
// host in the text, and the value is that under a load of 1.
func (a panelAnswer) andBusiest(size int, last fleetHost, suffix string, value float64) panelAnswer {
	for h := last; len(a) < size; h-- {
		a[h.String()+suffix] = value * h.load()
	}
	return a
}

const (
	lastIBHost   = fleetHost(firstRoCEHost - 1)
	lastRoCEHost = fleetHost(fleetSize - 1)

	// These are the most that a query may return.
	mostLines = 12
	mostWorst = 20
	mostRows  = 1000
)

// dashboardView is a choice of variables, with the answers to some of the queries.
type dashboardView struct {
	name      string
	variables map[string]string
	answers   map[string]panelAnswer
}

func dashboardViews() []dashboardView {
	opening := openingAnswers()
	maps.Copy(opening, graphAnswers())
	maps.Copy(opening, protocolAnswers())
	return append([]dashboardView{{name: "as it opens", answers: opening}}, slices.Concat(hostViews(), workloadViews())...)
}

func openingAnswers() map[string]panelAnswer {
	checks := panelAnswer{
		"ib node001 mlx5_3 1 port_down failed":  1,
		"ib node002 mlx5_5 1 port_down failed":  1,
		"ib node004 mlx5_2 1 port_speed failed": 1,
		"roce node007 nvme_path failed":         1,
	}
	for h := fleetHost(firstStorageHost); h < fleetSize; h++ {
		checks[h.String()+" rds_connection warning"] = 1
	}
	return map[string]panelAnswer{
		"Hosts reporting/A": {"": 998},
		"Hosts silent/A":    {"": 2},
		"Hosts failing/A":   {"": 4},
		"Ports up/A":        {"": 998*8 - 7},
		"Ports down/A":      {"": 7},
		"Ports slow/A":      {"": 5},
		"Down ports/A": {
			"ib node001 mlx5_3 1 leaf3 to-000000000021 down":    1,
			"ib node002 mlx5_5 1 down":                          1,
			"ib node003 mlx5_4 1 leaf4 to-000000000023 down":    1,
			"ib node003 mlx5_5 1 leaf5 to-000000000023 down":    1,
			"ib node003 mlx5_6 1 leaf6 to-000000000023 down":    1,
			"ib node003 mlx5_7 1 leaf7 to-000000000023 down":    1,
			"ib node010 mlx5_7 1 leaf7 to-000000000030 missing": 1,
		},
		"Slow ports/A": {
			"ib node004 mlx5_2 1": 100e9,
			"ib node005 mlx5_4 1": 200e9,
			"ib node005 mlx5_5 1": 200e9,
			"ib node005 mlx5_6 1": 200e9,
			"ib node005 mlx5_7 1": 200e9,
		},
		"Silent hosts/A":   {"ib node006": 1, "ib node007": 1},
		"Failing checks/A": checks,
		"Firing alerts/A":  {"ib node001 mlx5_3 1 RDMAPortDown critical": 1},
		"Readers down/A":   {"roce node004 mlx5_3 ethtool": 1},
		"Worst by errors/A": {
			"10.0.0.1:9464 mlx5_6 1 rcv_errors":                     14 * 15,
			"ib node008 mlx5_1 1 symbol_error":                      6 * 60,
			"roce node002 mlx5_1 1 phy_crc_errors":                  14 * 30,
			"roce node006 mlx5_1 1 local_link_integrity_errors":     12,
			"roce node006 mlx5_1 1 excessive_buffer_overrun_errors": 12,
			"roce node006 mlx5_1 1 link_downed":                     14 * 3,
			"roce node006 mlx5_1 1 link_error_recovery":             14 * 4,
			"roce node006 mlx5_1 1 symbol_error":                    14 * 5,
			"roce node006 mlx5_1 1 rcv_errors":                      14 * 6,
			"roce node006 mlx5_1 1 xmit_discards":                   14 * 7,
			"roce node006 mlx5_1 1 mlx5_rx_icrc_encapsulated":       14 * 8,
			"roce node006 mlx5_1 1 phy_crc_errors":                  14 * 9,
			"roce node006 mlx5_1 1 phy_link_down_events":            14 * 10,
			"roce node006 mlx5_1 1 priority_discards":               14 * 11,
		},
		"Worst by bit errors/A": {
			"roce node003 mlx5_4 1 fec_blocks eth4":            14 * 3,
			"roce node003 mlx5_4 1 phy_pcs_symbol_errors eth4": 14 * 40,
		},
		"Worst by bit errors/B": {"roce node003 mlx5_4 1 eth4": usualRawBitErrors},
		"Worst by pauses/A": panelAnswer{"roce node002 mlx5_1 1 transmit 3": 0.5}.
			andBusiest(mostWorst, lastRoCEHost, " mlx5_0 1 transmit 3", 2*usualPausing),
		"Worst by transmit waits/A": panelAnswer{}.andBusiest(mostWorst, lastIBHost, " mlx5_0 1", 2*usualWaits),
	}
}

func graphAnswers() map[string]panelAnswer {
	// Each host has the load of nine ports, since its first has that of two. Two hosts are silent and two idle,
	// one card is gone, and one port has never been up.
	portLoads := -4*9 - 2.0
	for h := range fleetHost(fleetSize) {
		portLoads += 9 * h.load()
	}
	const firstPort = " mlx5_0 1"
	// The hosts that have finished their work had the highest peaks, and are at 0 now.
	idleRoCE := func(suffix string) panelAnswer { return panelAnswer{"roce node013" + firstPort + suffix: 0} }
	idleBoth := func() panelAnswer { return panelAnswer{"ib node013" + firstPort: 0, "roce node013" + firstPort: 0} }

	// The slow port carries as much as its like, and has as many raw errors.
	busiest := idleBoth()
	busiest["ib node004 mlx5_2 1"] = 8 * usualSent / 100e9
	pausing := idleRoCE(" 3")
	pausing["roce node002 mlx5_1 1 3"] = 0.5
	rawRates := panelAnswer{
		"roce node003 mlx5_5 1 eth5": 1e-5,
		"ib node004 mlx5_2 1 ib2":    4 * usualRawBitErrors,
		"roce node013 mlx5_0 1 eth0": 0,
		"ib node013 mlx5_0 1 ib0":    0,
	}

	return map[string]panelAnswer{
		"Throughput/A":                  {"transmit": portLoads * usualSent, "receive": portLoads * usualReceived},
		"Busiest ports/A":               busiest.andBusiest(mostLines, lastRoCEHost, firstPort, 2*8*usualSent/usualBitsPerSecond),
		"Loss/A":                        idleRoCE("").andBusiest(mostLines, lastRoCEHost, firstPort, 2*usualRetransmits),
		"Loss/B":                        idleBoth().andBusiest(mostLines, lastRoCEHost, firstPort, 2*usualOutOfSequence),
		"Time paused/A":                 pausing.andBusiest(mostLines, lastRoCEHost, firstPort+" 3", 2*usualPausing),
		"Time paused/B":                 idleRoCE(" 3").andBusiest(mostLines, lastRoCEHost, firstPort+" 3", 2*usualPaused),
		"Transmit waits/A":              panelAnswer{"ib node013" + firstPort: 0}.andBusiest(mostLines, lastIBHost, firstPort, 2*usualWaits),
		"ECN marks and notifications/A": idleRoCE("").andBusiest(mostLines, lastRoCEHost, firstPort, 2*usualMarks),
		"ECN marks and notifications/B": idleRoCE("").andBusiest(mostLines, lastRoCEHost, firstPort, 2*usualNotifications),
		"Raw bit error rate/A":          rawRates.andBusiest(mostLines, lastRoCEHost, firstPort+" eth0", 2*usualRawBitErrors),
		"Link errors/A": {
			"10.0.0.1:9464 mlx5_6 1 rcv_errors":               15.0 / 60,
			"ib node008 mlx5_1 1 symbol_error":                60.0 / 60,
			"roce node002 mlx5_1 1 phy_crc_errors":            30.0 / 60,
			"roce node006 mlx5_1 1 link_downed":               3.0 / 60,
			"roce node006 mlx5_1 1 link_error_recovery":       4.0 / 60,
			"roce node006 mlx5_1 1 symbol_error":              5.0 / 60,
			"roce node006 mlx5_1 1 rcv_errors":                6.0 / 60,
			"roce node006 mlx5_1 1 xmit_discards":             7.0 / 60,
			"roce node006 mlx5_1 1 mlx5_rx_icrc_encapsulated": 8.0 / 60,
			"roce node006 mlx5_1 1 phy_crc_errors":            9.0 / 60,
			"roce node006 mlx5_1 1 phy_link_down_events":      10.0 / 60,
			"roce node006 mlx5_1 1 priority_discards":         11.0 / 60,
		},
		// With nothing chosen, this names the jobs and pods that are hurt.
		"Errors by job or pod/A": {
			"10.0.0.1:9464 mlx5_6 " + pbsJob:                             19 * 15,
			"ib node008 mlx5_1 4711":                                     6 * 60,
			"roce node002 mlx5_1 ml trainer-0 " + trainerPod + " mlx5_8": 19 * 30,
		},
	}
}

func protocolAnswers() map[string]panelAnswer {
	const storageHosts = fleetSize - firstStorageHost
	var storageLoad float64
	for h := fleetHost(firstStorageHost); h < fleetSize; h++ {
		storageLoad += h.load()
	}
	sessions, servers, subsystems := panelAnswer{}, panelAnswer{}, panelAnswer{}
	for n := sessionsAndServers; len(sessions) < mostLines; n-- {
		sessions[fmt.Sprint("roce write client volume", n)] = 4096 * float64(n) * storageLoad
		servers[fmt.Sprint("roce filer", n)] = 10 * float64(n) * storageLoad
		subsystems[fmt.Sprintf("roce pool%d write", n)] = 4096 * float64(n) * storageLoad
	}
	subsystems[fmt.Sprintf("roce pool%d write", sessionsAndServers)] *= 2
	return map[string]panelAnswer{
		"RDS/A":              panelAnswer{}.andBusiest(mostLines, lastRoCEHost, "", 5000),
		"RDS/B":              panelAnswer{}.andBusiest(mostLines, lastRoCEHost, "", 3000),
		"RDS connections/A":  {"connected": 2 * storageHosts, "connecting": 0, "down": storageHosts},
		"SDP/A":              panelAnswer{}.andBusiest(mostLines, lastRoCEHost, "", 900),
		"RTRS/A":             sessions,
		"NFS client calls/A": servers,

		"NVMe/A": subsystems,
		// Each minute's points are from an agent that has just started, and so cannot tell this path's device.
		"NVMe paths down/A":                   {"roce node007 nvme0 scratch 192.0.2.9": 1},
		"Requests for a connection/A":         {"roce node007 mlx5_0 1": 6.0 / 60, "roce node007 mlx5_1 1": 16.0 / 60},
		"Connections refused or unanswered/A": {"roce node007 mlx5_0 1": 6.0 / 60},
		"Connections refused or unanswered/B": {"roce node007 mlx5_1 1": 15.0 / 60},
	}
}

// gpuOf returns the GPU beside a device of a host, and switchPortOf its far end, as an answer has them.
func gpuOf(h fleetHost, device int) string {
	return fmt.Sprintf("%s mlx5_%d PIX %04x:04:00.0 GPU-0000000%[2]d-0000-0000-0000-%[4]s", h, device, 0xa000+2*device, h.serial())
}

func switchPortOf(h fleetHost, device int) string {
	netdev := ""
	if h.isRoCE() {
		netdev = eth(device) + " "
	}
	return fmt.Sprintf("%s mlx5_%d 1 %sid%[2]d leaf%[2]d to-%[4]s", h, device, netdev, h.serial())
}

func hostViews() []dashboardView {
	ports, gpus, switchPorts := panelAnswer{}, panelAnswer{}, panelAnswer{}
	for _, device := range allDevices {
		ports[fmt.Sprintf("ib node001 mlx5_%d 1", device)] = usualBitsPerSecond
		gpus[gpuOf(ibNode(1), device)] = 1
		switchPorts[switchPortOf(ibNode(1), device)] = 1
	}
	ports["ib node001 mlx5_3 1"] = 0

	return []dashboardView{
		{"a host", map[string]string{"cluster": "ib", "instance": "node001"}, map[string]panelAnswer{
			"Hosts reporting/A":          {"": 1},
			"Hosts silent/A":             {"": 0},
			"Ports down/A":               {"": 1},
			"Ports/A":                    ports,
			"Nearest GPUs/A":             gpus,
			"Switch ports/A":             switchPorts,
			"Errors in the time range/A": {},
		}},
		{"its namesake in the other cluster", map[string]string{"cluster": "roce", "instance": "node001"}, map[string]panelAnswer{
			"Ports up/A":       {"": 8},
			"Ports down/A":     {"": 0},
			"Hosts failing/A":  {"": 0},
			"Failing checks/A": {},
			"Firing alerts/A":  {},
		}},
		{"a host in no cluster, as a link chooses it", map[string]string{"cluster": "", "instance": "10.0.0.1:9464"}, map[string]panelAnswer{
			"Hosts reporting/A":          {"": 1},
			"Errors in the time range/A": {"10.0.0.1:9464 mlx5_6 1 rcv_errors": 19 * 15},
		}},
		{"a host that does not exist", map[string]string{"instance": "nobody"}, map[string]panelAnswer{
			"Hosts silent/A": {},
			"Ports down/A":   {},
		}},
		{"a device with two collectors", map[string]string{"cluster": "roce", "instance": "node002", "device": "mlx5_1"}, map[string]panelAnswer{
			"Ports/A":                     {"roce node002 mlx5_1 1": usualBitsPerSecond},
			"Devices/A":                   {"roce node002 mlx5_1 28.43.1014 MT4129 mlx5_core 0000:11:00.0": 1},
			"Errors in the time range/A":  {"roce node002 mlx5_1 1 phy_crc_errors": 19 * 30},
			"Nearest GPUs/A":              {gpuOf(roceNode(2), 1): 1},
			"Switch ports/A":              {switchPortOf(roceNode(2), 1): 1},
			"Throughput/A":                {"transmit": usualSent, "receive": usualReceived},
			"Devices of the job or pod/A": {"roce node002 mlx5_1 ml trainer-0 " + trainerPod + " mlx5_8": 1},
		}},
		{"a virtual function", map[string]string{"cluster": "roce", "instance": "node002", "device": "mlx5_8"}, map[string]panelAnswer{
			"Devices/A":                   {"roce node002 mlx5_8 28.43.1014 MT4129 mlx5_core mlx5_1 0000:11:01.0": 1},
			"Devices of the job or pod/A": {"roce node002 mlx5_1 ml trainer-0 " + trainerPod + " mlx5_8": 1},
		}},
		// The 99th of a hundred reads is halfway through the bucket from 512 to 1,024 microseconds.
		{"an NFS server", map[string]string{"cluster": "roce", "instance": "node489"}, map[string]panelAnswer{
			"NFS server, RDMA Read latency/A": {"roce node489": 768e-6},
		}},
	}
}

func workloadViews() []dashboardView {
	const trainer = "ml trainer-0 " + trainerPod
	tenHosts := panelAnswer{}
	for h := fleetHost(100); h < 110; h++ {
		for _, device := range allDevices {
			tenHosts[fmt.Sprintf("%s mlx5_%d 110", h, device)] = 1
		}
	}
	return []dashboardView{
		{"a running job", map[string]string{"job": "110"}, map[string]panelAnswer{
			"Devices of the job or pod/A": tenHosts,
		}},
		{"a job that has ended", map[string]string{"cluster": "ib", "job": "4711"}, map[string]panelAnswer{
			"Devices of the job or pod/A":      {"ib node001 mlx5_3 4711": 1, "ib node008 mlx5_1 4711": 1, "ib node008 mlx5_2 4711": 1},
			"Errors by job or pod/A":           {"ib node008 mlx5_1 4711": 6 * 60},
			"GPUs of the job or pod/A":         {gpuOf(ibNode(1), 3): 1, gpuOf(ibNode(8), 1): 1, gpuOf(ibNode(8), 2): 1},
			"Switch ports of the job or pod/A": {switchPortOf(ibNode(1), 3): 1, switchPortOf(ibNode(8), 1): 1, switchPortOf(ibNode(8), 2): 1},
		}},
		{"a job of PBS", map[string]string{"job": pbsJob}, map[string]panelAnswer{
			"Devices of the job or pod/A": {"10.0.0.1:9464 mlx5_6 " + pbsJob: 1, "10.0.0.1:9464 mlx5_7 " + pbsJob: 1},
		}},
		{"a pod on a virtual function", map[string]string{"cluster": "roce", "pod": trainerPod}, map[string]panelAnswer{
			"Pauses by job or pod/A":           {"roce node002 mlx5_1 " + trainer + " mlx5_8": 19 * 60 * 0.5},
			"GPUs of the job or pod/A":         {gpuOf(roceNode(2), 1): 1},
			"Switch ports of the job or pod/A": {switchPortOf(roceNode(2), 1): 1},
			"Pause by pod/A":                   {"roce node002 mlx5_1 " + trainer + " mlx5_8": 0.5},
		}},
		{"a pod without a name", map[string]string{"instance": "node002", "pod": namelessPod}, map[string]panelAnswer{
			"Devices of the job or pod/A": {"roce node002 mlx5_2 " + namelessPod: 1},
			"Pause by pod/B":              {"roce node002 mlx5_2 " + namelessPod: usualPaused},
		}},
	}
}

func TestDashboardOnAFleet(t *testing.T) {
	// Prometheus would otherwise spend a third of its time on collecting garbage.
	p := startFleetPrometheus(t, testedMinutes, "GOGC=300")
	dashboard := readDashboard(t)
	targets := targetsOf(dashboard.Panels)

	unanswered := maps.Clone(targets)
	for _, view := range dashboardViews() {
		variables := map[string]string{"__range": fmt.Sprint(testedMinutes, "m")}
		maps.Copy(variables, view.variables)
		names := slices.Sorted(maps.Keys(view.answers))
		if view.variables == nil {
			// With nothing chosen, every query must keep to its limit.
			names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(targets)))))
		}
		for _, name := range names {
			target, exists := targets[name]
			if !exists {
				t.Fatalf("the dashboard has no query %q", name)
			}
			want, isExpected := view.answers[name]
			if len(want) > 0 {
				delete(unanswered, name)
			}
			t.Run(view.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				shown := p.ask(t, dashboard.interpolate(t, target, variables), target.Instant, time.Minute)
				wantReadable(t, target, shown)
				if isExpected {
					wantAnswer(t, shown, want)
				}
			})
		}
	}
	for name := range unanswered {
		t.Errorf("no view says what %q should show", name)
	}
	t.Run("choices", func(t *testing.T) { testChoices(t, p, dashboard) })
}

func wantAnswer(t *testing.T, shown []shownSeries, want panelAnswer) {
	got := panelAnswer{}
	for _, series := range shown {
		got[series.String()] = series.last
	}
	if diff := gocmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0), cmpopts.EquateNaNs()); diff != "" || len(shown) != len(want) {
		t.Errorf("%d series (-want +got):\n%s", len(shown), diff)
	}
}

// wantReadable checks that a query has returned few series, and only labels that its table has a heading for.
func wantReadable(t *testing.T, target dashboardTarget, shown []shownSeries) {
	limit := mostLines
	if target.Instant {
		limit = mostRows
	}
	if len(shown) > limit {
		t.Errorf("%d series, which is more than %d", len(shown), limit)
	}
	for _, series := range shown {
		for label := range series.labels {
			if target.Instant && target.headings[label] == "" {
				t.Fatalf("the label %s has no column", label)
			}
		}
	}
}

// testChoices checks what the variables offer.
func testChoices(t *testing.T, p *fleetPrometheus, dashboard shippedDashboard) {
	for _, c := range []struct {
		variable string
		chosen   map[string]string
		want     string
	}{
		{"cluster", nil, "ib roce"},
		{"instance", map[string]string{"cluster": ""}, "10.0.0.0:9464 10.0.0.10:9464 10.0.0.11:9464 10.0.0.12:9464 10.0.0.13:9464 10.0.0.14:9464 " +
			"10.0.0.15:9464 10.0.0.16:9464 10.0.0.17:9464 10.0.0.18:9464 10.0.0.19:9464 10.0.0.1:9464 10.0.0.2:9464 10.0.0.3:9464 10.0.0.4:9464 " +
			"10.0.0.5:9464 10.0.0.6:9464 10.0.0.7:9464 10.0.0.8:9464 10.0.0.9:9464"},
		{"device", map[string]string{"cluster": "ib", "instance": "node010"}, "mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_7"},
		{"job", map[string]string{"cluster": ""}, "100 101 " + pbsJob},
		{"job", map[string]string{"instance": "node008"}, "4711"},
		{"pod", map[string]string{"instance": "node002"}, namelessPod + "=" + namelessPod + " ml/trainer-0=" + trainerPod},
	} {
		index := slices.IndexFunc(dashboard.Templating.List, func(v dashboardVariable) bool { return v.Name == c.variable })
		variable := dashboard.Templating.List[index]
		query := dashboard.interpolate(t, dashboardTarget{Expr: variable.Query}, c.chosen)
		if got := strings.Join(choicesOf(t, p, query, variable.Regex), " "); got != c.want {
			t.Errorf("with %v, %s offers %s; want %s", c.chosen, c.variable, got, c.want)
		}
	}
}

// choicesOf answers a variable's query as Grafana does. A choice that has a text of its own is "text=value".
func choicesOf(t *testing.T, p *fleetPrometheus, query, pattern string) (choices []string) {
	if arguments := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(query); arguments != nil {
		return p.labelValues(t, arguments[1], arguments[2])
	}
	groups := regexp.MustCompile(strings.Trim(pattern, "/"))
	for _, series := range p.ask(t, strings.TrimPrefix(query, "query_result"), true, 0) {
		var pairs []string
		for _, label := range slices.Sorted(maps.Keys(series.labels)) {
			pairs = append(pairs, label+`="`+series.labels[label]+`"`)
		}
		line := "{" + strings.Join(pairs, ",") + "}"
		choice := groups.ExpandString(nil, "$text=$value", line, groups.FindStringSubmatchIndex(line))
		choices = append(choices, strings.TrimPrefix(string(choice), "="))
	}
	slices.Sort(choices)
	return choices
}

// BenchmarkDashboard gives the time of each part of the dashboard over its default three hours, with one query after the other.
func BenchmarkDashboard(b *testing.B) {
	p := startFleetPrometheus(b, 180)
	b.Logf("%d series", p.series)
	dashboard := readDashboard(b)
	parts := map[string]map[string]dashboardTarget{"opening screen": {}}
	for _, panel := range dashboard.Panels {
		part := "opening screen"
		if len(panel.Panels) > 0 {
			part, _, _ = strings.Cut(panel.Title, ":")
			parts[part] = map[string]dashboardTarget{}
		}
		maps.Copy(parts[part], targetsOf([]dashboardPanel{panel}))
	}
	for _, variable := range dashboard.Templating.List {
		if query, isQuery := strings.CutPrefix(variable.Query, "query_result"); isQuery {
			parts["opening screen"]["the choices of "+variable.Name] = dashboardTarget{Expr: query, Instant: true}
		}
	}
	// Grafana would choose this step for a hundred points.
	const step = 2 * time.Minute
	for scope, variables := range map[string]map[string]string{
		"fleet":    {"__interval": "2m"},
		"one host": {"__interval": "2m", "cluster": "roce", "instance": "node489"},
	} {
		for part, targets := range parts {
			b.Run(scope+"/"+part, func(b *testing.B) {
				times := map[string]time.Duration{}
				cpuBefore := cpuSeconds(b, p.pid)
				for b.Loop() {
					for name, target := range targets {
						began := time.Now()
						p.ask(b, dashboard.interpolate(b, target, variables), target.Instant, step)
						times[name] += time.Since(began)
					}
				}
				slowest := slices.MaxFunc(slices.Collect(maps.Keys(times)), func(x, y string) int { return cmp.Compare(times[x], times[y]) })
				b.ReportMetric((cpuSeconds(b, p.pid)-cpuBefore)/float64(b.N), "cpu-s/op")
				b.ReportMetric(times[slowest].Seconds()/float64(b.N), "s/slowest-query")
				b.Log("the slowest is", slowest)
			})
		}
	}
}
