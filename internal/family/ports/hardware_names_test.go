package ports

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/series"
)

// listedCounters reads a file of testdata/counters, which is named after a bus driver. It returns the kind of each
// name, as the driver's source has it: "32" or "64" for the bits of a counter, or "level".
func listedCounters(t *testing.T, file string) map[string]string {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]string{}
	for line := range strings.Lines(string(content)) {
		kind, names, found := strings.Cut(strings.TrimSpace(line), ": ")
		if !found || strings.HasPrefix(line, "#") {
			continue
		}
		for name := range strings.SplitSeq(names, "; ") {
			kinds[name] = kind
		}
	}
	return kinds
}

func portHardwareMap(d *driver) *hardwareMap {
	s := &shared{metrics: newMetrics()}
	return newPortHardwareMap(&device{view: &view{shared: s}}, d)
}

// kindOf says how a counter is exported, in the words of the files in testdata/counters.
func kindOf(h *hardwareMap, name string) string {
	route := h.route(name)
	switch {
	case route.unknown:
		return "unknown"
	case route.metric == h.catchAllGauge:
		return "level"
	case route.rule == series.Wraps:
		return "32"
	default:
		return "64"
	}
}

func TestEveryCounterOfEveryDriverHasItsKind(t *testing.T) {
	files, err := filepath.Glob("testdata/counters/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[*driver]map[string]string{}
	for _, file := range files {
		d := driverNamed(strings.TrimSuffix(filepath.Base(file), ".txt"))
		listed[d] = listedCounters(t, file)
		h := portHardwareMap(d)
		for name, want := range listed[d] {
			if got := kindOf(h, name); got != want {
				t.Errorf("%s: %s is %s, want %s", file, name, got, want)
			}
		}
	}
	for _, d := range drivers {
		if d.growing != "" && len(listed[d]) == 0 {
			t.Errorf("no file lists the counters of %s", d.name)
		}
		for _, feed := range d.feeds {
			for _, name := range slices.Concat(feed.spellings...) {
				if kind := listed[d][name]; kind != "32" && kind != "64" {
					t.Errorf("%s feeds %s from %q, which is none of its counters", d.name, feed.metricName, name)
				}
			}
		}
	}
}

func TestOtherNamesAreUnknown(t *testing.T) {
	for _, d := range drivers {
		if !portHardwareMap(d).route("queue_depth").unknown {
			t.Errorf("the table of %s matches a name that the driver does not have", d.name)
		}
	}
	for _, name := range []string{"out_of_buffer", "rx_bytes", "active_qps"} {
		if !portHardwareMap(driverNamed("acme")).route(name).unknown {
			t.Errorf("%s is known although its driver is not", name)
		}
	}
}

// The bus driver is that of the PCI function that each RDMA driver of Linux 6.12 makes its device's parent.
func TestWhereEachDriverHasItsTraffic(t *testing.T) {
	for bus, want := range map[string]string{
		"mlx5_core": "mlx5 counters/", "mlx5_core.sf": "mlx5 counters/", "mlx4_core": "mlx4 counters/", "ib_mthca": "mthca counters/",
		"hfi1": "hfi1 counters/", "hfi2": "hfi2 counters/", "ib_qib": "qib counters/", "be2net": "ocrdma counters/",

		"bnxt_en": "bnxt_re hw_counters/", "ice": "irdma hw_counters/", "i40e": "irdma hw_counters/", "idpf": "irdma hw_counters/",
		"efa": "efa hw_counters/", "erdma": "erdma hw_counters/", "hns3": "hns hw_counters/", "mana": "mana hw_counters/",
		"ionic": "ionic hw_counters/", "rdma_rxe": "rxe hw_counters/",

		"cxgb4": "cxgb4 nowhere", "qede": "qedr nowhere", "enic": "usnic nowhere", "vmw_pvrdma": "vmw_pvrdma nowhere", "siw": "siw nowhere",

		"acme": "", "": "",
	} {
		d := driverNamed(bus)
		got := d.name
		switch {
		case d.hasStandard:
			got += " counters/"
		case slices.ContainsFunc(d.feeds, metricFeed.isTraffic):
			got += " hw_counters/"
		}
		if d.countsNoTraffic {
			got += " nowhere"
		}
		if got != want {
			t.Errorf("bus driver %q: got %q, want %q", bus, got, want)
		}
	}
}
