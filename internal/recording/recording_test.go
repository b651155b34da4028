package recording_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/record"
)

const header = `{"format":"otelrdma-recording","version":1,"moments":1}` + "\n"

// version1 must open whole in every release. Never change it: add a file for each new version.
const version1 = "testdata/version1.jsonl"

func open(t testing.TB, content []byte) *recording.Recording {
	t.Helper()
	r, err := recording.Read(bytes.NewReader(content))
	testkit.Must(t, err)
	return r
}

func read(t testing.TB, path string) []byte {
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return content
}

// take records one moment after each step.
func take(t *testing.T, k host.Kernel, redact bool, steps ...func()) []byte {
	taker, redactor := record.Taker{Config: collect.DefaultConfig()}, recording.NewRedactor()
	taker.Config.Kernel = k
	testkit.Everything(&taker.Config)
	var r recording.Recording
	for _, step := range steps {
		step()
		moment, err := taker.Take(t.Context())
		testkit.Must(t, err)
		if redact {
			redactor.Redact(moment)
		}
		testkit.Must(t, r.Add(moment))
	}
	var file bytes.Buffer
	testkit.Must(t, r.Write(&file))
	return file.Bytes()
}

func unzip(t *testing.T, file []byte) string {
	plain, err := gzip.NewReader(bytes.NewReader(file))
	testkit.Must(t, err)
	content, err := io.ReadAll(plain)
	testkit.Must(t, err)
	return string(content)
}

func TestVersion1(t *testing.T) {
	c := testkit.NewCollector(t, open(t, read(t, version1)).Play(false), testkit.Everything)
	c.Want(`
		port.io mlx5_0 transmit -> 4000
		port.state mlx5_0 -> 4
		port.physical_state mlx5_0 -> 5
		device.info mlx5_0 mlx5_core -> 1
		mlx5.out_of_buffer mlx5_0 -> 4294967295
		port.counter.enabled cc_rx_ce_pkts -> 0
		device.resource.count qp -> 3
		port.pause.frames eth0 -> 8
		owner.resource.count qp number=1 trainer job.id=7 -> 2
		owner.memory.usage [nvme_rdma] -> 4096
		owner.hw_counter trainer rc -> 5
		rds.send_queued number=1 -> 6
		rds.send_ping -> 9
		nfs.server.completions flush number=0 -> 11
		port.up in_pod network_namespace=99 -> 0
		reader.errors forbidden -> 1
		reader.errors unreadable -> 1`)
	for range 2 { // it stays at the last moment
		c.Want("mlx5.out_of_buffer mlx5_0 -> 4294967298", "rds.* -> none")
	}
}

func TestFailuresAndHangsAreReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.AddMLX5("a")
		k.AddMLX5("b")
		k.Fail(testkit.PortDir("a")+"/counters/link_downed", syscall.EACCES)
		k.Hang(t, testkit.PortDir("b")+"/counters/symbol_error")
		c := testkit.NewCollector(t, open(t, take(t, k, false, func() {}, func() {})).Play(false))
		c.Want("port.link_downed a -> none", "reader.errors a forbidden -> 1", "port.symbol_error b -> none", "port.io b transmit -> 4000")
		c.Log.Want(t, "permission denied", "no answer while recording")
		if reads := k.Reads("b/ports/1/counters/symbol_error"); reads != 1 {
			t.Errorf("%d reads got stuck in one device", reads)
		}
	})
}

func TestLoopKeepsGrowing(t *testing.T) {
	k := testkit.NewKernel()
	step := func(value string) func() {
		return func() { k.AddDevice("a", "mlx5_core", "hw_counters/out_of_buffer "+value) }
	}
	c := testkit.NewCollector(t, open(t, take(t, k, false, step("10"), step("11"), step("15"))).Play(true))
	for _, want := range []string{"10", "11", "15", "16", "20", "21"} {
		c.Want("mlx5.out_of_buffer -> " + want)
	}
}

func TestRedaction(t *testing.T) {
	k := testkit.NewKernel()
	k.AddEveryFile()
	k.AddMLX5("secret_hca")
	k.Put(testkit.DeviceDir("secret_hca"), "device/physfn -> ../secret-guid", "device/physfn/infiniband/secret_parent/x 1", "node_desc secret host")
	k.AddNetlink("mlx5_0", 1, "secret_bond", "out_of_buffer 1")
	k.Put("sys/class/net", "secret_bond/bonding/slaves secret_eth", "secret_eth/mtu 1")
	k.Sockets.Ethtool.Set("secret_eth", testkit.Value(testkit.Counters("rx_prio3_pause 1")))
	// A port that names a member of its bond, a sub-device, and a device that only its description could tell.
	k.AddMLX5("secret_lag")
	k.AddNetlink("secret_lag", 2, "secret_first", "out_of_buffer 1")
	k.Put(testkit.DeviceDir("secret_lag"), "device/net/secret_first/mtu 1")
	k.Put("sys/class/net", "secret_first/master -> ../secret_team", "secret_second/device/infiniband/secret_lag/x 1", "secret_team/bonding/mode 4",
		"secret_team/lower_secret_first/x 1", "secret_team/lower_secret_second/x 1", "secret_team/upper_secret_vlan/x 1", "secret_team/speed 200000")
	k.Sockets.Ethtool.Set("secret_second", testkit.Value(testkit.Counters("rx_prio3_pause 2")))
	k.AddDevice("secret_plane", "mlx5_core")
	k.Sockets.Devices.Set(recording.All, testkit.Value(append(k.Sockets.Devices[recording.All].Value, nldev.Device{Name: "secret_plane", Index: 3, Parent: "secret_lag"})))
	k.AddDevice("secret_soft", "")
	k.Put(testkit.DeviceDir("secret_soft"), "node_desc secret host")
	k.Put("sys/class/rtrs-server/secret/paths/gid:fe80:0000:0000:0000:5ec2:e700:0000:0001@ip:203.0.113.9", "hca_name secret_hca", "hca_port 1", "stats/rdma 1 2 3 4")
	k.Write("proc/self/mountstats", "device secret mounted on /secret with fstype ext4\n"+
		testkit.Mount("secret.corp:/secret", "/secret", "vers=3,mountaddr=203.0.113.9", 5)+testkit.Mount("[2001:db8:5ec2::1]:/a", "/b", "vers=3", 6))
	k.Write("proc/self/mounts", "secret.corp:/secret /secret nfs rw,proto=rdma,clientaddr=203.0.113.8,addr=203.0.113.9 0 0\n"+
		"[2001:db8:5ec2::1]:/a /b nfs proto=rdma,addr=2001:db8:5ec2::1 0 0\n")
	k.SetRDSCounters("send_queued 1")
	k.SetRDSTable(10001, testkit.RDSConnection(2, 2, "203.0.113.8", "203.0.113.9", "tcp", 4, 0))
	k.SetRDSTable(10011, testkit.RDSConnection(2, 2, "2001:db8:5ec2::1", "2001:db8:5ec2::2", "tcp", 4))
	k.SetRDSTable(10012, testkit.RDSMessage("::ffff:203.0.113.8", "::ffff:203.0.113.9", 0))
	k.SetRDSTable(10013)
	k.SetRDSTable(10014)
	k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{Holdings: []nldev.Holding{{Owner: nldev.Owner{PID: 5}, Type: "qp", Count: 1}}}))
	k.Sockets.Processes.Set("5", testkit.Value(host.Process{Name: "secret", Cgroups: "0::/secret/pod5ec25ec2-0000-0000-0000-000000000000/" + strings.Repeat("5ec2", 16)}))

	file := take(t, k, true, func() {}, func() {})
	c := testkit.NewCollector(t, open(t, file).Play(false), testkit.Everything)
	redacted, plain := c.Points(), testkit.NewCollector(t, k, testkit.Everything).Points()
	for _, secret := range []string{"secret", "5ec2", "203.0.113", "192.0.2", "0c42:a103", "backup", "010200C0"} {
		if strings.Contains(unzip(t, file)+redacted.String(), secret) {
			t.Errorf("%q is in the recording", secret)
		}
	}
	summary := func(points testkit.Points) map[string]int64 {
		sums := map[string]int64{}
		for _, p := range points {
			sums[p.Name] += p.Int + int64(p.Attributes.Len())
		}
		return sums
	}
	if diff := cmp.Diff(summary(plain), summary(redacted)); diff != "" {
		t.Errorf("-plain +redacted:\n%s", diff)
	}
	if first, second := redacted.Values(), c.Points().Values(); !cmp.Equal(first, second) {
		t.Errorf("the stand-ins change between moments:\n%s", cmp.Diff(first, second))
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	whole := take(t, testkit.NewKernel(), false, func() {})
	var bomb bytes.Buffer
	compressor := gzip.NewWriter(&bomb)
	_, err := compressor.Write(append([]byte(header), make([]byte, 17<<20)...))
	testkit.Must(t, errors.Join(err, compressor.Close()))
	for content, want := range map[string]string{
		"":                                     "not made by",
		`{"format":"other"}`:                   "not made by",
		strings.Replace(header, "1", "2", 1):   "format version 2",
		header:                                 "has 0 moments and announces 1",
		header + `{"files":[]}`:                "moment 1",
		string(whole[:len(whole)-4]):           "unexpected EOF",
		bomb.String():                          "exceeds the limit",
		header + strings.Repeat("{}\n", 10001): "limit of 10000 moments",

		header + `{"devices":{"all":{"value":[{}` + strings.Repeat(",{}", 1<<20) + `]}}}`: "exceeds the limit",
	} {
		if _, err := recording.Read(strings.NewReader(content)); !errors.Is(err, fault.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

// FuzzReplay takes whatever opens through the whole engine, and through the redactor.
func FuzzReplay(f *testing.F) {
	f.Add(read(f, version1))
	f.Add([]byte(header + `{"inside":{"1":null},"files":{"../../etc/passwd":{"value":"x"}}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		if r, err := recording.Read(bytes.NewReader(content)); err == nil {
			c := testkit.NewCollector(t, r.Play(true), testkit.Everything)
			for range 3 {
				c.Points()
			}
			take(t, r.Play(false), true, func() {})
		}
	})
}

func TestOneHungNetdevCostsNoDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		for i, name := range []string{"a", "b"} {
			k.AddMLX5(name)
			k.AddNetlink(name, uint32(i), "eth"+name, "out_of_buffer 1")
		}
		k.Hang(t, "ethtool/etha")
		file := take(t, k, false, func() {}, func() { k.Put(testkit.PortDir("b"), "counters/symbol_error 9") })
		c := testkit.NewCollector(t, open(t, file).Play(false))
		c.Points()
		c.Want("port.symbol_error b -> 9", "sum port.up -> 2")
	})
}
