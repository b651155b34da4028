package ports

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/series"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// netdevFiles is the part of a port's link source that reads what sysfs says of its netdevs without the RTNL lock and
// without the firmware (net/core/net-sysfs.c, drivers/net/bonding/bond_sysfs_slave.c). A file that is not wanted is nil.
type netdevFiles struct {
	mtu     *host.File
	members []memberFiles
}

type memberFiles struct {
	netdev               string
	status, carrierDowns *host.File
}

func (p *port) openNetdevFiles(carrier topology.Carrier) (files netdevFiles) {
	open := func(metric *collect.Metric, netdev, name string) *host.File {
		if netdev == "" || !p.Wants(metric) {
			return nil
		}
		return p.kernelHost().File("sys/class/net/" + netdev + "/" + name)
	}
	files.mtu = open(p.metrics.mtu, carrier.Name, "mtu")
	for _, netdev := range carrier.Members {
		member := memberFiles{netdev: netdev, carrierDowns: open(p.metrics.carrierLosses, netdev, "carrier_down_count")}
		if carrier.IsBond() {
			member.status = open(p.metrics.memberUp, netdev, "bonding_slave/mii_status")
		}
		files.members = append(files.members, member)
	}
	return files
}

func (f *netdevFiles) report(out *collect.Output, m *metrics, portLabels *collect.Labels) {
	if f.mtu != nil {
		mtu, err := f.mtu.Uint()
		out.Fail(err)
		if err == nil {
			out.Level(m.mtu, portLabels, mtu)
		}
	}
	for _, member := range f.members {
		labels := portLabels.Text(semconv.InterfaceKey, member.netdev)
		if member.carrierDowns != nil {
			count, err := member.carrierDowns.Uint()
			out.Fail(err)
			if err == nil {
				// It falls only when the netdev is made anew.
				out.Count(m.carrierLosses, labels, series.Reading{Value: count, Rule: series.Clearable})
			}
		}
		if member.status != nil {
			up, err := readMemberStatus(member.status)
			out.Fail(err)
			if err == nil {
				out.Flag(m.memberUp, labels, up)
			}
		}
	}
}

// readMemberStatus takes the two states in between for down, as the bond does not send on such a member.
func readMemberStatus(file *host.File) (up bool, err error) {
	err = file.Parse(`"up" or "down"`, func(content []byte) bool {
		status := string(content)
		up = status == "up"
		return up || status == "down" || status == "going down" || status == "going back"
	})
	return up, err
}

func (f *netdevFiles) close() {
	f.mtu.Close()
	for _, member := range f.members {
		member.status.Close()
		member.carrierDowns.Close()
	}
}
