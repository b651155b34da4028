//go:build kubernetes

package kubernetes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
	"github.com/otelrdma/otelrdma/test/process"
)

type secretKey struct{ Name, Key string }

type podMonitor struct {
	JobLabel            string
	Selector            struct{ MatchLabels map[string]string }
	PodMetricsEndpoints [1]struct {
		Port, Interval, Scheme string
		HonorLabels            bool
		BasicAuth              *struct{ Username, Password secretKey }
		TLSConfig              *struct{ CA struct{ Secret secretKey } }
		Relabelings            []struct {
			Action, TargetLabel string
			SourceLabels        []string
		}
	}
}

// podLabel returns the name under which Prometheus's discovery gives a pod's label.
func podLabel(key string) string {
	return "__meta_kubernetes_pod_label_" + regexp.MustCompile(`\W`).ReplaceAllString(key, "_")
}

// discoverPods returns the targets of Prometheus's discovery of pods, which Debian's build leaves out.
func (n namespace) discoverPods() []byte {
	type group struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	var groups []group
	for _, object := range manifest.Decode[struct{ Items []manifest.Object }](n.t, n.must(n.t, http.MethodGet, n.path("Pod"), "")).Items {
		pod := manifest.Decode[manifest.Pod](n.t, object.Spec)
		for _, port := range pod.Containers[0].Ports {
			labels := map[string]string{
				"__meta_kubernetes_namespace":               n.name,
				"__meta_kubernetes_pod_name":                object.Metadata.Name,
				"__meta_kubernetes_pod_node_name":           pod.NodeName,
				"__meta_kubernetes_pod_container_name":      pod.Containers[0].Name,
				"__meta_kubernetes_pod_container_port_name": port.Name,
			}
			for key, value := range object.Metadata.Labels {
				labels[podLabel(key)] = value
			}
			groups = append(groups, group{Targets: []string{fmt.Sprint(loopback, ":", port.ContainerPort)}, Labels: labels})
		}
	}
	encoded, err := json.Marshal(groups)
	testkit.Must(n.t, err)
	return encoded
}

// scrapeConfig gives the fields of the release's PodMonitor the meaning that the operator's API reference describes.
func (n namespace) scrapeConfig() string {
	monitor := manifest.Decode[podMonitor](n.t, n.get("PodMonitor", "otelrdma").Spec)
	endpoint := monitor.PodMetricsEndpoints[0]
	var config strings.Builder
	line := func(format string, arguments ...any) { fmt.Fprintf(&config, "    "+format+"\n", arguments...) }
	line("static_configs: %s", n.discoverPods())
	line("scrape_interval: %s", endpoint.Interval)
	line("scheme: %s", cmp.Or(endpoint.Scheme, "http"))
	line("honor_labels: %t", endpoint.HonorLabels)
	valueOf := func(key secretKey) string { return n.secret(key.Name)[key.Key] }
	if auth := endpoint.BasicAuth; auth != nil {
		line("basic_auth: {username: %q, password: %q}", valueOf(auth.Username), valueOf(auth.Password))
	}
	if endpoint.TLSConfig != nil {
		line("tls_config: {ca_file: %q}", file(n.t, valueOf(endpoint.TLSConfig.CA.Secret)))
	}
	line("relabel_configs:")
	for key, value := range monitor.Selector.MatchLabels {
		line("- {action: keep, source_labels: [%s], regex: %q}", podLabel(key), value)
	}
	line("- {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: %q}", endpoint.Port)
	line("- {source_labels: [%s], target_label: job}", podLabel(monitor.JobLabel))
	for label, source := range map[string]string{"namespace": "namespace", "pod": "pod_name", "container": "pod_container_name"} {
		line("- {source_labels: [__meta_kubernetes_%s], target_label: %s}", source, label)
	}
	for _, r := range endpoint.Relabelings {
		line("- {action: %s, source_labels: [%s], target_label: %s}", r.Action, strings.Join(r.SourceLabels, ","), r.TargetLabel)
	}
	return config.String()
}

type prometheus struct {
	t       *testing.T
	address string
}

// startPrometheus follows the release's PodMonitor and PrometheusRule. It scrapes the pods that exist now.
func (n namespace) startPrometheus() prometheus {
	t := n.t
	config := fmt.Sprintf("global: {evaluation_interval: 1s}\nrule_files: [%q]\nscrape_configs:\n  - job_name: podMonitor\n%s",
		file(t, string(n.get("PrometheusRule", "otelrdma").Spec)), n.scrapeConfig())
	p := prometheus{t: t, address: loopback + ":" + testkit.FreePort(t)}
	start(t, nil, filepath.Join(os.Getenv("PROMETHEUS_BIN"), "prometheus"),
		"--web.listen-address="+p.address, "--storage.tsdb.path="+t.TempDir(), "--config.file="+file(t, config))
	return p
}

// await waits until a query has a result.
func (p prometheus) await(query string) {
	p.t.Helper()
	process.Until(p.t, query, func() bool {
		response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {query}})
		if err != nil {
			return false // Prometheus is not listening yet.
		}
		defer response.Body.Close()
		var answer struct {
			Data struct{ Result []json.RawMessage }
		}
		_ = json.NewDecoder(response.Body).Decode(&answer) // While Prometheus starts, it answers in plain text.
		return len(answer.Data.Result) > 0
	})
}
