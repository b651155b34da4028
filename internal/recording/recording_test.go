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

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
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
	taker := record.Taker{Config: collect.DefaultConfig()}
	redactor := recording.NewRedactor()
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
	return write(t, &r)
}

func write(t *testing.T, r *recording.Recording) []byte {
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
	for range 2 { // The player stays at the last moment.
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

func TestBadFilesAreRefused(t *testing.T) {
	whole := take(t, testkit.NewKernel(), false, func() {})
	var bomb bytes.Buffer
	compressor := gzip.NewWriter(&bomb)
	_, err := compressor.Write(append([]byte(header), make([]byte, 17<<20)...))
	testkit.Must(t, errors.Join(err, compressor.Close()))
	for content, want := range map[string]string{
		"":                                   "not made by",
		`{"format":"other"}`:                 "not made by",
		strings.Replace(header, "1", "2", 1): "format version 2",
		header:                               "has 0 moments and announces 1",
		header + `{"devices":{"all":{"value":7}}}`:             "moment 1: devices",
		header + `{"inside":{"1":{"rds":{"1":{"value":[]}}}}}`: "moment 1: namespace 1: rds",
		header + `{"files":[]}`:                                "moment 1",
		string(whole[:len(whole)-4]):                           "unexpected EOF",
		bomb.String():                                          "exceeds the limit",
		header + strings.Repeat("{}\n", 10001):                 "limit of 10000 moments",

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
