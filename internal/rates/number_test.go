package rates_test

import (
	"testing"

	"github.com/otelrdma/otelrdma/internal/rates"
)

func TestShort(t *testing.T) {
	for value, want := range map[float64]string{
		0: "0", 0.004: "<.01", 0.126: "0.13", 42.55e3: "42.5k", 999.4: "999", 999.5: "1k", 12.5e9: "12.5G",
		-0.004: ">-.01", -0.126: "-0.13", -40: "-40", -7.25: "-7.25", -999.5: "-1k", -12.5e9: "-12.5G",
	} {
		if got := rates.Known(value).Short(); got != want {
			t.Errorf("%g: got %s, want %s", value, got, want)
		}
	}
}

func TestPercentOf(t *testing.T) {
	for value, want := range map[float64]string{0: "0%", 50: "25%", 300: "150%", -50: "-25%", -0.1: "0%"} {
		if got := rates.Known(value).PercentOf(rates.Known(200)); got != want {
			t.Errorf("%g of 200: got %s, want %s", value, got, want)
		}
	}
}

func TestUnknownIsNotZero(t *testing.T) {
	var unknown rates.Number
	for _, got := range []string{unknown.Short(), unknown.Times(8).In("b/s"), unknown.PercentOf(rates.Known(1)), rates.Known(1).PercentOf(unknown)} {
		if got != "-" {
			t.Errorf("got %s, want -", got)
		}
	}
	below := rates.Known(-3)
	if unknown.Max(below) != below || below.Max(unknown) != below {
		t.Error("an unknown number counts as greater than -3")
	}
}
