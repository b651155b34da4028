package agent

import "testing"

// Nothing is dialled here.
func TestEndpoints(t *testing.T) {
	const refused = ""
	for value, want := range map[string]string{
		"http://collector:4317":               "http://collector:4317 (grpc)",
		"https://user:secret@collector?key=1": "https://collector (grpc)",
		"http://collector:4318":               "http://collector:4318 (http/protobuf)",
		"https://collector/otlp":              "https://collector/otlp (http/protobuf)",
		"collector:4317":                      "https://collector:4317 (grpc)",
		"my_collector.example":                "https://my_collector.example:443 (grpc)",
		"[2001:db8::1]:4317":                  "https://[2001:db8::1]:4317 (grpc)",
		"dns:///collector:4317":               "dns:///collector:4317 (grpc)",
		"unix:///run/otel.sock":               "unix:///run/otel.sock (grpc)",
		"unix-abstract:otel":                  "unix-abstract:otel (grpc)",
		"grpc://collector:4317":               refused,
		"http://:4317":                        refused,
		"http:collector":                      refused,
		"collector:4317/v1/metrics":           refused,
		"collector:70000":                     refused,
		"dns:///":                             refused,
	} {
		t.Setenv(otlpMetricsPrefix+"ENDPOINT", value)
		if got, err := Endpoint(), checkEndpoint(value); got != want || (err != nil) != (want == refused) {
			t.Errorf("%s: got %q and %v, want %q", value, got, err, want)
		}
	}
}
