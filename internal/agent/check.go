package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The SDK and its exporters pass over a value that they cannot use and go on with a default, which may mean another
// host or no credentials. So the variables are checked here first. No message quotes a header or an endpoint.

// A check returns what is wrong with a value that is not empty.
type check func(value string) error

var (
	// otlpChecks go by what follows OTEL_EXPORTER_OTLP_ or OTEL_EXPORTER_OTLP_METRICS_.
	otlpChecks = map[string]check{
		"ENDPOINT":    checkEndpoint,
		"PROTOCOL":    oneOf(protocolGRPC, protocolHTTP),
		"HEADERS":     checkHeaders,
		"TIMEOUT":     atLeast(0),
		"COMPRESSION": oneOf("gzip", "none"),
		"INSECURE":    oneOf("true", "false"),
		// loadCertificates checks these together.
		"CERTIFICATE":        anything,
		"CLIENT_CERTIFICATE": anything,
		"CLIENT_KEY":         anything,
	}
	otherChecks = map[string]check{
		disabledVariable:    oneOf("true", "false"),
		exporterVariable:    checkExporters,
		intervalVariable:    atLeast(1),
		timeoutVariable:     atLeast(0),
		batchSizeVariable:   atLeast(0),
		resourceVariable:    checkResource,
		temporalityVariable: oneOf("cumulative", "delta", "lowmemory"),
		aggregationVariable: anything,
		"OTEL_SERVICE_NAME": anything,
	}
)

// CheckEnvironment returns an error that names each of OpenTelemetry's variables that has a bad value.
func CheckEnvironment() error {
	checks := maps.Clone(otherChecks)
	for suffix, valid := range otlpChecks {
		checks[otlpVariable(suffix).name] = valid
	}
	if exporterSelected(exporterPrometheus) {
		checks[prometheusHostVariable] = anything
		checks[prometheusPortVariable] = checkPort
	}
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		v := lookUp(name)
		if !v.isSet() {
			continue
		}
		if err := cmp.Or(CheckVariable(v.value), checks[name](v.value)); err != nil {
			problems = append(problems, name+": "+err.Error())
		}
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	if _, err := loadCertificates(); err != nil {
		return err
	}
	return checkCombination()
}

// checkCombination refuses values that are each valid, but not together.
func checkCombination() error {
	if protocol() != protocolHTTP {
		return nil
	}
	target := configuredEndpoint()
	name := otlpVariable("ENDPOINT").name
	if target.url != nil && !target.isWebURL() {
		return fmt.Errorf("%s: OTLP over HTTP needs a URL such as http://collector:4318; for gRPC, set %sPROTOCOL=grpc", name, otlpPrefix)
	}
	if target.asksForPlainText() && certificatesAreSet() {
		return fmt.Errorf("%s: certificates are set, so it must begin with https://", name)
	}
	return nil
}

// trailingComment does not match a number sign, as in "Rack #4".
var trailingComment = regexp.MustCompile(`(^|\s)#(\D|$)`)

// CheckVariable refuses what a shell would have taken out of a variable's value, but the environment files of systemd
// and Docker, or a block of YAML, leave in. The value has no white space around it.
func CheckVariable(value string) error {
	switch {
	case trailingComment.MatchString(value):
		return errors.New("the value holds a '#' comment; in an environment file, a comment needs a line of its own")
	case Unquote(value) != value:
		return errors.New("the value itself is in quotation marks; leave them out")
	}
	return nil
}

// Unquote returns value without the quotation marks around it, straight or curly, if it has any.
func Unquote(value string) string {
	const marks = `"'“”‘’`
	inner := strings.Trim(value, marks)
	if strings.HasPrefix(value, inner) || strings.HasSuffix(value, inner) || strings.ContainsAny(inner, marks) {
		return value
	}
	return inner
}

// checkListen checks the value of --listen, if it has one.
func checkListen(address string) error {
	if address == "" {
		return nil
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil || checkPort(port) != nil {
		return fmt.Errorf("--listen: %q is not an address such as :9464", address)
	}
	return nil
}

func anything(string) error { return nil }

// oneOf checks an enumeration, which the specification compares without regard to case.
func oneOf(values ...string) check {
	return func(value string) error {
		if !slices.Contains(values, strings.ToLower(value)) {
			return fmt.Errorf("%q is not one of %s", value, strings.Join(values, ", "))
		}
		return nil
	}
}

// atLeast checks a number, for which the specification asks for the range of 31 bits.
func atLeast(least int64) check {
	return func(value string) error {
		number, err := strconv.ParseInt(value, 10, 32)
		if err != nil || number < least {
			return fmt.Errorf("%q is not a whole number from %d to %d (times are in milliseconds)", value, least, math.MaxInt32)
		}
		return nil
	}
}

func checkPort(value string) error {
	if _, err := strconv.ParseUint(value, 10, 16); err != nil {
		return fmt.Errorf("%q is not a port number", value)
	}
	return nil
}

func checkEndpoint(value string) error {
	_, err := parseEndpoint(value)
	return err
}

func checkExporters(value string) error {
	names := listEntries(strings.ToLower(value))
	for _, name := range names {
		if err := oneOf(exporterOTLP, exporterPrometheus, exporterConsole, exporterNone)(name); err != nil {
			return err
		}
		if name != exporterNone && slices.Contains(names, exporterNone) {
			return fmt.Errorf("it lists both %s and %s", name, exporterNone)
		}
	}
	return nil
}

// These match the names that a header may have: a token of HTTP, and a key of gRPC's metadata.
var (
	httpHeaderName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	grpcHeaderName = regexp.MustCompile(`^[\w.-]+$`)
)

func checkHeaders(value string) error {
	headerName := grpcHeaderName
	if protocol() == protocolHTTP {
		headerName = httpHeaderName
	}
	for i, entry := range listEntries(value) {
		name, encoded, found := strings.Cut(entry, "=")
		decoded, err := url.PathUnescape(strings.TrimSpace(encoded))
		if !found || err != nil || strings.ContainsFunc(decoded, isLineBreak) {
			return fmt.Errorf("entry %d is not name=value with the value percent-encoded", i+1)
		}
		if !headerName.MatchString(strings.TrimSpace(name)) {
			return fmt.Errorf("entry %d has a name that %s does not allow for a header", i+1, protocol())
		}
	}
	return nil
}

func checkResource(value string) error {
	for i, entry := range strings.Split(value, ",") {
		key, _, found := strings.Cut(strings.TrimSpace(entry), "=")
		if !found || key == "" || strings.ContainsFunc(strings.TrimSpace(entry), isLineBreak) {
			return fmt.Errorf("entry %d is not key=value; entries are separated by commas", i+1)
		}
	}
	return nil
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' }

// environmentWarnings names the variables that are set and will not have the effect that one would expect. They do not
// stop the agent, since a host may set them for all of its programs.
func environmentWarnings() []string {
	var warnings []string
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if lookUp(name).isSet() && isUnknown(name) {
			warnings = append(warnings, name+" is not a setting of otelrdma, and is ignored")
		}
	}
	if v := lookUp(aggregationVariable); v.isSet() && !strings.EqualFold(v.value, "explicit_bucket_histogram") {
		warnings = append(warnings, aggregationVariable+" is ignored: the histograms have the kernel's buckets")
	}
	if configuredEndpoint().asksForPlainText() && certificatesAreSet() {
		warnings = append(warnings, otlpVariable("ENDPOINT").name+" asks for no TLS, but TLS is used because certificates are set")
	}
	return warnings
}

var (
	// aboutMetrics matches the variables that are meant to configure the export of metrics, and aboutOtherSignals the exceptions.
	aboutMetrics      = regexp.MustCompile(`^OTEL_(EXPORTER_OTLP_|METRICS?_EXPORT|(EXPERIMENTAL_)?CONFIG_FILE$)`)
	aboutOtherSignals = regexp.MustCompile(`^OTEL_EXPORTER_OTLP_(TRACES|SPAN|LOGS|PROFILES)_`)
)

// isUnknown reports whether a variable is meant for the export of metrics, and is misspelt or not supported.
func isUnknown(name string) bool {
	suffix := strings.TrimPrefix(strings.TrimPrefix(name, otlpPrefix), "METRICS_")
	isKnown := otherChecks[name] != nil || otlpChecks[suffix] != nil
	return aboutMetrics.MatchString(name) && !aboutOtherSignals.MatchString(name) && !isKnown
}
