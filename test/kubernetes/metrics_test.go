//go:build kubernetes

package kubernetes

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
)

// installToRun installs a release whose agent reads files, opens a port of the test's own, and is quick.
func (c *cluster) installToRun(t *testing.T, arguments ...string) namespace {
	n := c.newNamespace(t, "privileged")
	values := fmt.Sprintf("intervalSeconds=1,port=%s,gateway.otlpPort=%s,extraEnv.OTELRDMA_ROOT=%s", testkit.FreePort(t), testkit.FreePort(t), nodeFiles(t))
	n.helm("install", append([]string{chart, "--set", values}, arguments...)...)
	return n
}

const symbolErrorsOfTheNode = `rdma_port_symbol_error_total{job="otelrdma", instance="` + agentsNode + `"} == 7`

// This is the way of docs/kubernetes.md, but for the minutes that an alert is pending.
func testScrapedAgent(t *testing.T, c *cluster) {
	n := c.installToRun(t, "--set", "expected.ports=99")
	n.runAgent()
	p := n.startPrometheus()
	p.await(`up{job="otelrdma", instance="` + agentsNode + `"} == 1`)
	p.await(symbolErrorsOfTheNode)
	p.await(`ALERTS{alertname="RDMACheckFailing", instance="` + agentsNode + `"}`)
}

func testScrapedAgentWithTLS(t *testing.T, c *cluster) {
	n := c.installToRun(t, "--values", file(t, `
webConfig:
  secretName: web
  scrape:
    tlsConfig: {ca: {secret: {name: web, key: tls.crt}}}
    basicAuth: {username: {name: web, key: username}, password: {name: web, key: password}}
`))
	identity := testkit.NewIdentity(t)
	n.must(t, http.MethodPost, n.path("Secret"), fmt.Sprintf(`
metadata: {name: web}
stringData:
  tls.crt: %q
  tls.key: %q
  username: prometheus
  password: only-for-this-test
  web-config.yaml: |
    tls_server_config: {cert_file: tls.crt, key_file: tls.key}
    basic_auth_users: {prometheus: "$2b$04$abcdefghijklmnopqrstuuksBkI1YOOqxWRoEu7YcL.Xb.fRlWgPa"}
`, read(t, identity.CertificateFile), read(t, identity.KeyFile)))
	n.runAgent()
	n.startPrometheus().await(symbolErrorsOfTheNode)
}

func testScrapedGateway(t *testing.T, c *cluster) {
	port := testkit.FreePort(t)
	n := c.installToRun(t, "--set", "gateway.enabled=true,gateway.metricsPort="+port, "--set", "extraEnv.OTEL_RESOURCE_ATTRIBUTES=cluster=east")
	wantServiceLeadsToTheGateway(t, n)
	n.runGateway()
	n.runAgent()
	p := n.startPrometheus()
	p.await(symbolErrorsOfTheNode)
	p.await(`rdma_port_up{cluster="east"}`)
	p.await(`count(up) == 1 and count(up{job="otelrdma-gateway"}) == 1`)

	response, err := http.Get("http://" + loopback + ":" + port + "/metrics")
	testkit.Must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	if !regexp.MustCompile(`(?m)^rdma_port_symbol_error_total{.*} 7 \d{13}$`).Match(page) {
		t.Errorf("the value does not have the agent's time:\n%s", page)
	}
}

// The other tests go round the Service, since there is no kube-proxy.
func wantServiceLeadsToTheGateway(t *testing.T, n namespace) {
	service := manifest.Decode[struct {
		Selector map[string]string
		Ports    [1]struct {
			Port       int
			TargetPort string
		}
	}](t, n.get("Service", "otelrdma-gateway").Spec)
	deployment := n.get("Deployment", "otelrdma-gateway")
	wantEqual(t, "the selector", deployment.Template(t).Metadata.Labels, service.Selector)
	wantEqual(t, "the target", manifest.Port{Name: service.Ports[0].TargetPort, ContainerPort: service.Ports[0].Port}, deployment.Pod(t).Containers[0].Ports[0])
}

func testGatewayToABackend(t *testing.T, c *cluster) {
	cases := map[string]struct {
		backend sink.Options
		values  string
	}{
		"gRPC": {sink.Options{}, "gateway.replicas=2"},
		"HTTP": {sink.Options{HTTP: true}, "otlp.protocol=http/protobuf"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			backend := testkit.Receiver(t, tc.backend)
			n := c.installToRun(t, "--set", "gateway.enabled=true,otlp.endpoint="+backend.URL, "--set", tc.values,
				"--set", "gateway.extraEnv.TENANT=42,gateway.exporter.headers.X-Tenant=team-${env:TENANT}")
			n.runGateway()
			n.runAgent()
			export := testkit.ExportAt(t, backend, 0)
			testkit.Points(export.Points).Want(t, "port.symbol_error mlx5_0 -> 7")
			instance, _ := export.Resource.Value("service.instance.id")
			wantEqual(t, "the instance", agentsNode, instance.AsString())
			wantEqual(t, "the header", "team-42", export.Header.Get("X-Tenant"))
		})
	}
}
