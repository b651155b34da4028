package topology

import (
	"strconv"

	"github.com/otelrdma/otelrdma/internal/host"
)

// AppendStateMark appends bytes that differ from the last ones whenever the netdev has been set up or down, has gained or
// lost its carrier, or has passed its name to another. It takes no lock and asks no driver.
//
// The kernel counts a change of the carrier right after it has made it (netif_carrier_on and netif_carrier_off in
// net/sched/sch_generic.c), whereas operstate follows up to a second later.
func AppendStateMark(mark []byte, host *host.Host, netdev string) ([]byte, error) {
	dir := netdevDir(netdev)
	id, err := host.Kernel().Identify(dir)
	if err != nil {
		return mark, err
	}
	mark = append(strconv.AppendUint(mark, id, 10), ' ')
	var buffer [32]byte
	for _, file := range []string{"/flags", "/carrier_changes"} {
		content, err := host.Read(dir+file, buffer[:])
		if err != nil {
			return mark, err
		}
		mark = append(mark, content...)
	}
	return mark, nil
}

// NetdevsThatDecideState returns the netdevs whose state a port's may follow: the carrier's members, and the netdev above
// them. That need not be a bond, since an adapter also joins its ports for a team.
func (c Carrier) NetdevsThatDecideState(host *host.Host) []string {
	if c.IsBond() {
		return append([]string{c.Name}, c.Members...)
	}
	master, err := host.Kernel().LinkName(netdevDir(c.Name) + "/master")
	if err != nil {
		return c.Members
	}
	return []string{master, c.Name}
}
