package ports_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/doctor"
	"github.com/otelrdma/otelrdma/internal/tools/record"
)

// This file has the helpers that several test files use.

// oddPort is the directory of the first port of odd, which is what most tests call their device. The name gives no
// hint of the driver, so no test can pass by going by the name.
var oddPort = testkit.PortDir("odd")

// allOnes is the largest value of 64 bits.
const allOnes = "18446744073709551615"

// addRoCE adds the device mlx5_<index>, whose port has a netdev with these ethtool statistics.
func addRoCE(k *testkit.Kernel, index uint32, netdev, statistics string) {
	name := fmt.Sprint("mlx5_", index)
	k.AddMLX5(name)
	k.AddNetlink(name, index, netdev, "out_of_buffer 1")
	k.Sockets.Ethtool.Set(netdev, testkit.Value(testkit.Counters(statistics)))
}

// withOwners is the option that has owners read.
func withOwners(c *collect.Config) { c.Owners = true }

// hostWithHolders has a process named solver in each cgroup. The first holds 1 queue pair, the second 2, the third 4.
func hostWithHolders(cgroups ...string) *testkit.Kernel {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_0")
	k.AddNetlink("mlx5_0", 1, "", "out_of_buffer 1")
	var ownership nldev.Ownership
	for i, cgroup := range cgroups {
		pid := uint32(10 + i)
		k.Sockets.Processes.Set(fmt.Sprint(pid), testkit.Value(host.Process{Name: "solver", Cgroups: "0::" + cgroup + "\n"}))
		ownership.Holdings = append(ownership.Holdings, nldev.Holding{Owner: nldev.Owner{PID: pid}, Type: "qp", Count: 1 << i})
	}
	k.Sockets.Ownership.Set("1", testkit.Value(ownership))
	return k
}

// redactedReplay records a moment of k with its owners, writes it and reads it back.
func redactedReplay(t *testing.T, k host.Kernel) host.Kernel {
	t.Helper()
	taker := record.Taker{Config: collect.DefaultConfig()}
	taker.Config.Kernel = k
	taker.Config.Owners = true
	moment, err := taker.Take(t.Context())
	testkit.Must(t, err)
	recording.NewRedactor().Redact(moment)
	var taken recording.Recording
	var file bytes.Buffer
	testkit.Must(t, taken.Add(moment))
	testkit.Must(t, taken.Write(&file))
	opened, err := recording.Read(&file)
	testkit.Must(t, err)
	return opened.Play(false)
}

// wantOwnerFinding checks that doctor has exactly one finding whose message has the subject.
func wantOwnerFinding(t *testing.T, k host.Kernel, verdict doctor.Verdict, subject, remedy string) {
	t.Helper()
	findings := doctor.Examine(t.Context(), testkit.NewCollector(t, k, withOwners).Engine)
	found := slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return !strings.Contains(f.Message, subject) })
	if len(found) != 1 || found[0].Verdict != verdict || !strings.Contains(found[0].Remedy, remedy) {
		t.Errorf("want one %s about %q with the remedy %q, got %+v", verdict, subject, remedy, findings)
	}
}

// wantReads checks how often anything whose name contains the fragment has been read.
func wantReads(t *testing.T, k *testkit.Kernel, fragment string, want int) {
	t.Helper()
	if got := k.Reads(fragment); got != want {
		t.Errorf("%d reads of %s, want %d", got, fragment, want)
	}
}
