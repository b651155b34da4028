package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const (
	protocolGRPC = "grpc"
	protocolHTTP = "http/protobuf"
	// httpPort is the port on which a Collector takes OTLP over HTTP.
	httpPort = "4318"
)

// endpoint is a parsed OTEL_EXPORTER_OTLP_ENDPOINT. Its url is nil if none is set.
type endpoint struct {
	url *url.URL
	// isBare says that it was written without a scheme, as gRPC allows. The url then has the scheme that
	// OTEL_EXPORTER_OTLP_INSECURE chooses.
	isBare bool
}

var (
	bareEndpoint = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)
	// errEndpoint does not quote the value, which may hold a password.
	errEndpoint = errors.New("expected a URL such as http://collector:4317, or https:// for TLS")
)

// parseEndpoint takes an http or https URL, or one of the targets in gRPC's doc/naming.md that its Go client resolves.
func parseEndpoint(value string) (endpoint, error) {
	match := bareEndpoint.FindStringSubmatch(value)
	isBare := match != nil
	if isBare {
		scheme := "https://"
		if otlpVariable("INSECURE").isTrue() {
			scheme = "http://"
		}
		// Without a port, gRPC dials 443.
		value = scheme + match[1] + cmp.Or(match[2], ":443")
	}
	parsed, err := url.Parse(value)
	if err != nil || parsed.Port() != "" && checkPort(parsed.Port()) != nil {
		return endpoint{}, errEndpoint
	}
	switch parsed.Scheme {
	case "http", "https":
		if parsed.Hostname() != "" {
			return endpoint{url: parsed, isBare: isBare}, nil
		}
	case "dns", "passthrough", "unix", "unix-abstract":
		if strings.Trim(parsed.Opaque+parsed.Path, "/") != "" {
			return endpoint{url: parsed}, nil
		}
	}
	return endpoint{}, errEndpoint
}

// configuredEndpoint returns the zero endpoint if the variable is not set or not valid.
func configuredEndpoint() endpoint {
	parsed, _ := parseEndpoint(otlpVariable("ENDPOINT").value)
	return parsed
}

// isWebURL reports whether the endpoint was written with http:// or https://, as OTLP over HTTP requires.
func (e endpoint) isWebURL() bool {
	return e.url != nil && !e.isBare && (e.url.Scheme == "http" || e.url.Scheme == "https")
}

// asksForPlainText reports whether the scheme, or else OTEL_EXPORTER_OTLP_INSECURE, switches TLS off.
func (e endpoint) asksForPlainText() bool {
	if e.url == nil || e.url.Scheme == "dns" || e.url.Scheme == "passthrough" {
		return otlpVariable("INSECURE").isTrue()
	}
	return e.url.Scheme != "https"
}

// protocol is gRPC unless another is set, or the endpoint can only be meant for HTTP.
func protocol() string {
	if chosen := otlpVariable("PROTOCOL"); chosen.isSet() {
		return strings.ToLower(chosen.value)
	}
	target := configuredEndpoint()
	hasHTTPPort := target.url != nil && target.url.Port() == httpPort
	hasPath := target.isWebURL() && strings.Trim(target.url.Path, "/") != ""
	if hasHTTPPort || hasPath {
		return protocolHTTP
	}
	return protocolGRPC
}

// Endpoint describes where exports go, without any secret in its URL. It is "" if no endpoint is set.
func Endpoint() string {
	target := configuredEndpoint().url
	if target == nil {
		return ""
	}
	public := url.URL{Scheme: target.Scheme, Opaque: target.Opaque, Host: target.Host, Path: target.Path}
	return fmt.Sprintf("%s (%s)", &public, protocol())
}

// describeDestination is Endpoint, but also describes the default.
func describeDestination() string {
	security := "with TLS"
	if otlpVariable("INSECURE").isTrue() {
		security = "without TLS"
	}
	return cmp.Or(Endpoint(), fmt.Sprintf("the default endpoint on localhost (%s %s; set %sENDPOINT)", protocol(), security, otlpPrefix))
}
