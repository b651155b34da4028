//go:build kubernetes

package kubernetes

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
	"github.com/otelrdma/otelrdma/test/process"
)

// cluster is an API server with its etcd. It has no controller, so it makes no pods by itself.
type cluster struct {
	url, token, kubeconfig string
	client                 *http.Client
}

func startCluster(t *testing.T) *cluster {
	programs := os.Getenv("KUBERNETES_BIN")
	etcd := "http://" + loopback + ":" + testkit.FreePort(t)
	peer := "http://" + loopback + ":" + testkit.FreePort(t)
	start(t, nil, filepath.Join(programs, "etcd"), "--data-dir="+t.TempDir(), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	identity := testkit.NewIdentity(t)
	port := testkit.FreePort(t)
	c := &cluster{
		url:    "https://" + loopback + ":" + port,
		token:  rand.Text(),
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: identity.Pool}}},
	}
	start(t, nil, filepath.Join(programs, "kube-apiserver"), "--etcd-servers="+etcd,
		"--bind-address="+loopback, "--secure-port="+port, "--advertise-address="+loopback, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+identity.CertificateFile, "--tls-private-key-file="+identity.KeyFile,
		"--token-auth-file="+file(t, c.token+",test,test,system:masters"), "--authorization-mode=RBAC",
		"--service-account-issuer="+c.url, "--service-account-key-file="+identity.CertificateFile, "--service-account-signing-key-file="+identity.KeyFile,
		"--service-cluster-ip-range=198.18.0.0/24", "--allow-privileged",
		"--watch-cache=false") // That cache needs a later etcd.
	c.kubeconfig = file(t, fmt.Sprintf(`
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, c.url, identity.CertificateFile, c.token))
	process.Until(t, "the API server", func() bool {
		_, err := c.call(http.MethodGet, "/readyz", "")
		return err == nil
	})
	return c
}

// call makes a request, whose body is YAML or JSON. An answer other than a success is an error.
func (c *cluster) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

func (c *cluster) must(t *testing.T, method, path, body string) []byte {
	t.Helper()
	answer, err := c.call(method, path, body)
	testkit.Must(t, err)
	return answer
}

// addOperatorsDefinitions makes the server check PodMonitors and PrometheusRules against the operator's own schemas.
func (c *cluster) addOperatorsDefinitions(t *testing.T) {
	for _, plural := range []string{"podmonitors", "prometheusrules"} {
		definition := read(t, filepath.Join(os.Getenv("OPERATOR_CRDS"), "monitoring.coreos.com_"+plural+".yaml"))
		c.must(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", string(definition))
		process.Until(t, plural, func() bool {
			served, _ := c.call(http.MethodGet, "/apis/monitoring.coreos.com/v1", "")
			return bytes.Contains(served, []byte(plural))
		})
	}
}

// namespace holds one release, which is named otelrdma.
type namespace struct {
	*cluster
	t    *testing.T
	name string
}

// newNamespace enforces a level of the Pod Security Standards.
func (c *cluster) newNamespace(t *testing.T, level string) namespace {
	created := c.must(t, http.MethodPost, "/api/v1/namespaces", "metadata: {generateName: test-, labels: {pod-security.kubernetes.io/enforce: "+level+"}}")
	n := namespace{cluster: c, t: t, name: manifest.Decode[manifest.Object](t, created).Metadata.Name}
	c.must(t, http.MethodPost, n.path("ServiceAccount"), "metadata: {name: default}")
	return n
}

func (n namespace) path(kind string) string {
	api := "/api/v1"
	switch kind {
	case "DaemonSet", "Deployment":
		api = "/apis/apps/v1"
	case "PodMonitor", "PrometheusRule":
		api = "/apis/monitoring.coreos.com/v1"
	}
	return api + "/namespaces/" + n.name + "/" + strings.ToLower(kind) + "s"
}

func (n namespace) helm(command string, arguments ...string) string {
	n.t.Helper()
	return helm(n.t, append([]string{command, "otelrdma", "--kubeconfig", n.kubeconfig, "--namespace", n.name}, arguments...)...)
}

func (n namespace) get(kind, name string) manifest.Object {
	n.t.Helper()
	return manifest.Decode[manifest.Object](n.t, n.must(n.t, http.MethodGet, n.path(kind)+"/"+name, ""))
}

// contents lists the objects of the kinds that the chart has.
func (n namespace) contents() (names []string) {
	for _, kind := range []string{"ConfigMap", "DaemonSet", "Deployment", "PodMonitor", "PrometheusRule", "Service"} {
		list, err := n.call(http.MethodGet, n.path(kind), "")
		if err != nil && strings.Contains(err.Error(), "404") {
			continue // The operator's definitions have not been added.
		}
		testkit.Must(n.t, err)
		for _, object := range manifest.Decode[struct{ Items []manifest.Object }](n.t, list).Items {
			names = append(names, kind+"/"+object.Metadata.Name)
		}
	}
	return names
}

// createPod makes a pod from the template of a DaemonSet or a Deployment, as their controllers would, and returns its path.
func (n namespace) createPod(owner manifest.Object) (string, error) {
	template := owner.Template(n.t)
	template.Metadata.Name = owner.Metadata.Name + "-" + strings.ToLower(rand.Text()[:5])
	pod, err := json.Marshal(map[string]any{"metadata": template.Metadata, "spec": template.Spec})
	testkit.Must(n.t, err)
	_, err = n.call(http.MethodPost, n.path("Pod")+"?fieldValidation=Strict", string(pod))
	return n.path("Pod") + "/" + template.Metadata.Name, err
}
