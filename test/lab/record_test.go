//go:build lab

package lab

import (
	"os"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/kernel"
	"github.com/otelrdma/otelrdma/internal/record"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/guest"
)

func TestRecordingReplaysTheHost(t *testing.T) {
	everything(t)
	const flags = " --rds-peers --owners --ebpf" + steady
	guest.Sh(t, "otelrdma record /tmp/plain -n 2 --read-timeout 20s %[1]s; otelrdma record /tmp/redacted --redact -n 2 --read-timeout 20s %[1]s", flags)
	live, _ := show(t, "otelrdma show"+flags)
	replayed, messages := show(t, "otelrdma show --root /tmp/plain"+flags)
	if diff := gocmp.Diff(settled(live), settled(replayed)); diff != "" || messages != "" {
		t.Errorf("-live +replayed:\n%s%s", diff, messages)
	}
	redacted, messages := show(t, "otelrdma show --root /tmp/redacted"+flags)
	if len(redacted) != len(live) || messages != "" {
		t.Errorf("%d points from the redacted recording, %d live\n%s", len(redacted), len(live), messages)
	}
	plain, content := guest.Sh(t, "zcat </tmp/plain"), guest.Sh(t, "zcat </tmp/redacted")+redacted.String()
	for _, secret := range []string{"192.0.2", "roce1", `"s1"`, "trainer", "11111111", containerID, "/mnt/a", "0200:0000:0000:0101"} {
		if !strings.Contains(plain, secret) || strings.Contains(content, secret) {
			t.Errorf("%q should be in the plain recording, and not in the redacted one", secret)
		}
	}
	if strings.Contains(plain, "tracefs") {
		t.Error("the recording has mounts that no reader uses")
	}
}

func TestDoctor(t *testing.T) {
	hca := guest.LoadHCA(t, 3)
	guest.Sh(t, "otelrdma doctor --read-timeout 20s")
	hca.Set(0, "link_downed 255")
	hca.Set(1, "fail 1")
	report := guest.Sh(t, "otelrdma doctor --read-timeout 20s || echo exit $?")
	for _, want := range []string{
		"link_downed is stuck", "perfquery -R -C mlx5_0 -P 1", "problem  port mlx5_1", "ok       port mlx5_2", "exit 1",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in:\n%s", want, report)
		}
	}
	// The remedy works as it is printed.
	guest.Sh(t, "otelrdma doctor --devices mlx5_2 --read-timeout 20s | sed -n 's/.*as root: //p' | sh -e")
	points, _ := show(t, "otelrdma show --devices mlx5_2")
	points.Want(t, "sum port.counter.enabled -> 7")
}

// madeUpSDP adds the files of a driver that no current kernel runs.
type madeUpSDP struct {
	kernel.Kernel
	step int
}

func (k *madeUpSDP) ReadFile(path string, buffer []byte) ([]byte, error) {
	if content, ok := map[string]string{"proc/net/sdpstats": testkit.SDPStats(k.step), "proc/net/sdp": testkit.SDPSockets}[path]; ok {
		return []byte(content), nil
	}
	return k.Kernel.ReadFile(path, buffer)
}

// BenchmarkDemoRecording is no benchmark, but must not run with the tests: "make demo-recording" runs it.
func BenchmarkDemoRecording(b *testing.B) {
	hca := guest.LoadHCA(b, 0)
	hca.Do("add 0 mlx5_0 pci=0:5")
	hca.Do("add 1 mlx5_1 roce pci=1:0")
	rds := guest.NewRDS(b, guest.AddressA, guest.AddressB, 0)
	guest.RTRS(b, guest.AddressB, guest.AddressC)
	guest.NFS(b, "/mnt/data", "")
	spawn(b, systemdPod(podOne), "lab.test hold trainer mlx5_1 16 0")
	spawn(b, systemdPod(podTwo), "lab.test hold loader rxe0 2 16777216")
	host := &madeUpSDP{Kernel: kernel.OpenDirectory("/")}
	defer host.Close()
	taker := record.Taker{Config: collect.DefaultConfig()}
	testkit.Everything(&taker.Config)
	taker.Config.Kernel, taker.Config.ReadTimeout = host, patience
	taker.Config.OnError = func(err error) { b.Error(err) }

	var r recording.Recording
	var first, second int64 // in units of four bytes
	start := time.Now().UTC().Truncate(time.Minute)
	for step, load := range []int64{50, 55, 62, 71, 84, 93, 95, 94, 80, 58, 31, 22, 35} {
		const onePercent = 25_000_000_000 / 4 / 100
		first, second, host.step = first+load*onePercent, second+(110-load)*onePercent, step+1
		congestion := int64(step * step)
		hca.Set(0, lines("port_xmit_data %d port_rcv_data %d port_xmit_packets %d port_rcv_packets %d port_xmit_wait %d symbol_error %d",
			first, first*9/10, first/1024, first/1138, congestion*900, step/3))
		hca.Set(1, lines(`port_xmit_data %d port_rcv_data %d port_xmit_packets %d port_rcv_packets %d rx_prio3_bytes %d tx_prio3_bytes %d
			np_ecn_marked_roce_packets %d np_cnp_sent %d rx_pause %d rx_pause_duration %d rx_corrected_bits_phy %d`,
			second/3, second, second/3072, second/1024, second*4, second*4/3, congestion*410, congestion*95, congestion*60, congestion*1100, step*1800))
		hca.Do("interrupt 0 %d", load)
		for cpu := range 2 {
			guest.OnCPU(b, cpu, func() {
				rds.Exchange(int(load)/(cpu+1), 1000)
				guest.Direct(b, guest.Disk, int(load)/2, int(load)/3, 4096)
				guest.Direct(b, "/mnt/data/file", int(load)/8, 2, block)
			})
		}
		moment, err := taker.Take(b.Context())
		guest.Must(b, err)
		if moment.Time = start.Add(time.Duration(step) * time.Second); step > 0 { // the first only attaches the probes
			guest.Must(b, r.Add(moment))
		}
	}
	file, err := os.Create("/out/demo.otelrdma")
	guest.Must(b, err)
	guest.Must(b, r.Write(file))
	guest.Must(b, file.Close())
}
