package semconv_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestCatalogue(t *testing.T) {
	name, unit := regexp.MustCompile(`^rdma(\.[a-z][a-z0-9_]*)+$`), regexp.MustCompile(`^(1|s|By|By/s|\{[a-z]+\}(/s)?)$`)
	taken := map[string]string{}
	for _, m := range semconv.All() {
		if !name.MatchString(m.Name) || strings.HasSuffix(m.Name, "_total") || !unit.MatchString(m.Unit) || !strings.HasSuffix(m.Description, ".") {
			t.Errorf("%+v breaks the naming rules", m)
		}
		if m.Kind == semconv.UpDown && m.IsFloat() {
			t.Errorf("%s: no output has up-down counters of floats", m.Name)
		}
		translated := manual.PrometheusName(m)
		if strings.HasSuffix(translated, "_ratio") != strings.HasSuffix(m.Name, ".utilization") {
			t.Errorf("%s becomes %s", m.Name, translated)
		}
		// OpenMetrics names a counter without its suffix, and a histogram has three.
		series := []string{strings.TrimSuffix(translated, "_total")}
		if m.Kind == semconv.Histogram {
			series = append(series, translated+"_count", translated+"_sum", translated+"_bucket")
		}
		for _, s := range series {
			if other := taken[s]; other != "" {
				t.Errorf("%s and %s are both %s", m.Name, other, s)
			}
			taken[s] = m.Name
		}
	}
}

func TestAllIsACopy(t *testing.T) {
	for _, m := range semconv.All() {
		clear(m.Attributes)
	}
	if got := semconv.All()[0].Attributes[0]; got != semconv.DeviceNameKey {
		t.Errorf("a caller has changed the catalogue: %q", got)
	}
}
