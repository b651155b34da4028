package collect_test

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
)

func TestSpeedsAsPeopleWriteThem(t *testing.T) {
	for want, texts := range map[uint64][]string{
		0:      {"", "0"},
		400e9:  {"400G", "400g", "400Gb", "400Gb/s", " 400 Gb/sec ", "400Gbps", "400Gbit/s", "400GbE", "400GE", "400000Mb/s", "0.4T", "400e9", "4e+11", "400000000000"},
		2.5e9:  {"2.5G"},
		1.6e12: {"1.6Tb/s"},
	} {
		for _, text := range texts {
			if got, err := collect.ParseSpeed(text); got != want || err != nil {
				t.Errorf("%q: got %d, %v", text, got, err)
			}
		}
	}
	for text, want := range map[string]string{
		"400": "with a unit", "400000": "with a unit", "400M": "no port has", "1e999G": "no port has", "50GB/s": "in bytes", "50GBps": "in bytes",
		"NDR": "not a speed", "-400G": "not a speed", "400G,200G": "not a speed", "4,5G": "not a speed",
	} {
		if got, err := collect.ParseSpeed(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}
