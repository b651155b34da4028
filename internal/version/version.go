// Package version names the release.
package version

// Version is stamped by "make dist".
var Version = "0.1.0"

// Scope is the name of the instrumentation scope, the same in every output.
const Scope = "github.com/otelrdma/otelrdma/instrument"
