package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// The tests run this binary again as the command, with no variable but those that they give.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_COMMAND") != "" {
		main()
	}
	m.Run()
}

// command prepares a run of otelrdma. As in a shell, the words are first variables and then arguments.
func command(t *testing.T, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{"RUN_AS_COMMAND=1", "GORACE=atexit_sleep_ms=0", "OTELRDMA_READ_TIMEOUT=1m"}
	for len(words) > 0 && strings.Contains(words[0], "=") && !strings.HasPrefix(words[0], "-") {
		cmd.Env = append(cmd.Env, words[0])
		words = words[1:]
	}
	cmd.Args = append(cmd.Args, words...)
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

func run(t *testing.T, words ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := command(t, words...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r result) want(t *testing.T, code int, fragments ...string) result {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(r.stdout+r.stderr, fragment) {
			t.Errorf("no %q in:\n%s%s", fragment, r.stdout, r.stderr)
		}
	}
	if r.code != code {
		t.Errorf("exit status %d, want %d:\n%s%s", r.code, code, r.stdout, r.stderr)
	}
	return r
}

func show(t *testing.T, words ...string) testkit.Points {
	t.Helper()
	return testkit.FromJSON(t, []byte(run(t, append([]string{"show", "--format", "json"}, words...)...).want(t, 0).stdout))
}

func TestMistakesGetOneLine(t *testing.T) {
	receiver := testkit.Receiver(t) // If a mistake is not caught, the export goes here.
	for line, want := range map[string]string{
		"shwo":                             `unknown command "shwo"`,
		"show --per-gpu":                   "unknown flag: --per-gpu",
		"show extra":                       `"extra"`,
		"show --format xml":                "table or json",
		"show --root /no/such/place":       `root "/no/such/place": no such file`,
		"show --root main.go":              "not made by 'otelrdma record'",
		"show --root .":                    "neither sys/ nor proc/",
		"show --demo --root /":             "give one",
		"show --families nope":             `"nope" matches no family`,
		"show --without-metrics rdma.x.*":  "matches no metric",
		"show --devices [ --max-series -1": "not a valid glob; max series",
		"show --read-timeout 5":            "--read-timeout",
		"OTELRDMA_PER_CPU=maybe show":      "OTELRDMA_PER_CPU: \"maybe\" is not true or false",
		"top --interval 0":                 "--interval",
		"run --listen 9464":                "such as :9464",
		"doctor --listen 9464":             "such as :9464",
		"run --once --count-from-zero":     "every counter as 0",
		"record a -o b":                    "give one",
		"record -n 0":                      "--count",
		"run --once --listen 127.0.0.1:0":  "leave out --listen",

		"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta run --once": "cumulative",
		"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=dleta run":        `"dleta" is not one of`,
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/json run":                          "OTEL_EXPORTER_OTLP_PROTOCOL",
		"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=htp://collector run":            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: expected a URL",
		"OTEL_EXPORTER_OTLP_COMPRESSION=zstd run":                            "gzip, none",
		"OTEL_METRIC_EXPORT_INTERVAL=10s run":                                "milliseconds",
		"OTEL_EXPORTER_OTLP_HEADERS=hunter2 run":                             "entry 1 is not name=value",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=main.go run":                         "no PEM certificate",
		"OTEL_EXPORTER_OTLP_CLIENT_KEY=hunter2 run":                          "set both",
		"OTEL_RESOURCE_ATTRIBUTES=zone run":                                  "OTEL_RESOURCE_ATTRIBUTES",
		"OTEL_METRICS_EXPORTER=none run":                                     "nowhere",
	} {
		r := run(t, append([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL}, strings.Fields(line)...)...).want(t, exitUsage, want)
		if r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || strings.Contains(r.stderr, "hunter2") {
			t.Errorf("%s printed:\n%s%s", line, r.stdout, r.stderr)
		}
	}
}

func TestVersion(t *testing.T) { run(t, "version").want(t, 0, "otelrdma 0.") }

func TestShow(t *testing.T) {
	root := testkit.EveryFile(t)
	run(t, "show", "--root", root).want(t, 0, "METRIC", "mlx5_0/1", "900 samples", "<=8191:800 more:100")
	run(t, "OTELRDMA_FORMAT=json", "OTELRDMA_METRICS=rdma.port.io,rdma.sdp.poll*", "OTELRDMA_ROOT=/overridden", "OTELRDMA_PERCPU=1",
		"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta", "show", "--root", root).want(t, 0,
		`{"name":"rdma.port.io","unit":"By","kind":"counter","value":4000,"attributes":{"network.io.direction":"transmit","rdma.device.name":"mlx5_0","rdma.port.number":1}}`,
		`{"name":"rdma.sdp.poll_hit_usec","unit":"s","kind":"histogram","bounds":[0.000001,0.000003,`, `"counts":[0,50,10,`, "OTELRDMA_PERCPU is not a setting")
	if r := run(t, "show", "--root", t.TempDir(), "--format", "json").want(t, 0, "no RDMA", "--demo"); r.stdout != "" {
		t.Errorf("not JSON: %s", r.stdout)
	}
	show(t, "--root", root, "--without-devices", "rxe0, mlx5_0").Want(t, "port.* -> none")
	demo := show(t, "--demo", "--per-cpu")
	for _, query := range []string{"port.io", "mlx5.*", "port.pause.*", "owner.*", "rds.send_queued number=1", "sdp.send_size", "rtrs.io", "nfs.client.sends", "nfs.server.read.duration"} {
		if len(demo.Select(query)) == 0 {
			t.Errorf("the demo has no %s", query)
		}
	}
	demo.Want(t, "reader.errors -> none")
	show(t, "--demo", "--owners=false").Want(t, "owner.* -> none")
	run(t, "show", "--root", root, "--metrics", "rdma.owner.*").want(t, 0, "--owners")
	run(t, "__complete", "show", "--families", "rds,").want(t, 0, "rds,rtrs\n")
	run(t, "__complete", "doctor", "--format", "").want(t, 0, "text\njson\n")
}

func TestShowFailsOnlyIfNothingCouldBeRead(t *testing.T) {
	k := testkit.NewKernel()
	k.Write("proc/net/sdpstats", "garbage\n")
	root := k.Tree(t, nil)
	run(t, "show", "--root", root).want(t, exitFailure, "sdpstats", "rdma.reader.up", "nothing could be read")
	run(t, "show", "--root", root, "--without-metrics", "rdma.reader.*").want(t, exitFailure, "nothing could be read")
	k.AddMLX5("mlx5_0")
	run(t, "show", "--root", k.Tree(t, nil)).want(t, 0, "sdpstats", "rdma.port.io")
}

func TestFilesCopiedByPeopleReadLikeCleanOnes(t *testing.T) {
	k := testkit.NewKernel()
	k.AddEveryFile()
	clean := show(t, "--per-cpu", "--root", k.Tree(t, nil)).Values()
	for name, edit := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"no final newline": func(s string) string { return strings.TrimRight(s, " \n") },
		"spaces for tabs":  strings.NewReplacer("\t", "    ").Replace,
		"a BOM":            func(s string) string { return "\ufeff" + s },
		"blank lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n\n") },
	} {
		if diff := cmp.Diff(clean, show(t, "--per-cpu", "--root", k.Tree(t, edit)).Values()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("evil\x1b[2J\u009b\xff", "", "counters/link_downed 255", "counters/symbol_error \x1b[31m")
	k.AddRTRS("s\x1b]0;title\a\xfe")
	root := k.Tree(t, nil)
	for _, line := range []string{"show", "show --format json", "doctor", "doctor --format json", "top -n 1 --interval 10ms"} {
		r := run(t, append(strings.Fields(line), "--root", root)...)
		if output := r.stdout + r.stderr; strings.ContainsAny(output, "\x1b\a\u009b") || !utf8.ValidString(output) || !strings.Contains(output, `xff`) {
			t.Errorf("%s printed %q", line, output)
		}
	}
	receiver := testkit.Receiver(t)
	run(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL, "run", "--once", "--root", root).want(t, 0)
	testkit.Received(receiver).Want(t, "port.link_downed evil\x1b[2J\u009b\\xff -> 255")

	file := filepath.Join(t.TempDir(), "recording")
	run(t, "record", file, "-n", "1", "--root", root).want(t, 0)
	if diff := cmp.Diff(show(t, "--root", root).Values(), show(t, "--root", file).Values()); diff != "" {
		t.Error(diff)
	}
}

func TestRecord(t *testing.T) {
	root := testkit.EveryFile(t)
	file := filepath.Join(t.TempDir(), "host")
	run(t, "record", "-o", file, "--interval", "0", "--root", root).want(t, 0, "wrote 3 moments")
	if diff := cmp.Diff(show(t, "--per-cpu", "--root", root).Values(), show(t, "--per-cpu", "--root", file).Values()); diff != "" {
		t.Error(diff)
	}
	testkit.Must(t, os.WriteFile(file, []byte(run(t, "record", "-o", "-", "-n", "1", "--redact", "--root", file).want(t, 0).stdout), 0o600))
	show(t, "--root", file).Want(t, "nfs.client.sends host1.example -> 300", "rtrs.io session1 write -> 8192", "device.info 0200:0000:0000:0001 -> 1")
	t.Chdir(t.TempDir())
	run(t, "record", "-n", "1", "--root", root).want(t, 0, "wrote 1 moment to host.otelrdma")
	run(t, "record", "-n", "1", "--root", root).want(t, exitFailure, "host.otelrdma exists")
	run(t, "OTELRDMA_OUTPUT=other", "record", "-n", "1", "--root", root).want(t, 0, "moment to other")
	run(t, "OTELRDMA_OUTPUT=other", "record", "mine", "-n", "1", "--root", root).want(t, 0, "moment to mine")

	// A copy keeps its original's times, and so its rates; after its end there are none.
	run(t, "record", file, "--demo", "--interval", "0").want(t, 0)
	frames := strings.Split(run(t, "top", "--root", file, "-n", "3", "--interval", "10ms").want(t, 0).stdout, "otelrdma ")[1:]
	if !strings.Contains(frames[1], "142Gb/s  71%") || strings.Contains(frames[2], "b/s") {
		t.Errorf("frames:\n%s", frames)
	}
	run(t, "record", "/no/such/place/file", "--root", root).want(t, exitFailure, "no such file")
}

func TestDoctor(t *testing.T) {
	k := testkit.NewKernel()
	k.AddEveryFile()
	receiver := testkit.Receiver(t)
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL
	run(t, endpoint, "doctor", "--root", k.Tree(t, nil)).want(t, 0, "ok       port mlx5_0", "ok       mlx5", "absent   rds", "modprobe rds_rdma", "takes exports")
	for _, off := range []string{"OTEL_SDK_DISABLED=true", "OTEL_METRICS_EXPORTER=none"} {
		run(t, endpoint, off, "doctor", "--root", k.Tree(t, nil)).want(t, 0, "sends nothing", "unset "+strings.Split(off, "=")[0])
	}
	if exports := receiver.Exports(); len(exports) != 1 || len(exports[0].Points) > 0 {
		t.Errorf("the probe sent %+v", exports)
	}
	run(t, "doctor", "--listen", ":9464", "--node-name", "a", "--count-from-zero", "--root", k.Tree(t, nil)).want(t, 0, "would serve Prometheus")
	run(t, endpoint, "OTEL_METRICS_EXPORTER=none", "doctor", "--listen", ":9464", "--root", k.Tree(t, nil)).want(t, 0, "would serve Prometheus")
	run(t, "OTEL_SDK_DISABLED=true", "doctor", "--listen", ":9464", "--root", k.Tree(t, nil)).want(t, 0, "unset OTEL_SDK_DISABLED")
	run(t, "doctor", "--devices", "mlx5_9", "--root", k.Tree(t, nil)).want(t, exitFailure, "the filters leave out")
	run(t, "doctor", "--root", t.TempDir()).want(t, exitFailure, "no RDMA was found")

	k.Put(testkit.DeviceDir("mlx5_0"), "device/current_link_width 8", "device/max_link_width 16")
	k.AddDevice("in_a_pod", "mlx5_core")
	run(t, "doctor", "--format", "json", "--root", k.Tree(t, nil)).want(t, exitFailure, `{"healthy":false,"findings":[{"verdict":`,
		`{"verdict":"note","family":"port","device":"mlx5_0","message":"the PCIe link has 8 lanes of a possible 16`, "mount the host's /sys")
}

func TestTopThroughAPipe(t *testing.T) {
	r := run(t, "top", "--demo", "-n", "30", "--interval", "10ms").want(t, 0, "mlx5_0/1", "Gb/s", "! rising: symbol_error", "RDS ", "SDP ", "RTRS ", "NFS ")
	frames := strings.Split(r.stdout, "otelrdma ")[1:]
	for _, frame := range frames { // These include the frames in which the recording starts over.
		if strings.Contains(frame, " 0b/s") {
			t.Errorf("the counters have stopped:\n%s", frame)
		}
	}
	for line := range strings.Lines(r.stdout) {
		if utf8.RuneCountInString(line) > 81 || strings.Contains(line, "\x1b") {
			t.Errorf("line %q", line)
		}
	}
	// The recording's second step is 71% of 200 Gb/s.
	if len(frames) != 30 || !strings.Contains(frames[1], "142Gb/s  71%") {
		t.Errorf("%d frames, the second:\n%s", len(frames), frames[1])
	}
	run(t, "top", "--demo", "--essential-metrics", "-n", "1", "--interval", "10ms").want(t, 0, "mlx5_0/1 up", "RDS ", "SDP ")
	run(t, "top", "--demo", "--metrics", "rdma.rds.send_queued", "-n", "1", "--interval", "10ms").want(t, 0, "RDS ")
	run(t, "top", "--demo", "--per-cpu", "-n", "1", "--interval", "10ms").want(t, 0, "RDS SENT", "NFS WC")
	run(t, "top", "-n", "1", "--interval", "10ms", "--root", t.TempDir()).want(t, 0, "No RDMA")
}
