package semconv_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

func TestCatalogue(t *testing.T) {
	name := regexp.MustCompile(`^rdma(\.[a-z][a-z0-9_]*)+$`)
	unit := regexp.MustCompile(`^(1|s|By|By/s|Cel|W|A|V|\{[a-z]+\}(/s)?)$`)
	taken := map[string]string{}
	for _, m := range semconv.All() {
		if !name.MatchString(m.Name) || strings.HasSuffix(m.Name, "_total") || !unit.MatchString(m.Unit) || !strings.HasSuffix(m.Description, ".") {
			t.Errorf("%+v breaks the naming rules", m)
		}
		if m.Kind == semconv.UpDown && m.IsFloat() {
			t.Errorf("%s: no output has up-down counters of floats", m.Name)
		}
		translated := manual.PrometheusName(m)
		// Prometheus gives only gauges this suffix.
		if strings.HasSuffix(translated, "_ratio") != (strings.HasSuffix(m.Name, ".utilization") && m.Kind == semconv.Gauge) {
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

func TestLookup(t *testing.T) {
	for _, want := range semconv.All() {
		changed, _ := semconv.Lookup(want.Name)
		clear(changed.Attributes)
		got, found := semconv.Lookup(want.Name)
		if !found || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for _, name := range []string{"", "rdma.port", "rdma_port_io_bytes_total", "RDMA.PORT.IO"} {
		got, found := semconv.Lookup(name)
		if found || !reflect.DeepEqual(got, semconv.Metric{}) {
			t.Errorf("%q gives %+v", name, got)
		}
	}
}

func TestIsFloat(t *testing.T) {
	for _, c := range []struct {
		kind  semconv.Kind
		units []string
		want  bool
	}{
		{semconv.Gauge, []string{"s", "1", "Cel", "W", "A", "V"}, true},
		{semconv.Gauge, []string{"By", "{state}", "{transfer}/s"}, false},
		{semconv.Counter, []string{"s"}, true},
		{semconv.Counter, []string{"By", "1", "W"}, false},
		{semconv.UpDown, []string{"1", "By/s", "W"}, false},
	} {
		for _, unit := range c.units {
			if got := (semconv.Metric{Kind: c.kind, Unit: unit}).IsFloat(); got != c.want {
				t.Errorf("a %s in %s: got %t, want %t", c.kind, unit, got, c.want)
			}
		}
	}
}
