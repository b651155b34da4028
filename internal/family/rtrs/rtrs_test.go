package rtrs_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestClient(t *testing.T) {
	k := testkit.NewKernel()
	dir := k.AddRTRS("s1")
	c := testkit.NewCollector(t, k)
	c.Want(`
		rtrs.requests client s1 mlx5_0 number=1 read ` + testkit.RTRSPath + ` -> 10
		rtrs.io write -> 8192
		rtrs.inflight -> 3
		rtrs.failovers -> 1
		rtrs.reconnects success -> 2
		rtrs.reconnects failure -> 5
		rtrs.cpu_migrations from -> 15
		rtrs.cpu_migrations to -> 15
		rtrs.path.up -> 1
		rtrs.heartbeat.latency -> 0.000025
		rtrs.session.info min-inflight -> 1`)

	// An operator resets everything while requests are out; one value has already passed its old self.
	k.Put(dir, "stats/rdma 1 512 30 9000 4294967293 0", "stats/reconnects 0 6", "state disconnected", "cur_latency 0 ns",
		"stats/cpu_migration_from 0 0 4 0 ", "stats/cpu_migration_to 4 0 0 0 ")
	k.Fail(dir+"/hca_name", syscall.EIO)
	c.WantConfirmed("rtrs.requests mlx5_0 read -> 11", "rtrs.requests write -> 50", "rtrs.inflight -> none", "rtrs.reconnects failure -> 11",
		"rtrs.cpu_migrations from -> 19", "rtrs.path.up -> 0", "rtrs.heartbeat.latency -> none")

	k.Hook(dir+"/hca_name", nil)
	k.Put(dir, "stats/rdma 1 2 junk")
	c.Want("rtrs.requests read -> 11", "rtrs.reconnects failure -> 11")
	c.Log.Want(t, "hca_name", "stats/rdma")
	k.Remove(dir)
	c.Want("rtrs.requests -> none")

	k.AddRTRS("s1")
	testkit.NewCollector(t, k, func(c *collect.Config) { c.Devices.Exclude = []string{"mlx5_0"} }).Want("rtrs.io -> none")
}

func TestSignedValues(t *testing.T) {
	k := testkit.NewKernel()
	dir := k.AddRTRS("s1")
	k.Put(dir, "stats/reconnects -1 0", "stats/cpu_migration_to -2 0 0 0")
	c := testkit.NewCollector(t, k)
	c.Want("rtrs.reconnects success -> 0", "rtrs.cpu_migrations to -> 4294967294")
	k.Put(dir, "stats/reconnects 0 0", "stats/cpu_migration_to 3 0 0 0")
	c.WantConfirmed("rtrs.reconnects success -> 0", "rtrs.cpu_migrations to -> 4294967299")
}

func TestServerFormats(t *testing.T) {
	for line, inflight := range map[string]string{"1 2 3 4 5": "5", "1 2 3 4n 0": "none", "1 2 3 4": "none"} {
		k := testkit.NewKernel()
		k.Put("sys/class/rtrs-server/s1/paths/gid:fe80::1@gid:fe80::2", "hca_name mlx5_0", "hca_port 2", "stats/rdma "+line)
		c := testkit.NewCollector(t, k)
		c.Want("rtrs.requests server number=2 write -> 3", "rtrs.io write -> 4", "rtrs.inflight -> "+inflight, "rtrs.failovers -> none", "rtrs.path.up -> none")
		c.Log.Want(t)
	}
}

func TestMigrations(t *testing.T) {
	const holes = `rtrs.cpu_migrations from logical_number=8 -> 3
		rtrs.cpu_migrations from logical_number=0 -> 0
		rtrs.cpu_migrations from logical_number=9 -> none
		rtrs.cpu_migrations to logical_number=0 -> 15`
	for name, c := range map[string]struct{ possible, from, joint, want, message string }{
		"a mask with holes": {possible: "0-1,8-9", from: "0 12 3 0 \n", want: holes},
		"the older file":    {joint: "     CPU0 CPU1 CPU8 CPU9\nfrom: 0 12 3 0\nto  : 15 0 0 0\n", want: holes},
		"cut inside a number": {
			possible: "0-499", from: strings.Repeat("1234567890 ", 372) + "123", message: "372 of 500 CPUs",
			want: "rtrs.cpu_migrations from -> 372 points\nsum rtrs.cpu_migrations from -> 459259255080",
		},
		"cut in the last column": {
			possible: "0-372", from: strings.Repeat("1234567890 ", 372) + "123", message: "372 of 373", want: "rtrs.cpu_migrations from -> 372 points",
		},
		"the older file, cut": {
			joint: "     CPU0 CPU1 CPU2\nfrom: 1 2 3\nto  : 4 5", message: "1 of 3", want: "sum rtrs.cpu_migrations from -> 6\nrtrs.cpu_migrations to -> 4",
		},
		"a garbled column": {possible: "0-3", from: "1 x 3 4 \n", message: "a count", want: "sum rtrs.cpu_migrations from -> 8"},
		"too many columns": {possible: "0-3", from: "1 2 3 4 5 \n", message: "4 columns", want: "rtrs.cpu_migrations from -> none"},
		"no mask to go by": {possible: "all", from: "1 2 \n", message: "cpu/possible", want: "rtrs.cpu_migrations -> none"},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.NewKernel()
			dir := k.AddRTRS("s1") + "/stats/cpu_migration"
			k.Write("sys/devices/system/cpu/possible", c.possible)
			k.Write(dir+"_from", c.from)
			if c.joint != "" {
				k.Remove(dir + "_from")
				k.Write(dir, c.joint)
			}
			collector := testkit.NewCollector(t, k, testkit.PerCPU)
			collector.Want(c.want, "rtrs.requests read -> 10")
			collector.Log.Want(t, slices.DeleteFunc([]string{c.message}, func(m string) bool { return m == "" })...)
		})
	}
}
