package nfsrdma

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/text"
)

// These rules say what a recording keeps of the files that this package reads. The mount tables describe the whole
// host, so even a recording that is not redacted has only their RDMA mounts.
func init() {
	host.DeclareFiles(
		host.FileRule{Path: "sys/module/rpcrdma"},
		host.FileRule{Path: "proc/sys/kernel/osrelease", Content: redact.Keep},
		host.FileRule{Path: "proc/self/mountstats", Excerpt: excerptMountstats, Content: redact.EachLine(redactMountstats)},
		host.FileRule{Path: "proc/self/mounts", Excerpt: excerptMounts, Content: redact.EachLine(redactMount)},
		host.FileRule{Path: switchesDir, Entries: redact.Matching(`switch-\d+`)},
		host.FileRule{Path: switchesDir + "/*", Entries: redact.Matching(`xprt-\d+-[a-z]+`)},
		host.FileRule{Path: switchesDir + "/*/xprt_switch_info", Content: redact.EachLine(redact.Matching(`queue_len=-?\d+`))},
		host.FileRule{Path: switchesDir + "/*/*/xprt_info", Content: redact.EachLine(redact.Matching(`dst_port=\d+`))},
		host.FileRule{Path: switchesDir + "/*/*/dstaddr", Content: redact.EachLine(redact.Host)},
	)
	for _, counter := range serverCounters {
		host.DeclareFiles(host.FileRule{Path: serverDir + "/rdma_stat_" + counter, Content: redact.Keep})
	}
}

// excerptMountstats keeps three kinds of line of each RDMA mount (show_vfsstat in fs/proc_namespace.c, and
// nfs_show_stats in fs/nfs/super.c).
func excerptMountstats(content []byte) []string {
	var kept []string
	var heading []string // the current mount's lines, until it turns out to have an RDMA transport
	for line := range text.Lines(content) {
		words := strings.Fields(line)
		switch {
		case words[0] == "device":
			heading = []string{line}
		case words[0] == "opts:" && len(words) > 1:
			heading = append(heading, "\topts:\t"+excerptOptions(words[1]))
		case words[0] == "xprt:" && len(words) > 1 && words[1] == "rdma":
			kept = append(kept, heading...)
			kept = append(kept, "\t"+line)
			heading = nil
		}
	}
	return kept
}

// excerptMounts keeps the RDMA mounts (show_vfsmnt in fs/proc_namespace.c).
func excerptMounts(content []byte) []string {
	var kept []string
	for line := range text.Lines(content) {
		words := strings.Fields(line)
		if len(words) >= 4 && strings.Contains(words[3], "proto=rdma") {
			kept = append(kept, strings.Join(words[:3], " ")+" "+excerptOptions(words[3])+" 0 0")
		}
	}
	return kept
}

// transportOptions are the options that decide which mounts share a transport, with what may stay of their values.
var transportOptions = map[string]redact.Filter{
	"vers":  redact.Matching(`[\d.]+`),
	"proto": redact.Matching(`rdma6?`),
	"port":  redact.Number,
	"addr":  redact.Host,
}

func excerptOptions(list string) string {
	kept := slices.DeleteFunc(strings.Split(list, ","), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return transportOptions[name] == nil
	})
	return strings.Join(kept, ",")
}

func redactOptions(names *redact.Names, list string) string {
	var kept []string
	for option := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(option, "=")
		if filter := transportOptions[name]; filter != nil {
			kept = append(kept, name+"="+filter(names, value))
		}
	}
	return strings.Join(kept, ",")
}

var keepTransportLine = redact.Matching(`xprt:\s+rdma[-\d\s]*`)

// redactMountstats replaces a line that it does not understand by one that is garbled in the same place.
func redactMountstats(names *redact.Names, line string) string {
	words := strings.Fields(line)
	switch {
	case keepTransportLine(names, line) != "":
		return line
	case words[0] == "xprt:":
		return "xprt: rdma garbled"
	case words[0] == "opts:":
		return "opts: " + redactOptions(names, strings.Join(words[1:], ""))
	case words[0] == "device" && len(words) >= 5:
		return "device " + redactExport(names, words[1]) + " mounted on " + redactMountPoint(names, words[4]) + " with fstype nfs"
	}
	return "device garbled"
}

func redactMount(names *redact.Names, line string) string {
	words := strings.Fields(line)
	if len(words) < 4 {
		return ""
	}
	return redactExport(names, words[0]) + " " + redactMountPoint(names, words[1]) + " nfs " + redactOptions(names, words[3]) + " 0 0"
}

var redactMountPoint = redact.StandIn("/mount%d")

func redactExport(names *redact.Names, device string) string {
	server, export := text.SplitExport(device)
	return redact.Host(names, server) + ":" + names.StandIn("/export%d", export)
}
