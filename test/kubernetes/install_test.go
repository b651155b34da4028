//go:build kubernetes

package kubernetes

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
)

// One API server serves all of these, because it takes seconds to start.
func TestOnAnAPIServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	t.Run("without the operator", func(t *testing.T) { testWithoutTheOperator(t, c) })
	c.addOperatorsDefinitions(t)
	tests := map[string]func(*testing.T, *cluster){
		"install, upgrade and uninstall": testLifeOfARelease,
		"pod security":                   testPodSecurity,
		"scraped agent":                  testScrapedAgent,
		"scraped agent with TLS":         testScrapedAgentWithTLS,
		"scraped gateway":                testScrapedGateway,
		"gateway to a backend":           testGatewayToABackend,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func testWithoutTheOperator(t *testing.T, c *cluster) {
	n := c.newNamespace(t, "privileged")
	notes := n.helm("install", chart)
	wantEqual(t, "the objects", []string{"ConfigMap/otelrdma-dashboard", "DaemonSet/otelrdma"}, n.contents())
	wantEqual(t, "the annotations", map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9464"},
		n.get("DaemonSet", "otelrdma").Template(t).Metadata.Annotations)
	if !strings.Contains(notes, "No PodMonitor was made") || !strings.Contains(notes, "No PrometheusRule was made") {
		t.Errorf("the notes do not say what is missing:\n%s", notes)
	}
}

func testLifeOfARelease(t *testing.T, c *cluster) {
	n := c.newNamespace(t, "privileged")
	n.helm("install", chart, "--set", "podMonitor.labels.release=monitoring,prometheusRule.labels.release=42")
	scraped := []string{"ConfigMap/otelrdma-dashboard", "DaemonSet/otelrdma", "PodMonitor/otelrdma", "PrometheusRule/otelrdma"}
	wantEqual(t, "the objects", scraped, n.contents())
	wantEqual(t, "the PodMonitor's label", "monitoring", n.get("PodMonitor", "otelrdma").Metadata.Labels["release"])
	wantShippedDashboard(t, n.get("ConfigMap", "otelrdma-dashboard"))
	rule := n.get("PrometheusRule", "otelrdma")
	wantEqual(t, "the PrometheusRule's label", "42", rule.Metadata.Labels["release"])
	wantShippedRules(t, rule)
	promtool := exec.Command(filepath.Join(os.Getenv("PROMETHEUS_BIN"), "promtool"), "check", "rules", "--lint-fatal", file(t, string(rule.Spec)))
	if output, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}

	n.helm("upgrade", chart, "--values", "testdata/everything.yaml")
	wantEqual(t, "the objects after an upgrade", []string{
		"ConfigMap/otelrdma-dashboard", "ConfigMap/otelrdma-gateway", "DaemonSet/otelrdma",
		"Deployment/otelrdma-gateway", "PrometheusRule/otelrdma", "Service/otelrdma-gateway",
	}, n.contents())
	for kind, name := range map[string]string{"DaemonSet": "otelrdma", "Deployment": "otelrdma-gateway"} {
		_, err := n.createPod(n.get(kind, name))
		testkit.Must(t, err)
	}

	n.helm("upgrade", chart, "--reset-values")
	wantEqual(t, "the objects after the way back", scraped, n.contents())
	if pod := n.get("DaemonSet", "otelrdma").Pod(t); pod.HostPID || pod.Containers[0].SecurityContext.Privileged || len(pod.Volumes) > 0 {
		t.Errorf("the pod has kept privileges: %+v", pod)
	}

	n.helm("uninstall")
	wantEqual(t, "the objects in the end", nil, n.contents())

	// What the tests above prove depends on the server refusing what the operator's schema does not have.
	_, err := tryHelm(t, "install", "otelrdma", chart, "--kubeconfig", n.kubeconfig, "--namespace", n.name, "--set", "podMonitor.relabelings[0].target_label=a")
	if err == nil || !strings.Contains(err.Error(), "target_label") {
		t.Errorf("a misspelt field of the PodMonitor: %v", err)
	}
}

func testPodSecurity(t *testing.T, c *cluster) {
	privileged := c.newNamespace(t, "privileged")
	baseline := c.newNamespace(t, "baseline")
	restricted := c.newNamespace(t, "restricted")
	least := render(t, chart, "--set", "gateway.enabled=true")
	_, err := restricted.createPod(manifest.Only(t, least, "Deployment"))
	testkit.Must(t, err)

	for _, objects := range [][]manifest.Object{least, render(t, chart, "--set", "owners=true,optics=true,neighbors.ethernet=true")} {
		daemonSet := manifest.Only(t, objects, "DaemonSet")
		_, err := privileged.createPod(daemonSet)
		testkit.Must(t, err)
		if _, err := baseline.createPod(daemonSet); err == nil || !strings.Contains(err.Error(), "hostNetwork=true") {
			t.Errorf("at the level baseline: %v", err)
		}
	}
}
