package podnames_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const (
	uid        = "11111111-2222-3333-4444-555555555555"
	configHash = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
	id         = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	otherID    = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcde0"
)

// link names the link of a container in the namespace "ml", as the kubelet does.
func link(pod, container, id string) string {
	stem := pod + "_ml_" + container + "-" + id
	return "containers/" + stem[:min(len(stem), 251)] + ".log"
}

// nodeWith has these entries below /var/log. They are links that lead nowhere, as a container's may.
func nodeWith(t *testing.T, entries ...string) *host.Host {
	root := t.TempDir()
	for _, entry := range entries {
		path := filepath.Join(root, "var/log", entry)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		testkit.Must(t, os.Symlink("nowhere", path))
	}
	return host.NewHost(host.Tree{Root: root}, 0)
}

func TestLayouts(t *testing.T) {
	// With the namespace "ml" and a UID, this makes the longest name that a directory can have.
	longest := strings.Repeat("p", 215)
	podOf := func(name string) string { return "pods/ml_" + name + "_" + uid }
	cases := map[string]struct {
		uid     string
		entries []string
		want    podnames.Names
	}{
		"a pod among others": {
			uid,
			[]string{podOf("llm-0"), link("llm-0", "a-sidecar", otherID), link("llm-0", "the-trainer", id)},
			podnames.Names{Namespace: "ml", Pod: "llm-0", Container: "the-trainer"},
		},
		"a static pod": {
			configHash,
			[]string{podOf("llm-0"), "pods/kube-system_opensm-node1.example.org_" + configHash},
			podnames.Names{Namespace: "kube-system", Pod: "opensm-node1.example.org"},
		},
		"the kubelet's podLogsDir is elsewhere": {
			uid,
			[]string{link("llm-0", "trainer", id)},
			podnames.Names{Namespace: "ml", Pod: "llm-0", Container: "trainer"},
		},
		"an earlier pod had the same name": {
			configHash,
			[]string{podOf("llm-0"), link("llm-0", "trainer", otherID)},
			podnames.Names{},
		},
		"the link has 24 digits of the ID": {
			uid,
			[]string{podOf(longest), link(longest, "trainer", id)},
			podnames.Names{Namespace: "ml", Pod: longest, Container: "trainer"},
		},
		"the link has too few digits to tell": {
			uid,
			[]string{podOf(longest), link(longest, strings.Repeat("c", 26), id)},
			podnames.Names{Namespace: "ml", Pod: longest},
		},
		"the link ends within the container's name": {
			uid,
			[]string{podOf(longest), link(longest, "long-"+strings.Repeat("c", 58), id)},
			podnames.Names{Namespace: "ml", Pod: longest},
		},
		"a short link with the start of the ID": {
			uid,
			[]string{link("llm-0", "trainer", id[:12])},
			podnames.Names{},
		},
		"entries that are not the kubelet's": {
			uid,
			[]string{"pods/" + uid, "pods/a_b_c_" + uid, "containers/" + id + ".log", "containers/a-" + id + ".log", "containers/a_b_c-" + id},
			podnames.Names{},
		},
		"no directories": {uid, nil, podnames.Names{}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := new(podnames.Cache).Lookup(nodeWith(t, tc.entries...), tc.uid, id)
			if got != tc.want || err != nil {
				t.Errorf("got %+v and %v, want %+v", got, err, tc.want)
			}
		})
	}
}

var trainer = podnames.Names{Namespace: "ml", Pod: "llm-0", Container: "trainer"}

func TestListsOnlyForWhatIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.NameContainer(id, trainer)
		k.NamePod(uid, "ml", "llm-0")
		h := host.NewHost(k, 0)
		var cache podnames.Cache
		for range 3600 {
			_, _ = cache.Lookup(h, uid, id)
			_, _ = cache.Lookup(h, uid, otherID)
			_, _ = cache.Lookup(h, "", strings.Repeat("d", 64))
			time.Sleep(time.Second)
		}
		want := map[string]int{
			"container_names/" + id: 1,
			"pod_names/":            1,
			// Ten searches in the first 511 s, and then one every five minutes.
			"container_names/" + otherID: 20,
			// A container outside Kubernetes has no link.
			"container_names/ddd": 0,
		}
		for question, count := range want {
			if got := k.Reads(question); got != count {
				t.Errorf("%s was asked %d times in an hour, want %d", question, got, count)
			}
		}
	})
}

func TestForgetsContainersThatAreGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := testkit.NewKernel()
		k.NameContainer(id, trainer)
		h := host.NewHost(k, 0)
		var cache podnames.Cache
		_, _ = cache.Lookup(h, uid, id)
		time.Sleep(2 * time.Hour)
		_, _ = cache.Lookup(h, uid, otherID)
		_, _ = cache.Lookup(h, uid, id)
		if got := k.Reads("container_names/" + id); got != 2 {
			t.Errorf("it was looked for %d times, want 2", got)
		}
	})
}

func TestForbiddenDirectoryCostsOnlyItsNames(t *testing.T) {
	cases := []struct {
		forbidden, named string
		want             podnames.Names
	}{
		{"container_names/*", "/var/log/containers: permission denied", podnames.Names{Namespace: "ml", Pod: "llm-0"}},
		{"*_names/*", "/var/log/containers: permission denied", podnames.Names{}},
		{"pod_names/*", "", trainer}, // The link has told everything.
	}
	for _, tc := range cases {
		k := testkit.NewKernel()
		k.NameContainer(id, trainer)
		k.NamePod(uid, "ml", "llm-0")
		k.Fail(tc.forbidden, fs.ErrPermission)
		got, err := new(podnames.Cache).Lookup(host.NewHost(k, 0), uid, id)
		if got != tc.want {
			t.Errorf("without %s: got %+v, want %+v", tc.forbidden, got, tc.want)
		}
		if errors.Is(err, fault.ErrForbidden) != (tc.named != "") || err != nil && !strings.Contains(err.Error(), tc.named) {
			t.Errorf("without %s: the error is %v", tc.forbidden, err)
		}
	}
}
