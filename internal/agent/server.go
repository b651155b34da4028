package agent

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"golang.org/x/sync/singleflight"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/produce"
)

// server is what --listen opens.
//
// It does not limit how many requests it has in hand, since clients that stall would fill any limit and lock the others
// out. Such a client is cut off by a timeout, and holds no lock until then.
type server struct {
	listener net.Listener
	routes   *http.ServeMux
	http     *http.Server
}

func listen(address string, readTimeout time.Duration, log *slog.Logger) (*server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	routes := http.NewServeMux()
	// The health check reads no device, because a restart would not mend one that hangs.
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	return &server{listener: listener, routes: routes, http: &http.Server{
		Handler:     routes,
		ReadTimeout: 10 * time.Second,
		// This one runs from the end of the request, and so includes the collection.
		WriteTimeout: readTimeout + 30*time.Second,
		IdleTimeout:  5 * time.Minute,
		ErrorLog:     slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}, nil
}

func (s *server) addMetrics(engine *collect.Engine, host *resource.Resource) error {
	registry := prometheus.NewRegistry()
	producer := produce.New(engine, produce.Options{OmitUnknownStart: true})
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithProducer(producer))
	if err != nil {
		return err
	}
	// The provider only gives the reader its resource. It holds nothing that would have to be shut down.
	metric.NewMeterProvider(metric.WithReader(reader), metric.WithResource(host))
	s.routes.Handle("GET /metrics", promhttp.HandlerFor(&sharedGatherer{source: registry}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	return nil
}

// serve starts to take requests, and returns the channel on which its failure would come.
func (s *server) serve() <-chan error {
	failed := make(chan error, 1)
	go func() { failed <- s.http.Serve(s.listener) }()
	return failed
}

func (s *server) close() {
	_ = s.http.Close()
	_ = s.listener.Close() // The server closes it only if it has begun to serve.
}

// sharedGatherer gives the scrapes that arrive during a collection the result of that collection.
//
// promhttp's CoalesceGather is not used, because it goes on sharing a result until every client has been sent all of it.
// With one client that stalls, all the others would get old values.
type sharedGatherer struct {
	source  prometheus.Gatherer
	running singleflight.Group
}

func (g *sharedGatherer) Gather() ([]*dto.MetricFamily, error) {
	result, err, _ := g.running.Do("", func() (any, error) { return g.source.Gather() })
	families, _ := result.([]*dto.MetricFamily)
	// The handler may filter the slice in place, so each request gets its own.
	return slices.Clone(families), err
}
