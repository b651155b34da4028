package agent

import (
	"io"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/text"
)

// NewLogger returns a logger that writes one line for each record, as JSON or as slog's text. No line holds a secret
// of the environment, or anything that could control a terminal.
func NewLogger(out io.Writer, asJSON bool) *slog.Logger {
	// The journal has a time for each line already.
	omitTime := !asJSON && isJournal(out)
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
		if attribute.Key == slog.TimeKey && omitTime {
			return slog.Attr{}
		}
		if kind := attribute.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			return slog.String(attribute.Key, oneSafeLine(attribute.Value.String()))
		}
		return attribute
	}}
	if asJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// oneSafeLine also drops the program's name, with which the library's messages begin for the sake of a host application.
func oneSafeLine(message string) string {
	message = strings.TrimPrefix(strings.TrimSpace(Scrub(message)), "otelrdma: ")
	return text.Printable(strings.ReplaceAll(message, "\n", "; "))
}

// Scrub takes the secrets of the environment out of a message, since a server's refusal may quote them.
func Scrub(message string) string {
	var secrets []string
	for _, prefix := range []string{otlpPrefix, otlpMetricsPrefix} {
		for _, header := range listEntries(lookUp(prefix + "HEADERS").value) {
			_, encoded, _ := strings.Cut(header, "=")
			decoded, _ := url.PathUnescape(encoded)
			secrets = append(secrets, encoded)
			secrets = append(secrets, strings.Split(encoded, "%20")...)
			secrets = append(secrets, strings.Fields(decoded)...)
		}
		if target, err := url.Parse(lookUp(prefix + "ENDPOINT").value); err == nil {
			password, _ := target.User.Password()
			secrets = append(secrets, target.User.String(), password, target.RawQuery)
		}
	}
	// The longest go first, so that a secret which holds another is hidden whole.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	// Hiding anything shorter than this would make most messages unreadable.
	const minSecretLength = 3
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	return message
}
