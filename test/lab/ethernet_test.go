//go:build lab

package lab

import (
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// These are values of pddr.monitor_opcode, from the table in the driver's en_ethtool.c.
const (
	badSignalIntegrity = 15
	cableUnplugged     = 1024
)

// slowEthernetMetrics selects what is asked of a netdev only every five minutes, and when its link changes.
var slowEthernetMetrics = instrument.WithMetrics(semconv.PortQoSInfo, semconv.PortFECBlocks, semconv.PortLinkDownInfo)

// These are the firmware commands of each question, by the driver's en_dcbnl.c, en_stats.c and en_ethtool.c.
var (
	dcbSettings    = guest.Commands{"QTCT": 8, "QETCR": 17, "PFCC": 1, "PPTB": 1, "PBMC": 1}
	fecStatistics  = guest.Commands{"PPLM": 2, "PPCNT": 2}
	linkDownReason = guest.Commands{"PDDR": 1}
)

// wantCost checks the firmware commands of one collection.
func wantCost(t *testing.T, f *guest.Function, l *library, parts ...guest.Commands) {
	t.Helper()
	if diff := gocmp.Diff(together(parts...), f.Cost(func() { l.collect(0) })); diff != "" {
		t.Errorf("firmware commands, -want +got:\n%s", diff)
	}
}

// setLink changes a link, and waits until its netdev shows that.
func setLink(t *testing.T, f *guest.Function, up bool) {
	t.Helper()
	f.SetLink(up)
	guest.Until(t, "the netdev's carrier has changed", func() bool {
		return (guest.ReadFile(t, "/sys/class/net/"+f.Netdev()+"/carrier") == "1") == up
	})
}

func TestEthernetSettingsAreReadAgainOnlyWhenTheLinkChanges(t *testing.T) {
	port := guest.AddPort(t, guest.RoCE)
	port.Set("phy.rs_fec_corrected_blocks=5000000007 phy.rs_fec_uncorrectable_blocks=3")
	l := startLibrary(t, slowEthernetMetrics)
	first := []string{
		"port.qos.info mlx5_0 eth0 none pcp -> 1",
		"port.fec.blocks mlx5_0 eth0 corrected -> 5000000007",
		"port.fec.blocks mlx5_0 eth0 uncorrectable -> 3",
		"port.link_down.info -> none",
	}
	wantCost(t, port, l, roceState, dcbSettings, fecStatistics)
	l.want(first...)

	guest.Sh(t, "dcb pfc set dev eth0 prio-pfc 3:on 5:on; dcb app add dev eth0 dscp-prio 26:3")
	wantText(t, guest.Sh(t, "dcb pfc show dev eth0; dcb -N app show dev eth0"), "2:off 3:on 4:off 5:on", "dscp-prio 26:3")
	if pfc, trust := port.Get("pfcc.pfctx"), port.Get("qpts.trust_state"); pfc != 1<<3|1<<5 || trust != 2 {
		t.Errorf("the firmware has PFC %#b and trust %d", pfc, trust)
	}
	port.Set("phy.rs_fec_corrected_blocks=5000000020 phy.rs_fec_uncorrectable_blocks=4")
	wantCost(t, port, l, roceState)
	l.want(first...)

	port.Set("pddr.monitor_opcode=%d", badSignalIntegrity)
	setLink(t, port, false)
	wantText(t, guest.Sh(t, "ethtool eth0"), "Link detected: no (Bad signal integrity")
	port.WaitForState("DOWN")
	wantCost(t, port, l, roceState, dcbSettings, fecStatistics, linkDownReason)
	l.want("port.link_down.info mlx5_0 eth0 signal_integrity -> 1", "port.qos.info 3,5 dscp -> 1")

	guest.Sh(t, "dcb app del dev eth0 dscp-prio 26:3")
	setLink(t, port, true)
	l.collect(0) // Settings that have changed are reported one collection later, together with those of all other ports.
	l.want("port.link_down.info -> none", "port.qos.info 3,5 pcp -> 1", "sum port.qos.info -> 1",
		"port.fec.blocks corrected -> 5000000020", "port.fec.blocks uncorrectable -> 4")
	l.log.Want(t)
}

func TestEthernetSettingsOfEachMemberOfABond(t *testing.T) {
	card := guest.AddCard(t, guest.RoCE, 2)
	card.Bond("bond0", "active-backup")
	first, second := card.Ports[0], card.Ports[1]
	first.Set("phy.rs_fec_uncorrectable_blocks=11")
	second.Set("phy.rs_fec_uncorrectable_blocks=22 pddr.monitor_opcode=%d", cableUnplugged)
	guest.Sh(t, "dcb pfc set dev %[1]s prio-pfc 3:on; dcb app add dev %[1]s dscp-prio 26:3", second.Netdev())
	l := startLibrary(t, slowEthernetMetrics)
	l.want(lines("port.qos.info %s none pcp -> 1", first.Netdev()),
		lines("port.qos.info %s 3 dscp -> 1", second.Netdev()),
		lines("port.fec.blocks %s uncorrectable -> 11", first.Netdev()),
		lines("port.fec.blocks %s uncorrectable -> 22", second.Netdev()),
		"port.link_down.info -> none")

	setLink(t, second, false)
	l.want(lines("port.link_down.info %s %s no_cable -> 1", first.Device(), second.Netdev()), "sum port.link_down.info -> 1")
	l.log.Want(t)
}
