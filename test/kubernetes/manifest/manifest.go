// Package manifest reads the parts of Kubernetes objects that the tests need to play the kubelet's part.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// Object is any object. Its Spec depends on its Kind.
type Object struct {
	Kind     string
	Metadata Metadata
	Spec     json.RawMessage
	Data     map[string]string
}

// Metadata is that of an object, or of the template for its pods.
type Metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Decode returns the value that the JSON describes.
func Decode[T any](t testing.TB, encoded []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(encoded, &value); err != nil {
		t.Fatalf("%v: %.500s", err, encoded)
	}
	return value
}

// Parse returns the objects of a YAML file.
func Parse(t testing.TB, content []byte) (objects []Object) {
	t.Helper()
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var document map[string]any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects
		}
		testkit.Must(t, err)
		encoded, err := json.Marshal(document)
		testkit.Must(t, err)
		objects = append(objects, Decode[Object](t, encoded))
	}
}

// Only returns the one object of a kind.
func Only(t testing.TB, objects []Object, kind string) Object {
	t.Helper()
	var found []Object
	for _, object := range objects {
		if object.Kind == kind {
			found = append(found, object)
		}
	}
	if len(found) != 1 {
		t.Fatalf("%d objects are a %s, want 1", len(found), kind)
	}
	return found[0]
}

// Template returns what a DaemonSet or a Deployment makes its pods from.
func (o Object) Template(t testing.TB) Object {
	t.Helper()
	return Decode[struct{ Template Object }](t, o.Spec).Template
}

// Pod returns the spec of the pods of a DaemonSet or a Deployment.
func (o Object) Pod(t testing.TB) Pod {
	t.Helper()
	return Decode[Pod](t, o.Template(t).Spec)
}
