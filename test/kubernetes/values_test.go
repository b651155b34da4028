//go:build kubernetes

package kubernetes

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/version"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
)

func render(t *testing.T, chart string, arguments ...string) []manifest.Object {
	t.Helper()
	return manifest.Parse(t, []byte(helm(t, append([]string{"template", "otelrdma", chart}, arguments...)...)))
}

func wantEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s, -want +got:\n%s", what, diff)
	}
}

func TestLint(t *testing.T) {
	t.Parallel()
	helm(t, "lint", "--strict", chart, "--values", "testdata/everything.yaml")
}

func TestChartHasTheAgentsVersion(t *testing.T) {
	for _, key := range []string{"version", "appVersion"} {
		if line := "\n" + key + ": " + version.Version + "\n"; !strings.Contains(string(read(t, chart+"/Chart.yaml")), line) {
			t.Errorf("Chart.yaml lacks %q", line)
		}
	}
}

func TestPlainManifestsAgreeWithTheChart(t *testing.T) {
	t.Parallel()
	for name, owners := range map[string]string{"daemonset.yaml": "false", "daemonset-owners.yaml": "true"} {
		podOf := func(objects []manifest.Object) map[string]any {
			return manifest.Decode[map[string]any](t, manifest.Only(t, objects, "DaemonSet").Template(t).Spec)
		}
		rendered := render(t, chart, "--set", "otlp.endpoint=http://otel-gateway:4317,intervalSeconds=60,owners="+owners)
		wantEqual(t, name, podOf(rendered), podOf(manifest.Parse(t, read(t, testkit.Repository("deploy/kubernetes/"+name)))))
	}
}

func TestWrongValuesAreRefused(t *testing.T) {
	t.Parallel()
	// Helm names all that the schema refuses at once.
	bySchema := map[string]string{
		"ownrs=true":                       "additional properties 'ownrs' not allowed",
		"gateway.image.tags=1":             "additional properties 'tags' not allowed",
		"resources.limit.memory=1Gi":       "additional properties 'limit' not allowed",
		"optics=yes":                       "'/optics': got string, want boolean",
		"neighbors=true":                   "'/neighbors': got boolean, want object",
		"port=http":                        "'/port': got string, want integer",
		"intervalSeconds=120":              "'/intervalSeconds': maximum: got 120, want 60",
		"slowInterval=120":                 "'/slowInterval'",
		"peaks=often":                      "'/peaks'",
		"expected.speed=fast":              "'/expected/speed'",
		"expected.speed=4xNDR":             "'/expected/speed'",
		"expected.ports=eight":             "'/expected/ports'",
		"otlp.endpoint=collector:4317":     "'/otlp/endpoint'",
		"otlp.protocol=http":               "'/otlp/protocol': value must be one of",
		"podMonitor.enabled=maybe":         "'/podMonitor/enabled': value must be one of",
		"prometheusRule.runbookURL=/a#b":   "'/prometheusRule/runbookURL'",
		"extraEnv.TOKEN.secretKeyRef.a=on": "'/extraEnv/TOKEN'",
	}
	arguments := []string{"template", chart}
	for value := range bySchema {
		arguments = append(arguments, "--set", value)
	}
	_, err := tryHelm(t, arguments...)
	for value, message := range bySchema {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: want %q, got %v", value, message, err)
		}
	}

	byTemplates := map[string]string{
		"gateway: {enabled: true, replicas: 2}":                         "gateway.replicas must be 1",
		"gateway: {enabled: true, metricsPort: 4317}":                   "must differ",
		"{gateway: {enabled: true}, webConfig: {secretName: web}}":      "Prometheus would scrape the gateway",
		"expected: {speed: 400}":                                        "write it with a unit",
		"image: {tag: 1.10}":                                            "put it in quotation marks",
		"prometheusRule: {enabled: true, disabledAlerts: [NoSuchRule]}": `"NoSuchRule", which is not one of `,
	}
	for values, message := range byTemplates {
		if _, err := tryHelm(t, "template", chart, "--values", file(t, values)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: want %q, got %v", values, message, err)
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		arguments []string
		speed     string
	}{
		"with --set": {[]string{"--set", "image.tag=20260101,expected.ports=8,expected.speed=400G,expected.firmware=28.43.*,extraArgs={--max-series,5000000}",
			"--set", "extraEnv.OTELRDMA_RDS_PEERS=true,nodeSelector.rdma=true,podLabels.rack=7,tolerations=null,resources=null"}, "400G"},
		"in a file": {[]string{"--values", file(t, `
image: {tag: 20260101}
expected: {ports: "8", speed: 400e9, firmware: [28.43.*]}
extraArgs: [--max-series, 5000000]
extraEnv: {OTELRDMA_RDS_PEERS: true}
nodeSelector: {rdma: true}
podLabels: {rack: 7}
podAnnotations:
tolerations:
`)}, "400000000000"},
	}
	for name, tc := range cases {
		daemonSet := manifest.Only(t, render(t, chart, tc.arguments...), "DaemonSet")
		pod := daemonSet.Pod(t)
		arguments, variables := pod.Command(t, "gpu-07", "fd00::7")
		wantEqual(t, name, []string{"run", "--listen=[fd00::7]:9464", "--slow-interval=2m", "--max-series", "5000000"}, arguments)
		wantEqual(t, name, []string{
			"OTELRDMA_EXPECTED_FIRMWARE=28.43.*", "OTELRDMA_EXPECTED_PORTS=8", "OTELRDMA_EXPECTED_SPEED=" + tc.speed,
			"OTELRDMA_NODE_NAME=gpu-07", "OTELRDMA_RDS_PEERS=true", "POD_IP=fd00::7",
		}, variables)
		wantEqual(t, name, "otelrdma:20260101", pod.Containers[0].Image)
		wantEqual(t, name, map[string]string{"kubernetes.io/os": "linux", "rdma": "true"}, pod.NodeSelector)
		wantEqual(t, name, "7", daemonSet.Template(t).Metadata.Labels["rack"])
	}
}

func TestSlowIntervalAndPeaks(t *testing.T) {
	t.Parallel()
	pod := manifest.Only(t, render(t, chart, "--set", "slowInterval=0,peaks=10ms"), "DaemonSet").Pod(t)
	arguments, variables := pod.Command(t, "gpu-07", "192.0.2.7")
	wantEqual(t, "arguments", []string{"run", "--listen=[192.0.2.7]:9464"}, arguments)
	wantEqual(t, "variables", []string{"OTELRDMA_NODE_NAME=gpu-07", "OTELRDMA_PEAKS=10ms", "POD_IP=192.0.2.7"}, variables)
}

func TestImagesByDigest(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"image.repository=otelrdma@sha256:abcd", "image.tag=sha256:abcd"} {
		pod := manifest.Only(t, render(t, chart, "--set", value, "--set", "updateStrategy.rollingUpdate.maxSurge=0"), "DaemonSet").Pod(t)
		wantEqual(t, value, "otelrdma@sha256:abcd", pod.Containers[0].Image)
	}
}

func TestGatewayTakesEndpointsAsTheAgentDoes(t *testing.T) {
	t.Parallel()
	for endpoint, exporter := range map[string]string{
		"https://backend.invalid":                    "otlp_grpc",
		"http://backend.invalid:4317/":               "otlp_grpc",
		"http://backend.invalid:4318":                "otlp_http",
		"http://prometheus.invalid:9090/api/v1/otlp": "otlp_http",
	} {
		objects := render(t, chart, "--set", "dashboard.enabled=false,gateway.enabled=true,otlp.endpoint="+endpoint)
		config := manifest.Only(t, objects, "ConfigMap").Data["config.yaml"]
		// This only reads the configuration, and connects to nothing.
		validate := exec.Command(collectorBinary, "validate", "--config="+file(t, config))
		validate.Env = []string{"POD_IP=fd00::7"}
		if output, err := validate.CombinedOutput(); err != nil || !strings.Contains(config, "exporters: ["+exporter+"]") {
			t.Errorf("%s: want a valid %s, got %s\n%s", endpoint, exporter, output, config)
		}
	}
}

// copyOfDeploy returns the chart in a copy of deploy/, made as the release's archive makes it.
func copyOfDeploy(t *testing.T) (deploy, chart string) {
	dir := t.TempDir()
	testkit.Must(t, exec.Command("cp", "-r", testkit.Repository("deploy"), dir).Run())
	return dir + "/deploy", dir + "/deploy/helm/otelrdma"
}

func TestRulesCanBeAdapted(t *testing.T) {
	t.Parallel()
	deploy, chart := copyOfDeploy(t)
	testkit.Must(t, os.WriteFile(deploy+"/prometheus/rules.yaml", []byte(`
groups:
  - name: first
    interval: 30s
    rules:
      - {record: "a:b", expr: up}
      - {alert: Noisy, expr: up == 1}
      - {alert: Kept, expr: up == 0, annotations: {summary: "{{ $labels.instance }}", runbook_url: "https://example.org/a.md#kept"}}
  - name: second
    rules:
      - {alert: Alone, expr: up == 2}
`), 0o600))
	objects := render(t, chart, "--set", "prometheusRule.enabled=true,prometheusRule.disabledAlerts={Noisy,Alone}",
		"--set", "prometheusRule.runbookURL=https://wiki.example.com/rdma?page=a%20b")
	want := manifest.Parse(t, []byte(`
spec:
  groups:
    - name: first
      interval: 30s
      rules:
        - {record: "a:b", expr: up}
        - {alert: Kept, expr: up == 0, annotations: {summary: "{{ $labels.instance }}", runbook_url: "https://wiki.example.com/rdma?page=a%20b#kept"}}
`))
	wantEqual(t, "the rules", string(want[0].Spec), string(manifest.Only(t, objects, "PrometheusRule").Spec))
}

func TestPackagedChartStandsAlone(t *testing.T) {
	t.Parallel()
	deploy, copied := copyOfDeploy(t)
	dir := t.TempDir()
	helm(t, "package", copied, "--destination", dir)
	testkit.Must(t, os.RemoveAll(deploy))
	packaged := render(t, filepath.Join(dir, "otelrdma-"+version.Version+".tgz"), "--set", "prometheusRule.enabled=true")
	wantShippedRules(t, manifest.Only(t, packaged, "PrometheusRule"))
	wantShippedDashboard(t, manifest.Only(t, packaged, "ConfigMap"))
}

func wantShippedRules(t *testing.T, rule manifest.Object) {
	t.Helper()
	// The file is indented to make it the spec of an object.
	lines := slices.Collect(strings.Lines(string(read(t, testkit.Repository("deploy/prometheus/rules.yaml")))))
	shipped := manifest.Parse(t, []byte("spec:\n  "+strings.Join(lines, "  ")))[0]
	wantEqual(t, "the rules", manifest.Decode[map[string]any](t, shipped.Spec), manifest.Decode[map[string]any](t, rule.Spec))
}

func wantShippedDashboard(t *testing.T, configMap manifest.Object) {
	t.Helper()
	wantEqual(t, "the dashboard", map[string]string{"otelrdma.json": string(read(t, testkit.Repository("deploy/grafana/dashboard.json")))}, configMap.Data)
	wantEqual(t, "the sidecar's label", "1", configMap.Metadata.Labels["grafana_dashboard"])
}
