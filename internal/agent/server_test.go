package agent

import (
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/otelrdma/otelrdma/internal/gather"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

// scraperOf returns a function that serves one request for /metrics.
func scraperOf(t *testing.T, k *testkit.Kernel) func(http.ResponseWriter) {
	s := &server{routes: http.NewServeMux()}
	s.addMetrics(newEngine(t, configFor(k)), gather.Options{})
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

// The reference is promhttp on its own, which differs only in the level of compression.
func TestFastGzipNegotiatesAsPromhttpDoes(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "a_gauge"}))
	reference := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	answer := func(handler http.Handler, accepted []string) (http.Header, string) {
		request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
		request.Header["Accept-Encoding"] = accepted
		page := httptest.NewRecorder()
		handler.ServeHTTP(page, request)
		if page.Header().Get("Content-Encoding") != "gzip" {
			return page.Header(), page.Body.String()
		}
		unzipped, err := gzip.NewReader(page.Body)
		testkit.Must(t, err)
		body, err := io.ReadAll(unzipped)
		testkit.Must(t, err)
		return page.Header(), string(body)
	}
	for _, accepted := range [][]string{
		nil, {""}, {"gzip"}, {"deflate, gzip"}, {"br", "gzip"}, {"gzip;q=0"}, {"gzip;q=0.5, identity"}, {"identity, gzip"}, {"gzip, *"}, {"x-gzip"}, {"zstd"},
	} {
		wantHeader, wantBody := answer(reference, accepted)
		header, body := answer(withFastGzip(reference), accepted)
		if !maps.EqualFunc(header, wantHeader, slices.Equal) || body != wantBody || !strings.Contains(body, "a_gauge 0") {
			t.Errorf("for %q, got %v and %q, want %v and %q", accepted, header, body, wantHeader, wantBody)
		}
	}
}
