package manifest

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"testing"
)

// Pod is the spec of a pod that has one container.
type Pod struct {
	NodeName     string
	HostNetwork  bool
	HostPID      bool
	NodeSelector map[string]string
	Containers   [1]Container
	Volumes      []Volume
}

// Volume has one of its three sources.
type Volume struct {
	Name      string
	HostPath  struct{ Path string }
	ConfigMap struct{ Name string }
	Secret    struct{ SecretName string }
}

// Container is what a pod runs.
type Container struct {
	Name  string
	Image string
	Args  []string
	Env   []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
	Ports                         []Port
	LivenessProbe, ReadinessProbe struct{ HTTPGet, TCPSocket *Probe }
	SecurityContext               struct {
		RunAsUser    int
		Privileged   bool
		Capabilities struct{ Add []string }
	}
	VolumeMounts []struct{ Name, MountPath string }
}

// Port is one that a container declares.
type Port struct {
	Name          string
	ContainerPort int
}

// Probe says what the kubelet calls.
type Probe struct {
	Host, Path string
	Port       int
}

// Address returns the probe's host and port.
func (p *Probe) Address(podIP string) string {
	return net.JoinHostPort(cmp.Or(p.Host, podIP), strconv.Itoa(p.Port))
}

// Mounts returns the volumes by the paths at which the container has them.
func (p Pod) Mounts() map[string]Volume {
	mounts := map[string]Volume{}
	for _, mount := range p.Containers[0].VolumeMounts {
		for _, volume := range p.Volumes {
			if volume.Name == mount.Name {
				mounts[mount.MountPath] = volume
			}
		}
	}
	return mounts
}

// Command returns the container's arguments and its NAME=VALUE variables, filled in as the kubelet would.
func (p Pod) Command(t testing.TB, nodeName, podIP string) (arguments, variables []string) {
	t.Helper()
	fields := map[string]string{"spec.nodeName": nodeName, "status.podIP": podIP}
	var references []string
	for _, variable := range p.Containers[0].Env {
		value := cmp.Or(variable.Value, fields[variable.ValueFrom.FieldRef.FieldPath])
		if value == "" {
			t.Fatalf("%s has no value that the test can give it", variable.Name)
		}
		variables = append(variables, variable.Name+"="+value)
		references = append(references, "$("+variable.Name+")", value)
	}
	expand := strings.NewReplacer(references...)
	for _, argument := range p.Containers[0].Args {
		arguments = append(arguments, expand.Replace(argument))
	}
	return arguments, variables
}
