package collect

import (
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Expected is what the checks compare a host with. A field that is not set expects nothing.
type Expected struct {
	// Ports is the least number of active physical ports. If Speed is set, only those that have it count.
	Ports int
	// Speed is in bits a second.
	Speed uint64
	// Firmware has path.Match patterns, one of which each adapter's version must match.
	Firmware []string
}

// IsSet reports whether anything is expected.
func (e Expected) IsSet() bool { return e.Ports > 0 || e.Speed > 0 || len(e.Firmware) > 0 }

// No RDMA port is slower or faster than these. A speed outside them is in another unit than was meant.
const (
	minSpeed = 1e9
	maxSpeed = 1e14
)

func (e Expected) validate() error {
	var errs []error
	if e.Ports < 0 {
		errs = append(errs, fmt.Errorf("expected ports must be 0 or more, not %d", e.Ports))
	}
	if e.Speed != 0 && (e.Speed < minSpeed || e.Speed > maxSpeed) {
		errs = append(errs, fmt.Errorf("expected speed is %d bits a second, which no port has; 400 Gb/s is 400e9", e.Speed))
	}
	for _, pattern := range e.Firmware {
		_, err := path.Match(pattern, "")
		// Such a pattern would match no version, and so fail every host.
		isList := strings.ContainsAny(pattern, `,;{}|"'`) || strings.ContainsFunc(pattern, unicode.IsSpace)
		if err != nil || pattern == "" || isList {
			errs = append(errs, fmt.Errorf("expected firmware %q is not a glob such as 28.43.*; give one for each version, and write ? for a space", pattern))
		}
	}
	return errors.Join(errs...)
}

// speedPattern matches a number, its prefix, and any of the usual ways to write "bits a second" or "Ethernet".
var speedPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?(?:e\+?\d+)?)\s*([mgt]?)(?:(?:b|bit|bits)?(?:/s|/sec|ps)?|be|e)$`)
})

// ParseSpeed returns the bits a second of a speed such as "400G", "400 Gb/s", "400Gbps" or "1.6T". The empty text gives 0.
func ParseSpeed(text string) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	parts := speedPattern().FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, fmt.Errorf("%q is not a speed such as 400G or 400Gb/s", text)
	}
	if strings.Contains(text, "B/") || strings.Contains(text, "Bps") {
		return 0, fmt.Errorf("%q is in bytes; give bits, as in 400Gb/s", text)
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // A number that is too large fails the test below.
	unit := map[string]float64{"": 1, "m": 1e6, "g": 1e9, "t": 1e12}[strings.ToLower(parts[2])]
	bits := math.Round(number * unit)
	if bits != 0 && (bits < minSpeed || bits > maxSpeed) {
		return 0, fmt.Errorf("%q is %g bits a second, which no port has; write it with a unit, as in 400G", text, bits)
	}
	return uint64(bits), nil
}

// FormatSpeed writes bits a second as "400 Gb/s".
func FormatSpeed(bitsPerSecond uint64) string {
	return strconv.FormatFloat(float64(bitsPerSecond)/1e9, 'f', -1, 64) + " Gb/s"
}
