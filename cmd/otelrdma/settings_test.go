package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestValuesThatTheSpecificationAllows(t *testing.T) {
	root := testkit.EveryFile(t)
	// In each case, ADDRESS stands for the receiver's host and port, and a semicolon separates the variables.
	for variables, overHTTP := range map[string]bool{
		otlp + "TIMEOUT=0": false,
		otlp + "METRICS_TIMEOUT=0;" + otlp + "PROTOCOL=http/protobuf":            true,
		"OTEL_METRIC_EXPORT_TIMEOUT=0":                                           false,
		"OTEL_METRIC_EXPORT_INTERVAL=2147483647":                                 false,
		"OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=0":                                    false,
		otlp + "PROTOCOL=HTTP/Protobuf":                                          true,
		otlp + "PROTOCOL=gRPC":                                                   false,
		otlp + "COMPRESSION=GZIP":                                                false,
		otlp + "COMPRESSION=None":                                                false,
		otlp + "HEADERS=a = b%2Cc , d=e=f,":                                      false,
		"OTEL_METRICS_EXPORTER=OTLP":                                             false,
		"OTEL_METRICS_EXPORTER=otlp, otlp":                                       false,
		"OTEL_SDK_DISABLED=False":                                                false,
		"OTEL_RESOURCE_ATTRIBUTES=rack = 12, b=":                                 false,
		"OTEL_RESOURCE_ATTRIBUTES=rack=Rack #4":                                  false,
		otlp + "HEADERS=x+y=b;" + otlp + "PROTOCOL=http/protobuf":                true,
		"OTEL_METRICS_EXEMPLAR_FILTER=always_on":                                 false,
		otlp + "TRACES_PROTOCOL=http/json":                                       false,
		otlp + "METRICS_TEMPORALITY_PREFERENCE=LowMemory":                        false,
		otlp + "METRICS_DEFAULT_HISTOGRAM_AGGREGATION=Explicit_Bucket_Histogram": false,

		otlp + "ENDPOINT=ADDRESS;" + otlp + "INSECURE=True":                 false,
		otlp + "METRICS_ENDPOINT=ADDRESS;" + otlp + "METRICS_INSECURE=true": false,
		otlp + "ENDPOINT=dns:///ADDRESS;" + otlp + "INSECURE=true":          false,
		otlp + "ENDPOINT=HTTP://ADDRESS/;" + otlp + "INSECURE=false":        false,

		otlp + "METRICS_ENDPOINT=;" + otlp + "PROTOCOL=;" + otlp + "CERTIFICATE=;OTEL_METRICS_EXPORTER=;OTEL_METRIC_EXPORT_INTERVAL=": false,
	} {
		t.Run(variables, func(t *testing.T) {
			receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP})
			words := strings.Split(otlp+"ENDPOINT=http://ADDRESS;"+variables+";run;--once", ";")
			for i := range words {
				words[i] = strings.ReplaceAll(words[i], "ADDRESS", strings.TrimPrefix(receiver.URL, "http://"))
			}
			if r := run(t, append(words, "--root", root)...).want(t, 0); r.stderr != "" {
				t.Errorf("it logged:\n%s", r.stderr)
			}
			testkit.Received(receiver).Want(t, "port.io transmit -> 4000")
		})
	}
}

func TestAnEndpointWithoutASchemeUsesTLS(t *testing.T) {
	plain := testkit.Receiver(t)
	bare := strings.TrimPrefix(plain.URL, "http://")
	// The scheme of the general variable, which is not in force, must not switch TLS off.
	run(t, otlp+"ENDPOINT="+plain.URL, otlp+"METRICS_ENDPOINT="+bare, "run", "--once", "--demo").want(t, exitFailure, "https://"+bare, "TLS handshake")
	if len(plain.Exports()) > 0 {
		t.Error("it exported without TLS")
	}
}

func TestOtherExporters(t *testing.T) {
	root := testkit.EveryFile(t)
	receiver := testkit.Receiver(t)
	endpoint := otlp + "ENDPOINT=" + receiver.URL
	serve := func(exporters string, arguments ...string) {
		variables := []string{endpoint, hourly, "OTEL_METRICS_EXPORTER=" + exporters, "OTEL_EXPORTER_PROMETHEUS_HOST=127.0.0.1", "OTEL_EXPORTER_PROMETHEUS_PORT=0"}
		a := startAgent(t, append(append(variables, "run", "--root", root), arguments...)...)
		get(t, "http://"+a.address()+"/metrics").want(t, http.StatusOK, "rdma_port_up")
		a.stop()
	}

	serve("None", "--listen", "127.0.0.1:0")
	serve("Prometheus")
	if r := run(t, endpoint, "OTEL_METRICS_EXPORTER=console", "run", "--once", "--root", root).want(t, 0, `"Name":"rdma.port.io"`, `"Value":4000`); !json.Valid([]byte(r.stdout)) {
		t.Errorf("not JSON:\n%s", r.stdout)
	}
	if len(receiver.Exports()) > 0 {
		t.Error("it exported over OTLP, which was not selected")
	}
	serve("prometheus,otlp")
	if len(receiver.Exports()) == 0 {
		t.Error("it did not export over OTLP, which was selected too")
	}
}

func TestASettingThatCannotWorkAsMeantIsRefusedByName(t *testing.T) {
	receiver := testkit.Receiver(t)
	identity := testkit.NewIdentity(t)
	for setting, reason := range map[string]string{
		"OTELRDMA_WITHOUT_DEVICES=mlx5_0 # hangs":      "comment",
		"OTELRDMA_DEVICES= # all":                      "comment",
		"OTELRDMA_NODE_NAME=gpu-7\t# rack 12":          "comment",
		`OTELRDMA_NODE_NAME="gpu-7"`:                   "quotation marks",
		"OTEL_SERVICE_NAME=fabric # for the dashboard": "comment",
		"OTEL_SERVICE_NAME=“fabric”":                   "quotation marks",
		"OTEL_RESOURCE_ATTRIBUTES=rack=12 # moved":     "comment",
		"OTEL_RESOURCE_ATTRIBUTES=rack=12\nrow=3":      "commas",
		"OTEL_METRICS_EXPORTER=otlp,none":              "both",
		"OTEL_METRICS_EXPORTER=zipkin":                 "not one of",
		"OTEL_METRIC_EXPORT_INTERVAL=0":                "from 1 to",
		otlp + "TIMEOUT=-1":                            "from 0 to",
		otlp + "HEADERS=token=hunter2 # ours":          "comment",
		otlp + "HEADERS=to!ken=hunter2":                "entry 1",
		otlp + "ENDPOINT=" + receiver.URL + "/ # new":  "comment",
		otlp + "ENDPOINT=http://127.0.0.1:99999":       "expected a URL",
	} {
		name, _, _ := strings.Cut(setting, "=")
		r := run(t, otlp+"ENDPOINT="+receiver.URL, setting, "run", "--once", "--demo").want(t, exitUsage, name+": ", reason)
		if strings.Contains(r.stderr, "hunter2") {
			t.Errorf("it printed the secret: %s", r.stderr)
		}
	}

	run(t, otlp+"ENDPOINT="+receiver.URL, "run", "--once", "--demo", "--without-devices", "mlx5_0 mlx5_1").want(t, exitUsage, `"mlx5_0 mlx5_1"`)
	overHTTP := otlp + "PROTOCOL=http/protobuf"
	run(t, overHTTP, otlp+"ENDPOINT="+strings.TrimPrefix(receiver.URL, "http://"), "run", "--once", "--demo").want(t, exitUsage, otlp+"ENDPOINT: ", "needs a URL")
	run(t, overHTTP, otlp+"ENDPOINT="+receiver.URL, otlp+"CERTIFICATE="+identity.CertificateFile, "run", "--once", "--demo").want(t, exitUsage, otlp+"ENDPOINT: ", "https://")
	if len(receiver.Exports()) > 0 {
		t.Error("it exported")
	}
}

func TestAVariableWithoutEffectIsNamed(t *testing.T) {
	receiver := testkit.Receiver(t)
	for _, setting := range []string{
		"otelrdma_per_cpu=true", otlp + "HEADER=a=b", "OTEL_METRICS_EXPORT_INTERVAL=5", "OTEL_CONFIG_FILE=otel.yaml",
		otlp + "METRICS_DEFAULT_HISTOGRAM_AGGREGATION=base2_exponential_bucket_histogram",
	} {
		name, _, _ := strings.Cut(setting, "=")
		run(t, otlp+"ENDPOINT="+receiver.URL, setting, "run", "--once", "--demo").want(t, 0, name+" is ", "ignored")
	}
}

func TestListsAsPeopleWriteThem(t *testing.T) {
	k := testkit.NewKernel()
	for _, device := range []string{"mlx5_0", "mlx5_1", "mlx5_2"} {
		k.AddMLX5(device)
	}
	root := k.Tree(t, nil)
	for _, list := range []string{"mlx5_0, mlx5_1", "mlx5_0\nmlx5_1\n", "mlx5_0,mlx5_1\r", `"mlx5_0,mlx5_1"`, `'mlx5_0,mlx5_1'`, `"mlx5_0", "mlx5_1"`} {
		r := run(t, "OTELRDMA_WITHOUT_DEVICES="+list, "show", "--format", "json", "--root", root).want(t, 0)
		if up := testkit.FromJSON(t, []byte(r.stdout)).Select("port.up"); len(up) != 1 || len(up.Select("port.up mlx5_2")) != 1 {
			t.Errorf("%q leaves:\n%s", list, up)
		}
	}
}

func TestEveryLineOfAJSONLogIsJSON(t *testing.T) {
	k := testkit.NewKernel()
	k.AddDevice("evil\x1b[2J\u009b\xff", "", "counters/symbol_error junk")
	receiver := testkit.Receiver(t, sink.Options{HTTP: true}) // It does not speak gRPC, so the export fails.
	common := []string{otlp + "ENDPOINT=" + receiver.URL, "OTELRDMA_LOG_FORMAT=json", "OTELRDMA_PERCPU=1", "OTELRDMA_ROOT=" + k.Tree(t, nil)}
	for setting, want := range map[string]struct {
		code   int
		levels string
	}{
		"OTELRDMA_PER_CPU=true":         {exitFailure, "WARN WARN ERROR"},
		"OTELRDMA_PER_CPU=maybe":        {exitUsage, "WARN ERROR"},
		"OTEL_METRIC_EXPORT_INTERVAL=x": {exitUsage, "WARN ERROR"},
	} {
		r := run(t, append(common, setting, "run", "--once")...).want(t, want.code)
		var levels []string
		for line := range strings.Lines(r.stderr) {
			var record struct {
				Time       time.Time
				Level, Msg string
			}
			err := json.Unmarshal([]byte(line), &record)
			if err != nil || record.Time.IsZero() || record.Msg == "" || strings.ContainsAny(record.Msg, "\x1b\u009b") {
				t.Errorf("%s: %v: %q", setting, err, line)
			}
			levels = append(levels, record.Level)
		}
		if strings.Join(levels, " ") != want.levels {
			t.Errorf("%s: want the levels %s in:\n%s", setting, want.levels, r.stderr)
		}
	}
}
