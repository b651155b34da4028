package flow_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/flow"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/semconv"
)

// churn registers so many flows, and then unregisters them. It returns how long each half took.
func churn(t testing.TB, count int) (registering, unregistering time.Duration) {
	config := collect.DefaultConfig()
	config.Kernel = testkit.NewKernel()
	registry := new(flow.Registry)
	engine, err := collect.New(config, registry.Family)
	testkit.Must(t, err)
	defer engine.Close()

	flows := make([]*flow.Flow, count)
	began := time.Now()
	for i := range flows {
		flows[i], err = registry.Register(strconv.Itoa(i), []string{semconv.FlowPackets}, func(dst []uint64) error {
			dst[0] = 1
			return nil
		})
		testkit.Must(t, err)
	}
	registered := time.Now()
	for _, f := range flows {
		testkit.Must(t, f.Unregister(t.Context()))
	}
	return registered.Sub(began), time.Since(registered)
}

// BenchmarkTenTimesAsManyFlows reports how many times longer 20,000 flows take than 2,000. Linear growth gives about 10.
func BenchmarkTenTimesAsManyFlows(b *testing.B) {
	var registerFew, unregisterFew, registerMany, unregisterMany time.Duration
	for b.Loop() {
		registering, unregistering := churn(b, 2_000)
		registerFew += registering
		unregisterFew += unregistering
		registering, unregistering = churn(b, 20_000)
		registerMany += registering
		unregisterMany += unregistering
	}
	b.ReportMetric(float64(registerMany)/float64(registerFew), "register-ratio")
	b.ReportMetric(float64(unregisterMany)/float64(unregisterFew), "unregister-ratio")
}

// flowCountVariable makes TestWorkIsLinear the child process that does the work.
const flowCountVariable = "OTELRDMA_TEST_FLOWS"

// TestWorkIsLinear counts the statements that run, with the counters of Go's coverage tool. Unlike a time, that is the
// same on any machine, and it takes in whatever loop is added later.
func TestWorkIsLinear(t *testing.T) {
	if value := os.Getenv(flowCountVariable); value != "" {
		count, err := strconv.Atoi(value)
		testkit.Must(t, err)
		churn(t, count)
		return
	}

	dir := t.TempDir()
	binary := filepath.Join(dir, "counted.exe")
	run(t, exec.Command("go", "test", "-c", "-covermode=count", "-o", binary, "."))
	statementsFor := func(count int) int {
		profile := filepath.Join(dir, "profile")
		cmd := exec.Command(binary, "-test.run=^TestWorkIsLinear$", "-test.coverprofile="+profile)
		cmd.Env = append(os.Environ(), fmt.Sprint(flowCountVariable, "=", count))
		run(t, cmd)
		return statementsIn(t, profile)
	}
	few := statementsFor(2_000)
	many := statementsFor(20_000)
	t.Logf("%d statements ran for 2,000 flows, and %d for 20,000", few, many)
	if few == 0 || many > 12*few {
		t.Error("the work does not grow in line with the number of flows")
	}
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// statementsIn adds up a coverage profile. After the first, each line has a block's place, its number of statements,
// and how often it ran.
func statementsIn(t *testing.T, profile string) (total int) {
	content, err := os.ReadFile(profile)
	testkit.Must(t, err)
	_, blocks, _ := strings.Cut(string(content), "\n")
	for line := range strings.Lines(blocks) {
		var place string
		var statements, runs int
		_, err := fmt.Sscan(line, &place, &statements, &runs)
		testkit.Must(t, err)
		total += statements * runs
	}
	return total
}
