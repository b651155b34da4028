package families_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
)

// A metric's Source is for people. The families may work out their routes once and keep them, so the sources are
// reworded in a new process, before anything has looked at them.
func TestRewordingASourceChangesNoPoint(t *testing.T) {
	const resultVariable = "REWORDED_POINTS_FILE"
	if result := os.Getenv(resultVariable); result != "" {
		for _, m := range collect.Catalogue() {
			m.Source = "somewhere in the kernel"
		}
		testkit.Must(t, os.WriteFile(result, []byte(strings.Join(demoPoints(t), "\n")), 0o600))
		return
	}

	result := t.TempDir() + "/points"
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), resultVariable+"="+result)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	content, err := os.ReadFile(result)
	testkit.Must(t, err)
	got := strings.Split(string(content), "\n")

	want := demoPoints(t)
	if !slices.Equal(got, want) {
		lost := slices.DeleteFunc(slices.Clone(want), func(point string) bool { return slices.Contains(got, point) })
		t.Errorf("got %d points, want %d; these are lost or changed:\n%.2000s", len(got), len(want), strings.Join(lost, "\n"))
	}
}

// demoPoints returns a line for each point of the built-in recording, which has every family of the host.
func demoPoints(t *testing.T) []string {
	points := testkit.NewCollector(t, nil, func(c *collect.Config) {
		testkit.Must(t, demo.Use(c))
		c.Owners = false // They are read in the background, and so may come a collection later.
		c.ReadTimeout = time.Minute
	}).Points()
	for _, query := range []string{"port.symbol_error", "mlx5.np_cnp_sent", "rds.ib.tx_cq_event", "sdp.tx_bytes", "nfs.server.recv", "nfs.client.sends"} {
		if len(points.Select(query)) == 0 {
			t.Errorf("no point of %s", query)
		}
	}
	values := points.Values()
	var lines []string
	for _, series := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, series+" "+values[series])
	}
	return lines
}
