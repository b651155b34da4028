package rates

import (
	"fmt"
	"math"
)

// Number is a value that may be unknown. An unknown one is printed as "-", so that nobody takes it for zero.
type Number struct {
	Value float64
	Known bool
}

const unknown = "-"

// Known returns a number that is known.
func Known(value float64) Number { return Number{Value: value, Known: true} }

// Times returns the number multiplied by a factor.
func (n Number) Times(factor float64) Number { return Number{Value: n.Value * factor, Known: n.Known} }

// Max returns the greater of two numbers, or the one that is known.
func (n Number) Max(other Number) Number {
	if !n.Known || other.Known && other.Value > n.Value {
		return other
	}
	return n
}

// Short returns at most three digits and an SI prefix, as in "12.5G" or "-40". A value that is too close to zero for
// two decimals is "<.01" or ">-.01".
func (n Number) Short() string {
	if !n.Known {
		return unknown
	}
	size := math.Abs(n.Value)
	switch {
	case size == 0:
		return "0"
	case size < 0.01 && n.Value > 0:
		return "<.01"
	case size < 0.01:
		return ">-.01"
	case size < 1:
		size = math.Round(size*100) / 100
	}
	prefix := ""
	for _, larger := range "kMGTPE" {
		if size < 999.5 {
			break
		}
		size /= 1000
		prefix = string(larger)
	}
	return fmt.Sprintf("%.3g%s", math.Copysign(size, n.Value), prefix)
}

// In is Short followed by a unit, as in "12.5GB/s".
func (n Number) In(unit string) string {
	if !n.Known {
		return unknown
	}
	return n.Short() + unit
}

// PercentOf returns the number as a whole percentage of another, which must be above zero.
func (n Number) PercentOf(whole Number) string {
	if !n.Known || whole.Value <= 0 {
		return unknown
	}
	percent := math.RoundToEven(100 * n.Value / whole.Value)
	if percent == 0 {
		return "0%" // A small negative number would be "-0%".
	}
	return fmt.Sprintf("%.0f%%", percent)
}
