//go:build kubernetes

package kubernetes

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/test/kubernetes/manifest"
	"github.com/otelrdma/otelrdma/test/process"
)

// The gateway runs on another node than the agent, so that a test sees whose name the instance is.
const (
	agentsNode   = "gpu-07"
	gatewaysNode = "infra-1"
)

// runAgent runs the pod of the release's DaemonSet.
func (n namespace) runAgent() {
	n.runPod(n.get("DaemonSet", "otelrdma"), agentsNode, agentBinary)
}

// runGateway runs the pod of the release's Deployment with our own build of the Collector.
func (n namespace) runGateway() {
	const ownTelemetryOff = "--config=yaml:service::telemetry::metrics::level: none" // It would open a default port.
	n.runPod(n.get("Deployment", "otelrdma-gateway"), gatewaysNode, collectorBinary, ownTelemetryOff)
}

// runPod does what a controller, the scheduler and the kubelet would. It runs a program with the container's arguments,
// variables and files, and waits until the container's probe succeeds. The lab tests the user, namespaces and host paths.
func (n namespace) runPod(owner manifest.Object, node, program string, moreArguments ...string) {
	t := n.t
	podPath, err := n.createPod(owner)
	testkit.Must(t, err)
	n.must(t, http.MethodPost, podPath+"/binding", fmt.Sprintf("{metadata: {name: %s}, target: {name: %s}}", path.Base(podPath), node))

	pod := owner.Pod(t)
	arguments, variables := pod.Command(t, node, loopback)
	for mountPath, volume := range pod.Mounts() {
		dir := n.writeVolume(volume)
		for i := range arguments {
			arguments[i] = strings.ReplaceAll(arguments[i], mountPath, dir)
		}
	}
	// This stands in for the cluster's DNS.
	for i := range variables {
		variables[i] = strings.ReplaceAll(variables[i], "otelrdma-gateway."+n.name+".svc", loopback)
	}
	start(t, variables, program, append(arguments, moreArguments...)...)
	process.Until(t, "the probe of "+owner.Metadata.Name, func() bool { return passesProbe(pod.Containers[0]) })
}

func passesProbe(container manifest.Container) bool {
	if probe := container.LivenessProbe.HTTPGet; probe != nil {
		response, err := http.Get("http://" + probe.Address(loopback) + probe.Path)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	probe := cmp.Or(container.LivenessProbe.TCPSocket, container.ReadinessProbe.TCPSocket)
	connection, err := net.Dial("tcp", probe.Address(loopback))
	return err == nil && connection.Close() == nil
}

// writeVolume returns a directory with the files of a ConfigMap or a Secret.
func (n namespace) writeVolume(volume manifest.Volume) string {
	var files map[string]string
	if volume.Secret.SecretName != "" {
		files = n.secret(volume.Secret.SecretName)
	} else {
		files = n.get("ConfigMap", volume.ConfigMap.Name).Data
	}
	dir := n.t.TempDir()
	for name, content := range files {
		testkit.Must(n.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func (n namespace) secret(name string) map[string]string {
	data := n.get("Secret", name).Data
	for key, encoded := range data {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		testkit.Must(n.t, err)
		data[key] = string(decoded)
	}
	return data
}

// nodeFiles returns a root for the agent, with one port that has counted 7 symbol errors.
func nodeFiles(t *testing.T) string {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.Put(testkit.PortDir("mlx5_0"), "counters/symbol_error 7")
	return k.Tree(t, nil)
}
