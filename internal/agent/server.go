package agent

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
)

// server is what --listen opens.
type server struct {
	listener net.Listener
	routes   *http.ServeMux
	http     http.Server
}

func listen(address string) (*server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	s := &server{listener: listener, routes: http.NewServeMux()}
	s.http.Handler, s.http.ReadHeaderTimeout, s.http.WriteTimeout, s.http.IdleTimeout = s.routes, 10*time.Second, time.Minute, 5*time.Minute
	// It reads no device: a restart would not mend one that hangs.
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	return s, nil
}

func (s *server) addMetrics(producer metric.Producer, trim trimmer) (metric.Reader, error) {
	const mostScrapes = 16
	registry := prometheus.NewRegistry()
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: mostScrapes})
	s.routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		trim.soon()
	})
	return exporter.New(exporter.WithRegisterer(registry), exporter.WithProducer(producer))
}

func (s *server) serve() <-chan error {
	failed := make(chan error, 1)
	go func() { failed <- s.http.Serve(s.listener) }()
	return failed
}

func (s *server) close() {
	_ = s.http.Close()
	_ = s.listener.Close()
}
