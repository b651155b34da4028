package agent

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

// scraperOf returns a function that serves one request for /metrics.
func scraperOf(t *testing.T, k *testkit.Kernel) func(http.ResponseWriter) {
	s := &server{routes: http.NewServeMux()}
	testkit.Must(t, s.addMetrics(newEngine(t, configFor(k)), resource.Empty(), false))
	return func(w http.ResponseWriter) {
		s.routes.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	}
}

func wantSymbolErrors(t *testing.T, scrape func(http.ResponseWriter), want string) {
	t.Helper()
	page := httptest.NewRecorder()
	scrape(page)
	if !regexp.MustCompile(`\nrdma_port_symbol_error_total\{.*\} ` + want + `\n`).Match(page.Body.Bytes()) {
		t.Errorf("want %s symbol errors, got status %d and:\n%.2000s", want, page.Code, page.Body)
	}
}

func TestScrapesAtOnceShareOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := oneDevice()
		k.Hook(symbolErrors, func() error {
			time.Sleep(time.Second)
			return nil
		})
		scrape := scraperOf(t, k)
		var scrapes sync.WaitGroup
		for range 8 {
			scrapes.Go(func() { wantSymbolErrors(t, scrape, "0") })
		}
		scrapes.Wait()
		if reads := k.Reads(symbolErrors); reads != 1 {
			t.Errorf("the counter was read %d times", reads)
		}
	})
}

// stalledClient takes no byte of its answer until the test ends.
type stalledClient struct {
	http.ResponseWriter
	t *testing.T
}

func (c stalledClient) Write([]byte) (int, error) {
	<-c.t.Context().Done()
	return 0, c.t.Context().Err()
}

func TestStalledClientsKeepNobodyFromFreshValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := oneDevice()
		scrape := scraperOf(t, k)
		for range 40 {
			go scrape(stalledClient{httptest.NewRecorder(), t})
			synctest.Wait()
		}
		k.Write(symbolErrors, "3\n")
		wantSymbolErrors(t, scrape, "3")
	})
}
