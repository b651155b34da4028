package recording

import (
	"bytes"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/text"
)

// Redact rewrites a moment in place.
func (r *Redactor) Redact(m *Moment) {
	rewrite(&m.Directories, r.path, func(dir string, entries []host.Entry) []host.Entry {
		for i := range entries {
			entries[i].Name = r.entry(dir, entries[i].Name)
		}
		return entries
	})
	rewrite(&m.Files, r.path, r.content)
	rewrite(&m.IDs, r.path, func(_ string, id uint64) uint64 { return id })
	rewrite(&m.Links, r.path, func(link, target string) string {
		if path.Base(link) == "master" {
			return r.netdev(target)
		}
		// PCI addresses are the same in every machine of a model. Names on other buses may be GUIDs.
		if path.Base(link) == "driver" || strings.Count(target, ":") == 2 {
			return target
		}
		return r.rename("bus%d", target)
	})
	rewrite(&m.Devices, same, func(_ string, devices []nldev.Device) []nldev.Device {
		for i := range devices {
			devices[i].Name = r.device(devices[i].Name)
			devices[i].Parent = r.device(devices[i].Parent)
		}
		return devices
	})
	rewrite(&m.Status, same, func(_ string, status nldev.Status) nldev.Status {
		status.Netdev = r.netdev(status.Netdev)
		return status
	})
	rewrite(&m.Ethtool, r.netdev, func(_ string, counters []nldev.Counter) []nldev.Counter { return counters })
	rewrite(&m.RDS, same, r.rdsRows)
	rewrite(&m.Processes, same, r.process)
	for _, id := range slices.Sorted(maps.Keys(m.Inside)) {
		r.Redact(m.Inside[id])
	}
}

func rewrite[T any](answers *Answers[T], newKey func(string) string, newValue func(key string, value T) T) {
	old := *answers
	*answers = nil
	for _, key := range slices.Sorted(maps.Keys(old)) {
		answer := old[key]
		if answer.Error == "" {
			answer.Value = newValue(key, answer.Value)
		}
		answers.Set(newKey(key), answer)
	}
}

type rule struct {
	pattern string
	replace func(*Redactor, string) string
}

var (
	// entryRules say what the names in a directory are.
	entryRules = []rule{
		{"sys/class/infiniband", (*Redactor).device},
		{"sys/class/infiniband/*/device/physfn/infiniband", (*Redactor).device},
		{"sys/class/infiniband/*/device/../infiniband", (*Redactor).device},
		{"sys/class/infiniband/*/device/net", (*Redactor).netdev},
		{"sys/class/net", (*Redactor).netdev},
		{"sys/class/net/*", (*Redactor).netdevEntry},
		{"sys/class/net/*/device/infiniband", (*Redactor).device},
		{"sys/class/rtrs-*", (*Redactor).session},
		{"sys/class/rtrs-*/*/paths", (*Redactor).rtrsPath},
	}
	// lineRules say what the lines of a file are. A reader that takes a name from a new file needs one.
	lineRules = []rule{
		{"sys/class/infiniband/*/node_guid", (*Redactor).guid},
		{"sys/class/infiniband/*/ports/*/gid_attrs/ndevs/*", (*Redactor).netdev},
		{"sys/class/net/*/bonding/slaves", (*Redactor).netdevs},
		{"sys/class/rtrs-*/*/paths/*/hca_name", (*Redactor).device},
		{"sys/kernel/irq/*/actions", (*Redactor).interrupt},
		{"proc/net/sdp", (*Redactor).sdpSocket},
		{"proc/self/mount*", (*Redactor).mount},
	}
)

func ruleFor(rules []rule, name string) (rule, bool) {
	for _, candidate := range rules {
		if matches, _ := path.Match(candidate.pattern, name); matches {
			return candidate, true
		}
	}
	return rule{}, false
}

func (r *Redactor) entry(dir, name string) string {
	if found, ok := ruleFor(entryRules, dir); ok {
		return found.replace(r, name)
	}
	return name
}

func (r *Redactor) path(name string) string {
	dir, base := path.Split(name)
	if dir = strings.TrimSuffix(dir, "/"); dir == "" {
		return name
	}
	return r.path(dir) + "/" + r.entry(dir, base)
}

func (r *Redactor) content(name, content string) string {
	found, ok := ruleFor(lineRules, name)
	if !ok {
		return content
	}
	var out strings.Builder
	for line := range text.Lines([]byte(content)) {
		out.WriteString(found.replace(r, line) + "\n")
	}
	return out.String()
}

func (r *Redactor) netdevs(line string) string {
	return strings.Join(each(r.netdev)(strings.Fields(line)), " ")
}

// netdevEntry renames the links in a netdev's directory that are named after the netdevs below and above it.
func (r *Redactor) netdevEntry(name string) string {
	for _, prefix := range []string{"lower_", "upper_"} {
		if netdev, ok := strings.CutPrefix(name, prefix); ok {
			return prefix + r.netdev(netdev)
		}
	}
	return name
}

// interrupt keeps the word that marks a completion interrupt. The rest may name a netdev.
func (r *Redactor) interrupt(line string) string {
	return regexp.MustCompile(`(?i)comp|ceq|-nq`).FindString(line)
}

// sdpSocket blanks the addresses, the user and the inode, which no reader uses.
func (r *Redactor) sdpSocket(line string) string {
	words := strings.Fields(line)
	switch {
	case words[0] == "sl":
		return line
	case len(words) < 7:
		return "garbled"
	}
	return words[0] + " 00000000:0000 00000000:0000 0 0 " + strings.Join(words[len(words)-2:], " ")
}

func (r *Redactor) mount(line string) string {
	words := strings.Fields(line)
	switch {
	case words[0] == "xprt:":
		return line
	case words[0] == "opts:":
		return words[0] + " " + r.mountOptions(strings.Join(words[1:], ""))
	case words[0] == "device" && len(words) >= 5:
		return "device " + r.export(words[1]) + " mounted on " + r.rename("/mount%d", words[4]) + " with fstype nfs"
	case words[0] != "device" && len(words) >= 4:
		return r.export(words[0]) + " " + r.rename("/mount%d", words[1]) + " nfs " + r.mountOptions(words[3]) + " 0 0"
	}
	return "device garbled"
}

func (r *Redactor) export(device string) string {
	server, export := text.SplitExport(device)
	return r.host(server) + ":" + r.rename("/export%d", export)
}

func (r *Redactor) mountOptions(list string) string {
	return strings.Join(each(func(option string) string {
		if address, ok := strings.CutPrefix(option, "addr="); ok {
			return "addr=" + r.host(address)
		}
		return option
	})(strings.Split(list, ",")), ",")
}

// rdsRows replaces the two addresses that follow each other in a row.
func (r *Redactor) rdsRows(option string, rows host.Rows) host.Rows {
	number, _ := strconv.Atoi(option)
	layout, ok := map[int]struct{ offset, size int }{
		10001: {16, 4}, 10003: {12, 4}, 10004: {12, 4}, 10005: {12, 4},
		10011: {16, 16}, 10012: {12, 16}, 10013: {12, 16}, 10014: {12, 16},
	}[number]
	if !ok {
		return rows
	}
	if rows.Size < layout.offset+2*layout.size {
		return host.Rows{Size: rows.Size, Data: make([]byte, len(rows.Data))}
	}
	rows.Data = bytes.Clone(rows.Data[:len(rows.Data)/rows.Size*rows.Size])
	for row := range slices.Chunk(rows.Data, rows.Size) {
		for field := range slices.Chunk(row[layout.offset:][:2*layout.size], layout.size) {
			address, _ := netip.AddrFromSlice(field)
			copy(field, r.address(address).AsSlice())
		}
	}
	return rows
}
