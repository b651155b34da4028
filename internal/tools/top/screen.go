package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/otelrdma/otelrdma/semconv"
)

// Overview has the ports, and a few lines for each other family that is present.
func (m *Model) Overview(width int) []Line {
	var lines []Line
	for _, s := range m.named(semconv.ReaderUp) {
		if s.Int == 0 {
			lines = append(lines, line(Alarm, "! not read: %s %s", s.Attribute(semconv.ReaderNameKey), s.Attribute(semconv.DeviceNameKey)))
		}
	}
	lines = append(lines, m.ports(width)...)
	if protocols := slices.Concat(m.rds(), m.sdp(), m.rtrs(), m.nfs(), m.owners()); len(protocols) > 0 {
		lines = append(append(lines, Line{}), protocols...)
	}
	if len(lines) == 0 {
		return []Line{{Text: "No RDMA was found. 'otelrdma doctor' says why; 'otelrdma top --demo' shows this view."}}
	}
	return lines
}

func alarmIf(condition bool) (Style, string) {
	if condition {
		return Alarm, "!"
	}
	return Plain, " "
}

func (m *Model) rds() []Line {
	counter := func(name string) samples { return m.named(semconv.RDSPrefix + name) }
	if len(counter("send_queued"))+len(counter("copy_from_user")) == 0 {
		return nil
	}
	connections := m.named(semconv.RDSConnectionCount)
	resets := counter("conn_reset").rate()
	style, mark := alarmIf(resets.value > 0)
	return []Line{line(style, "RDS  %s %s of %s connected  in %s  out %s  sent %s  resets %s", mark,
		connections.where(semconv.RDSStateKey, "connected").total().short(), connections.total().short(),
		counter("copy_to_user").rate().bytes(), counter("copy_from_user").rate().bytes(), counter("send_queued").rate().in("/s"), resets.in("/s"))}
}

func (m *Model) sdp() []Line {
	counter := func(name string) samples { return m.named(semconv.SDPPrefix + name) }
	if len(counter("sendmsg"))+len(counter("tx_bytes")) == 0 {
		return nil
	}
	errors := counter("zcopy_tx_error").rate()
	style, mark := alarmIf(errors.value > 0)
	return []Line{line(style, "SDP  %s %s sockets  in %s  out %s  sends %s  zcopy errors %s", mark, m.named(semconv.SDPSocketCount).total().short(),
		counter("rx_bytes").rate().bytes(), counter("tx_bytes").rate().bytes(), counter("sendmsg").rate().in("/s"), errors.in("/s"))}
}

func (m *Model) rtrs() (lines []Line) {
	session := []attribute.Key{semconv.RTRSRoleKey, semconv.RTRSSessionKey}
	for _, first := range m.named(semconv.RTRSIO).distinct(session...) {
		io, up := m.named(semconv.RTRSIO).like(first, session...), m.named(semconv.RTRSPathUp).like(first, session...)
		paths := fmt.Sprintf("%d paths", len(io.distinct(semconv.RTRSPathKey)))
		if len(up) > 0 {
			paths = fmt.Sprintf("%s of %d paths up", up.total().short(), len(up))
		}
		style, mark := alarmIf(up.total().value < float64(len(up)))
		lines = append(lines, line(style, "RTRS %s %s %.20s  %s  read %s  write %s", mark, first.Attribute(semconv.RTRSRoleKey), first.Attribute(semconv.RTRSSessionKey),
			paths, io.where(semconv.OperationKey, "read").rate().bytes(), io.where(semconv.OperationKey, "write").rate().bytes()))
	}
	return lines
}

func (m *Model) nfs() (lines []Line) {
	// On a busy server the kernel can soon print none of its counters but sq_starve.
	calls, starved, completions := m.named(semconv.NFSServerPrefix+"recv"), m.named(semconv.NFSServerPrefix+"sq_starve"), m.named(semconv.NFSServerCompletions)
	if len(calls)+len(starved)+len(completions) > 0 {
		if len(completions) > 0 {
			calls = completions.where(semconv.OperationKey, "receive").where(semconv.CompletionStatusKey, "success")
		}
		errors := completions.where(semconv.CompletionStatusKey, "error").rate()
		style, mark := alarmIf(errors.value > 0)
		lines = append(lines, line(style, "NFS  %s server  calls %s  RDMA Read %s  starved %s  errors %s", mark, calls.rate().in("/s"),
			m.named(semconv.NFSServerIO).where(semconv.OperationKey, "read").rate().bytes(), starved.rate().in("/s"), errors.in("/s")))
	}
	for _, s := range m.named(semconv.NFSClientPrefix + "sends") {
		connects := m.named(semconv.NFSClientPrefix+"connect_count").like(s, semconv.ServerAddressKey).rate()
		style, mark := alarmIf(connects.value > 0)
		lines = append(lines, line(style, "NFS  %s client of %.30s  calls %s  connects %s", mark, s.Attribute(semconv.ServerAddressKey), samples{s}.rate().in("/s"), connects.in("/s")))
	}
	return lines
}

func (m *Model) owners() []Line {
	const most = 3
	pairs := m.named(semconv.OwnerResourceCount).where(semconv.ResourceTypeKey, "qp")
	counts := map[string]int64{}
	var names []string
	for _, s := range pairs {
		name := cmp.Or(s.Attribute(semconv.ProcessNameKey), "?")
		if _, seen := counts[name]; !seen {
			names = append(names, name)
		}
		counts[name] += s.Int
	}
	if len(names) == 0 {
		return nil
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	names = names[:min(len(names), most)]
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d", name, counts[name])
	}
	return []Line{line(Plain, "QPs    %s", strings.Join(names, ", "))}
}

var cpuColumns = []struct {
	title, metric string
	key           attribute.Key
	value         string
}{
	{title: "IRQ", metric: semconv.DeviceInterrupts},
	{title: "RDS SENT", metric: semconv.RDSPrefix + "send_queued"},
	{title: "RDS RECV", metric: semconv.RDSPrefix + "recv_queued"},
	{title: "SDP SEND", metric: semconv.SDPPrefix + "sendmsg"},
	{title: "SDP RECV", metric: semconv.SDPPrefix + "recvmsg"},
	{"RTRS OUT", semconv.RTRSCPUMigrations, semconv.MigrationDirectionKey, "from"},
	{"RTRS IN", semconv.RTRSCPUMigrations, semconv.MigrationDirectionKey, "to"},
	{title: "NFS WC", metric: semconv.NFSServerCompletions},
}

// PerCPU has a line of rates for each CPU that has counted anything.
func (m *Model) PerCPU() []Line {
	heading := " CPU"
	var columns []map[int]samples
	var cpus []int
	for _, column := range cpuColumns {
		byCPU := map[int]samples{}
		for _, s := range m.named(column.metric).where(column.key, column.value) {
			if cpu, err := strconv.Atoi(s.Attribute(semconv.CPUKey)); err == nil {
				byCPU[cpu], cpus = append(byCPU[cpu], s), append(cpus, cpu)
			}
		}
		if len(byCPU) > 0 {
			heading, columns = heading+fmt.Sprintf(" %8s", column.title), append(columns, byCPU)
		}
	}
	if len(columns) == 0 {
		return []Line{{Text: "Nothing here is counted for each CPU. RDS and the NFS server need --ebpf."}}
	}
	lines := []Line{{heading, Heading}}
	slices.Sort(cpus)
	for _, cpu := range slices.Compact(cpus) {
		row := fmt.Sprintf("%4d", cpu)
		for _, byCPU := range columns {
			rate := byCPU[cpu].rate()
			rate.known = rate.known || len(byCPU[cpu]) == 0 // a CPU without a series is at zero
			row += fmt.Sprintf(" %8s", rate.in("/s"))
		}
		lines = append(lines, Line{Text: row})
	}
	return lines
}
