package agent

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The exporters read the standard variables themselves, but pass over a bad value and go on with a default,
// which may mean another host or no TLS. So they are checked here first. No message quotes a header.

// otlpVariable returns the name and value of an exporter's variable; the one for metrics goes before the general one.
func otlpVariable(suffix string) (name, value string) {
	for _, name = range []string{"OTEL_EXPORTER_OTLP_METRICS_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}

func exporterIsNone() bool { return strings.TrimSpace(os.Getenv("OTEL_METRICS_EXPORTER")) == "none" }

func sdkIsDisabled() bool {
	return strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true")
}

// SwitchedOffBy returns the variable that keeps the agent from exporting over OTLP, or "".
func SwitchedOffBy() string {
	switch {
	case sdkIsDisabled():
		return "OTEL_SDK_DISABLED"
	case exporterIsNone():
		return "OTEL_METRICS_EXPORTER"
	}
	return ""
}

const (
	protocolGRPC = "grpc"
	protocolHTTP = "http/protobuf"
)

var (
	otlpChecks = map[string]func(string) error{
		"ENDPOINT": checkEndpoint, "HEADERS": checkHeaders, "CERTIFICATE": checkAuthorities, "TIMEOUT": checkPositive,
		"PROTOCOL": oneOf(protocolGRPC, protocolHTTP), "COMPRESSION": oneOf("gzip", "none"), "INSECURE": anyCase("true", "false"),
	}
	otherChecks = map[string]func(string) error{
		"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": anyCase("cumulative", "delta", "lowmemory"),
		"OTEL_METRIC_EXPORT_INTERVAL":                       checkPositive,
		"OTEL_METRIC_EXPORT_TIMEOUT":                        checkPositive,
		batchSizeVariable:                                   checkPositive,
		"OTEL_METRICS_EXPORTER":                             oneOf("otlp", "none"),
		"OTEL_SDK_DISABLED":                                 anyCase("true", "false"),
	}
)

// CheckEnvironment returns an error that names a variable with a bad value.
func CheckEnvironment() error {
	var problems []string
	check := func(name string, valid func(string) error) {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			if err := valid(value); err != nil {
				problems = append(problems, name+": "+err.Error())
			}
		}
	}
	for suffix, valid := range otlpChecks {
		name, _ := otlpVariable(suffix)
		check(name, valid)
	}
	if _, err := newResource(context.Background(), ""); err != nil {
		problems = append(problems, err.Error())
	}
	for name, valid := range otherChecks {
		check(name, valid)
	}
	certificateName, certificate := otlpVariable("CLIENT_CERTIFICATE")
	if keyName, key := otlpVariable("CLIENT_KEY"); certificate != "" || key != "" {
		if strings.TrimSuffix(certificateName, "CERTIFICATE") != strings.TrimSuffix(keyName, "KEY") || certificate == "" || key == "" {
			problems = append(problems, certificateName+" and "+keyName+": set both, and both with METRICS or both without")
		} else if _, err := tls.LoadX509KeyPair(certificate, key); err != nil {
			problems = append(problems, certificateName+" and "+keyName+": "+withoutPath(err).Error())
		}
	}
	if slices.Sort(problems); len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

// withoutPath drops a file's name, in case the key itself was put in its place.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot read the file: %w", pathErr.Err)
	}
	return err
}

func oneOf(values ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(values, value) {
			return fmt.Errorf("%q is not one of %s", value, strings.Join(values, ", "))
		}
		return nil
	}
}

func anyCase(values ...string) func(string) error {
	return func(value string) error { return oneOf(values...)(strings.ToLower(value)) }
}

func checkPositive(value string) error {
	if number, err := strconv.ParseInt(value, 10, 32); err != nil || number <= 0 {
		return fmt.Errorf("%q is not a positive whole number (times are in milliseconds)", value)
	}
	return nil
}

func checkEndpoint(value string) error {
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("expected a URL such as http://collector:4317, or https:// for TLS")
	}
	return nil
}

func checkHeaders(value string) error {
	for i, pair := range strings.Split(value, ",") {
		name, encoded, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		_, err := url.PathUnescape(encoded)
		notInToken := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
		if !found || name == "" || err != nil || strings.ContainsFunc(name, notInToken) {
			return fmt.Errorf("entry %d is not name=value with the value percent-encoded", i+1)
		}
	}
	return nil
}

func checkAuthorities(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return withoutPath(err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(content) {
		return errors.New("the file holds no PEM certificate")
	}
	return nil
}

// Scrub takes the secrets of the environment out of a message: a server's refusal may quote them.
func Scrub(message string) string {
	var secrets []string
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_METRICS_"} {
		for pair := range strings.SplitSeq(os.Getenv(prefix+"HEADERS"), ",") {
			_, value, _ := strings.Cut(pair, "=")
			decoded, _ := url.PathUnescape(value)
			secrets = append(append(secrets, value), strings.Fields(decoded)...)
		}
		if u, err := url.Parse(strings.TrimSpace(os.Getenv(prefix + "ENDPOINT"))); err == nil {
			password, _ := u.User.Password()
			secrets = append(secrets, u.User.String(), password, u.RawQuery)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= 3 { // a shorter one would blot out half of every message
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	return message
}
