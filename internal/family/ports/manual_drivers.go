package ports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	descriptor "github.com/otelrdma/otelrdma/internal/family"
)

// markdown lets a raw string have code spans, by writing "~" for each backquote.
func markdown(text string) string { return strings.ReplaceAll(text, "~", "`") }

func driversPage() string {
	return markdown(`# Drivers

A device's driver is found by its ~device/driver~ link, or else by its counters, and never by its name. The kernel does not say whether a hardware
counter only grows or how wide it is, so otelrdma has a table for each driver. A name that is not in it is exported raw, as ~rdma.port.hw_gauge~,
and the log and ~doctor~ say so.

## What has been tested against what

**No part of otelrdma has met a physical adapter.** With mlx5 the driver is real and the firmware is [a model](lab.md). ~otelrdma record --redact~ on one is the most useful contribution there is.

| Against | What |
|---|---|
| The real driver, in Linux 6.1 and 6.12 under QEMU | Soft-RoCE (rxe), RDS over RDMA, RTRS, the NFS/RDMA server and client |
| The real driver, with a model in place of the card and its firmware | mlx5 on InfiniBand and RoCE, with [bonds, virtual functions and switchdev](topology.md), and its optional, per-QP and flow counters. Each counter of a port is checked against its register field, with its unit and width. The model's capabilities are a guess at a ConnectX-6, and that 32-bit fields wrap is assumed |
| Files that other projects took from hosts | mlx5 (sysfs and ethtool), mlx4, hfi1 and i40iw (sysfs); ionic (its vendor's mock data) |
| The driver's source in Linux 6.12, and made-up files | The counters of mlx4, bnxt_re, irdma, hns, efa, erdma, hfi1 and cxgb4; the ethtool statistics of every driver but mlx5 |
| Later source or patches, and made-up files | mana, hfi2; the later names of bnxt_re, irdma, efa, rxe and mlx5; Broadcom's and Alibaba's own drivers |
| Made-up files alone | ionic's retransmits and timeouts, as AMD's tools name them; SDP, whose driver runs on no current kernel; Oracle's RDS; the older formats of RDS, RTRS and the NFS tracepoints |

## Where traffic comes from

~rdma.port.io~ and ~rdma.port.packets~ come from one source a port: ~counters/~ where it can be read, and otherwise the hardware counters below.
An mlx5 port that has neither, as in a pod without the host's ~/sys~, takes its netdev's ~vport_rdma~ statistics.

| Traffic | Drivers |
|---|---|
| In ~counters/~ | mlx5, mlx4, mthca, hfi1, hfi2, qib, ocrdma |
| In hardware counters | bnxt_re (unicast only), irdma, ionic, efa, erdma (not in Linux 6.1), mana (after Linux 6.12) |
| Packets, but no bytes | hns (physical functions of HIP09 and later; not in Linux 6.1), rxe (up to Linux 6.12 at least) |
| Not counted by the driver | cxgb4, qedr, usnic, vmw_pvrdma, siw |

## Which counters feed the vendor-neutral metrics

Where versions of a driver spell a counter differently, a port uses the first spelling that it has and stays with it. Two are never added.
Each counter is exported under its own name too. irdma's retransmits are TCP segments on iWARP, and bnxt_re's are those after a timeout.
`) + feedTables() + markdown(`
## ethtool statistics

They are read from a RoCE or iWARP port's netdev or a bond's members, once for each physical netdev even if several devices use it, and not from
representors or (without unsafe reads) virtual functions. Functions that share a physical port, as on a multi-host adapter, each repeat its ~phy~ values.

[Metrics](metrics.md#family-ethtool) has mlx5's statistics. Those of other drivers are used where their source gives the same meaning and unit.
~N~ is a priority, and statistics that have the same attributes are added up. Soft-RoCE gets the statistics of an mlx5, ice, i40e or ionic netdev,
whose names no other driver uses.

`) + otherDriversTable() + markdown(`
## What is left out of mlx5

Every file of ~counters/~ and every hardware counter is exported. ~hw_counters/lifespan~ is a setting, and is not.

The statistics of an IPoIB netdev are not read. One call costs `+strconv.Itoa(IPoIBStatisticsCost)+` firmware commands under the RTNL lock, and ~counters/~ already has
the port's traffic and errors. On an Ethernet netdev, each statistic is exported unless one of these rules leaves it out.
`)
}

// feedTables has a table for each driver that feeds any metric.
func feedTables() string {
	var tables strings.Builder
	Feeds(func(driver string, feeds []Feed) {
		if len(feeds) > 0 {
			fmt.Fprintf(&tables, "\n| %s | Counters |\n|---|---|\n", driver)
		}
		for _, feed := range feeds {
			fmt.Fprintf(&tables, "| %s | %s |\n", strings.TrimSpace(descriptor.Code(feed.Metric)+" "+feed.Direction), spellingsCell(feed))
		}
	})
	return tables.String()
}

func spellingsCell(feed Feed) string {
	var sums []string
	for _, names := range feed.Spellings {
		sums = append(sums, "`"+strings.Join(names, "` + `")+"`")
	}
	return strings.Join(sums, ", or else ")
}

// otherDriversTable has a row for each metric of each driver but mlx5.
func otherDriversTable() string {
	type row struct{ driver, metric string }
	var rows []row
	names := map[row][]string{}
	Statistics(func(driver, name, metric string) {
		r := row{driver, metric}
		if driver != "mlx5" && !slices.Contains(rows, r) {
			rows = append(rows, r)
		}
		names[r] = append(names[r], name)
	})
	var table strings.Builder
	table.WriteString("| Driver | Metric | Statistics |\n|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&table, "| %s | %s | %s |\n", r.driver, descriptor.Code(r.metric), descriptor.Code(names[r]...))
	}
	return table.String()
}
