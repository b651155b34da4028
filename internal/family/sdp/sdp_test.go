package sdp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const path = "proc/net/sdpstats"

func host(stats string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.Write(path, stats)
	return k
}

func TestFile(t *testing.T) {
	k := host(testkit.SDPStats(1) + "novel line : 8\n")
	k.Write("proc/net/sdp", testkit.SDPSockets)
	points := testkit.NewCollector(t, k).Points()
	points.Want(t, `
		sdp.tx_bytes -> 5000000
		sdp.sendmsg -> 900
		sdp.rx_wq -> 0
		sdp.post_send SDP_MID_DATA -> 890
		sdp.zcopy_tx_timeout -> 1
		sdp.zcopy_cross_send -> 2
		sdp.zcopy_tx_aborted -> 3
		sdp.zcopy_tx_error -> 0
		sdp.fmr_alloc_error -> none
		sdp.other -> 8
		sdp.send_size.samples -> 900
		sdp.poll_hit_usec -> 0.00014
		sdp.socket.count established -> 2
		sdp.socket.count listen -> 1
		sdp.socket.queue.size receive -> 17
		sdp.socket.queue.size transmit -> 512`)
	size := points.One(t, "sdp.send_size")
	poll := points.One(t, "sdp.poll_hit_usec")
	if size.Bounds[12] != 8191 || size.Counts[12] != 800 || size.Counts[24] != 100 || len(size.Counts) != 25 || size.Float != 800*4096+100<<24 {
		t.Errorf("send_size: %+v", size)
	}
	if !slices.Equal(poll.Bounds[:3], []float64{1e-6, 3e-6, 7e-6}) || poll.Counts[1] != 50 {
		t.Errorf("poll_hit_usec: %+v", poll)
	}
	testkit.NewCollector(t, k, testkit.PerCPU).Want("sdp.sendmsg -> 2 points", "sdp.sendmsg number=1 -> 300", "sdp.recvmsg number=0 -> 0", "sdp.rx_int_count -> 70")
}

func TestWrapOrReset(t *testing.T) {
	file := func(lines ...string) string { return strings.Join(lines, "\n") }
	for name, c := range map[string]struct{ before, after, want string }{
		"a wrap, printed as signed": {"post_recv : -10\nnagle timer : 5", "post_recv : 20\nnagle timer : 6", "sdp.post_recv -> 4294967316"},
		"another counter's fall proves a reset": {
			"post_recv : -10\nnagle timer : 5\ninline sends : 1", "post_recv : 20\nnagle timer : 4\ninline sends : 9",
			"sdp.post_recv -> 4294967306\nsdp.nagle_timer -> 9\nsdp.inline_sends -> 10",
		},
		"so does a 64-bit value": {"rx_bytes : 9000000000\npost_recv : -10", "rx_bytes : 1\npost_recv : 20", "sdp.post_recv -> 4294967306\nsdp.rx_bytes -> 9000000001"},
		"memcpy_count does not":  {"memcpy_count : 10\npost_recv : 5", "memcpy_count : 4\npost_recv : 6", "sdp.post_recv -> 6\nsdp.memcpy_count -> 4294967300"},
		"each CPU wraps on its own": {
			file("sdp_sendmsg() calls : -2", "CPU sendmsg:", "0 | - 4294967295", "1 | - 4294967295"),
			file("sdp_sendmsg() calls : 3", "CPU sendmsg:", "0 | - 1", "1 | - 2"), "sdp.sendmsg -> 8589934595",
		},
		"a CPU's row appears":   {file("CPU rx_wq:", "1 | - 5"), file("CPU rx_wq:", "1 | - 5", "2 | - 0", "3 | - 4"), "sdp.rx_wq -> 9"},
		"rows go with a reset":  {file("send_size:", "8 | - 5"), file("send_size:", " - all values are 0"), "sdp.send_size.samples -> 5"},
		"a garbled row is held": {file("post_recv : 3", "send_size:", "8 | - 5", "16 | - 1"), file("post_recv : 4", "send_size:", "8 | - ?", "16 | - 2"), "sdp.send_size.samples -> 7\nsdp.post_recv -> 4"},
	} {
		t.Run(name, func(t *testing.T) {
			k := host(c.before)
			collector := testkit.NewCollector(t, k)
			collector.Points()
			k.Write(path, c.after)
			collector.WantConfirmed(c.want)
		})
	}
}

// Whichever line is garbled, no other value changes, and none falls.
func TestGarbledLineCostsItself(t *testing.T) {
	lines := strings.Split(testkit.SDPStats(1), "\n")
	clean := testkit.NewCollector(t, host(testkit.SDPStats(1))).Points().Select("sdp.*").Values()
	for i := range lines {
		garbled := strings.Join(slices.Replace(slices.Clone(lines), i, i+1, "\x00%& junk"), "\n")
		k := host(garbled)
		c := testkit.NewCollector(t, k)
		got := c.Points().Select("sdp.*").Values()
		differing := 0
		for series, want := range clean {
			if value, present := got[series]; value != want {
				differing++
				if present && !strings.Contains(lines[i], "|") {
					t.Errorf("without %q, %s is %s", lines[i], series, value)
				}
			}
		}
		c.Log.Want(t, "junk")
		if differing > 2 { // One line can feed both a histogram and the counter of its samples.
			t.Errorf("garbling %q changes %d series", lines[i], differing)
		}

		k = host(testkit.SDPStats(1))
		c = testkit.NewCollector(t, k)
		for _, content := range []string{testkit.SDPStats(1), garbled, testkit.SDPStats(1)} {
			k.Write(path, content)
			for series, value := range c.Points().Select("sdp.*").Values() {
				if value != clean[series] {
					t.Errorf("after garbling %q, %s is %s", lines[i], series, value)
				}
			}
		}
	}
}

func TestHistogramsThatAreAlwaysEmptyAreLeftOut(t *testing.T) {
	const empty = "send_size:\n - all values are 0\ninline sends : 0\nsdp_sendmsg() calls : "
	testkit.NewCollector(t, host(empty+"0")).Want("sdp.send_size.samples -> 0")
	testkit.NewCollector(t, host(empty+"9")).Want("sdp.send_size* -> none", "sdp.sendmsg -> 9")
}

func TestEmptyFilesAreNotZeros(t *testing.T) {
	k := host("")
	k.Write("proc/net/sdp", "")
	c := testkit.NewCollector(t, k)
	c.Want("sdp.* -> none", "reader.up sdp -> 0")
	c.Log.Want(t, "expected SDP statistics")
}

func TestResetsThatNoExportedValueShows(t *testing.T) {
	k := host(testkit.SDPStats(10))
	k.Put("sys/module/ib_sdp", "refcnt 0")
	c := testkit.NewCollector(t, k, func(c *collect.Config) { c.Metrics.Include = []string{"rdma.sdp.memcpy*"} })
	c.Want("sdp.* -> 400000")
	k.Write(path, testkit.SDPStats(1))
	c.WantConfirmed("sdp.* -> 440000")
	k.Remove("sys/module/ib_sdp")
	k.Put("sys/module/ib_sdp", "refcnt 0")
	k.Write(path, testkit.SDPStats(2))
	c.Want("sdp.* -> 520000")
}
