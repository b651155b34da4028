//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/record"
	"github.com/otelrdma/otelrdma/test/guest"
)

// A real sysfs has paths that the test kit's lacks, such as those up a PCIe hierarchy.
func TestAllThatIsReadIsDeclared(t *testing.T) {
	everything(t)
	kernel := host.OpenDirectory("/")
	defer kernel.Close()
	taker := record.Taker{Config: collect.DefaultConfig()}
	testkit.Everything(&taker.Config)
	taker.Config.Kernel = kernel
	taker.Config.ReadTimeout = patience
	taker.Config.Explain = true
	moment, err := taker.Take(t.Context())
	guest.Must(t, err)

	redactor := recording.NewRedactor()
	redactor.Redact(moment)
	if undeclared := redactor.Undeclared(); len(undeclared) > 0 || taker.Points == 0 {
		t.Errorf("with %d points, left out for lack of a declaration:\n%s", taker.Points, strings.Join(undeclared, "\n"))
	}
}
