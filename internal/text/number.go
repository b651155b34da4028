package text

import (
	"math"
	"strconv"
	"strings"
)

// Uint parses a decimal number. Like all functions here, it ignores padding around the number.
func Uint(word string) (uint64, bool) {
	value, err := strconv.ParseUint(TrimString(word), 10, 64)
	return value, err == nil
}

// Uint32 parses a 32-bit counter, which the kernel may have printed as signed.
func Uint32(word string) (uint32, bool) {
	value, err := strconv.ParseInt(TrimString(word), 10, 64)
	return uint32(value), err == nil && value >= math.MinInt32 && value <= math.MaxUint32
}

// Hex parses a hexadecimal number of at most so many bits, with or without "0x".
func Hex(word string, bits int) (uint64, bool) {
	value, err := strconv.ParseUint(strings.TrimPrefix(TrimString(word), "0x"), 16, bits)
	return value, err == nil
}

// Float parses a number that may have a fraction.
func Float(word string) (float64, bool) {
	value, err := strconv.ParseFloat(TrimString(word), 64)
	return value, err == nil
}

// MaxCPUs is twice the number of CPUs that Linux can be built for.
const MaxCPUs = 16384

// CPUs expands an ascending list such as "0-3,8". Documentation/admin-guide/cputopology.rst has the format.
func CPUs(list string) ([]int, bool) {
	var cpus []int
	for span := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstOK := Uint(from)
		last, lastOK := Uint(to)
		if !firstOK || !lastOK || first > last || last >= MaxCPUs {
			return nil, false
		}
		if len(cpus) > 0 && int(first) <= cpus[len(cpus)-1] {
			return nil, false
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpus, true
}
