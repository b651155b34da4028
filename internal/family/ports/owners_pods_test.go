package ports_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/host/podnames"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
)

const (
	trainerPod = "11111111-2222-3333-4444-555555555555"
	podNames   = "k8s.namespace.name=ml k8s.pod.name=llm-0"
)

var (
	trainerID     = strings.Repeat("a", 64)
	trainerCgroup = "/kubepods/pod" + trainerPod + "/" + trainerID
	trainerNames  = podnames.Names{Namespace: "ml", Pod: "llm-0", Container: "trainer"}
)

// hostWithTrainer has one container that holds a queue pair. count sets the value of that one's counter set.
func hostWithTrainer() (k *testkit.Kernel, count func(int)) {
	k = hostWithHolders(trainerCgroup)
	owner := nldev.Owner{PID: 10}
	return k, func(value int) {
		k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{
			Holdings: []nldev.Holding{{Owner: owner, Type: "qp", Count: 1}},
			Sets:     []nldev.CounterSet{{ID: 1, Port: 1, Owner: owner, Counters: testkit.Counters(fmt.Sprint("out_of_buffer ", value))}},
		}))
	}
}

func TestPodThatStartsLaterIsNamedAtOnce(t *testing.T) {
	k, count := hostWithTrainer()
	k.Sockets.Ownership.Set("1", testkit.Value(nldev.Ownership{}))
	c := testkit.NewCollector(t, k, withOwners)
	c.Want("owner.* -> none")
	k.NameContainer(trainerID, trainerNames)
	count(5)
	c.Want("owner.resource.count "+podNames+" k8s.container.name=trainer -> 1", "owner.hw_counter "+podNames+" k8s.container.name=trainer -> 5")
	c.Log.Want(t)
}

func TestHungListingSparesTheDevicesOfKnownPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, count := hostWithTrainer()
		count(5)
		k.NameContainer(trainerID, trainerNames)
		k.AddMLX5("mlx5_1")
		k.AddNetlink("mlx5_1", 2, "", "out_of_buffer 1")
		k.Sockets.Ownership.Set("2", testkit.Value(nldev.Ownership{}))
		c := testkit.NewCollector(t, k, withOwners)
		c.Points()

		k.Hang(t, "*_names/*")
		k.Sockets.Processes.Set("20", testkit.Value(host.Process{Name: "new", Cgroups: "0::/kubepods/pod" + trainerPod + "/" + strings.Repeat("b", 64) + "\n"}))
		k.Sockets.Ownership.Set("2", testkit.Value(nldev.Ownership{Holdings: []nldev.Holding{{Owner: nldev.Owner{PID: 20}, Type: "qp", Count: 1}}}))
		for range 4 {
			c.Want("owner.resource.count "+podNames+" -> 1", "sum port.up -> 2", "check.failing -> none")
			time.Sleep(time.Minute)
		}
	})
}

func TestLateNameLeavesTheCounterAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, count := hostWithTrainer()
		k.NamePod(trainerPod, "ml", "llm-0")
		count(5)
		c := testkit.NewCollector(t, k, withOwners)
		c.Want("owner.hw_counter "+podNames+" -> 5", "owner.resource.count "+podNames+" -> 1", "owner.* k8s.container.name=trainer -> none")

		k.NameContainer(trainerID, trainerNames)
		for _, value := range []int{8, 12} {
			time.Sleep(15 * time.Second)
			count(value)
			c.Want(fmt.Sprint("owner.hw_counter ", podNames, " -> ", value), "owner.hw_counter k8s.container.name=trainer -> none",
				"owner.resource.count k8s.container.name=trainer -> 1", "sum owner.resource.count -> 1")
		}
		c.Log.Want(t)
	})
}

func TestNamesOutliveTheLogs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, count := hostWithTrainer()
		k.NameContainer(trainerID, trainerNames)
		count(5)
		c := testkit.NewCollector(t, k, withOwners)
		c.Want("owner.hw_counter k8s.container.name=trainer -> 5")
		k.Fail("*_names/*", fs.ErrNotExist)
		time.Sleep(2 * time.Minute)
		count(8)
		c.Want("owner.hw_counter "+podNames+" k8s.container.name=trainer -> 8", "owner.resource.count "+podNames+" -> 1")
	})
}

func TestNodeWithoutLogDirectoriesSaysNothing(t *testing.T) {
	c := testkit.NewCollector(t, hostWithHolders(trainerCgroup), withOwners)
	c.Want("owner.resource.count "+trainerPod+" -> 1", "reader.errors -> none")
	c.Log.Want(t)
}

func TestForbiddenLogDirectoryIsReportedOnce(t *testing.T) {
	live := hostWithHolders(trainerCgroup, "/kubepods/pod"+trainerPod+"/"+strings.Repeat("b", 64))
	live.Fail("*_names/*", fs.ErrPermission)
	for _, k := range []host.Kernel{live, redactedReplay(t, live)} {
		c := testkit.NewCollector(t, k, withOwners)
		for range 2 {
			c.Want("sum owner.resource.count -> 3", "reader.errors -> none", "reader.up mlx5_0 -> 1", "check.failing -> none")
		}
		c.Log.Want(t, "names of pods: /var/log/containers")
		wantOwnerFinding(t, k, doctor.Problem, "names of pods", "let this user list /var/log/containers")
	}
}

func TestRedactionKeepsPodsApart(t *testing.T) {
	sidecarID := strings.Repeat("b", 64)
	k := hostWithHolders(trainerCgroup, "/kubepods/pod"+trainerPod+"/"+sidecarID)
	k.NameContainer(trainerID, trainerNames)
	k.NamePod(trainerPod, "ml", "llm-0")
	testkit.NewCollector(t, redactedReplay(t, k), withOwners).Want(
		"sum owner.resource.count k8s.namespace.name=namespace1 k8s.pod.name=pod1 -> 3",
		"owner.resource.count k8s.container.name=container1 -> 1")
}

func TestKernelsObjectsOnADeviceInAPodHaveItsName(t *testing.T) {
	const namespace = 99
	k := hostWithHolders(trainerCgroup)
	k.NamePod(trainerPod, "ml", "llm-0")
	k.Put("sys/module/ib_core/parameters", "netns_mode N")
	k.Sockets.Namespaces.Set(recording.All, testkit.Value([]host.Namespace{{ID: namespace, PID: 10}}))
	inside := k.Inside(namespace)
	inside.AddMLX5("moved")
	inside.AddNetlink("moved", 9, "", "out_of_buffer 4")
	inside.Sockets.Ownership.Set("9", testkit.Value(nldev.Ownership{
		Holdings: []nldev.Holding{{Owner: nldev.Owner{Module: "ib_core"}, Type: "qp", Port: 1, Count: 1}},
	}))
	c := testkit.NewCollector(t, k, withOwners, func(c *collect.Config) { c.EnterNamespaces = true })
	c.Want("owner.resource.count moved [ib_core] " + trainerPod + " " + podNames + " -> 1")
}
