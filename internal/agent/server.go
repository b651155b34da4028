package agent

import (
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/sync/singleflight"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/gather"
)

// server is what --listen opens.
//
// It does not limit how many requests it has in hand, since clients that stall would fill any limit and lock the others
// out. Such a client is cut off by a timeout, and holds no lock until then.
type server struct {
	listener      net.Listener
	routes        *http.ServeMux
	http          *http.Server
	webConfigFile string
	protection    Protection // as it was at the start
	complaints    *serverLog
}

// listen opens the port, and serves nothing yet.
func (a *Agent) listen() (*server, error) {
	protection, err := a.CheckServer()
	if err != nil {
		return nil, err
	}
	if weakness := protection.Weakness(); weakness != "" && a.WebConfigFile != "" {
		a.Log.Warn(weakness)
	}
	listener, err := net.Listen("tcp", a.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	s := a.newServer(listener)
	s.protection = protection
	if protection.Password {
		s.http.Handler = http.HandlerFunc(s.serveWhileProtected)
	}
	return s, nil
}

// serveWhileProtected refuses all requests once the file has lost its users, as when a template has come out empty.
// The toolkit would let everybody in.
func (s *server) serveWhileProtected(w http.ResponseWriter, r *http.Request) {
	if !hasUsers(s.webConfigFile) {
		s.complaints.reportFile(webConfigFlag + " has no user any more; to do without passwords, restart the agent")
		http.Error(w, http.StatusText(http.StatusInternalServerError), http.StatusInternalServerError)
		return
	}
	s.routes.ServeHTTP(w, r)
}

func (a *Agent) newServer(listener net.Listener) *server {
	routes := http.NewServeMux()
	// The health check reads no device, because a restart would not mend one that hangs.
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	complaints := &serverLog{log: a.Log, webConfigFile: a.WebConfigFile}
	// This one runs from the end of the request, and so includes the collection.
	writeTimeout := a.Config.ReadTimeout + 30*time.Second
	return &server{listener: listener, routes: routes, webConfigFile: a.WebConfigFile, complaints: complaints, http: &http.Server{
		Handler:      routes,
		ReadTimeout:  10 * time.Second, // It limits the TLS handshake too.
		WriteTimeout: writeTimeout,
		IdleTimeout:  5 * time.Minute,
		// TLS brings HTTP/2. There, WriteTimeout only sends a reset, which a client that reads nothing never takes.
		HTTP2:    &http.HTTP2Config{WriteByteTimeout: writeTimeout},
		ErrorLog: log.New(complaints, "", 0),
	}}
}

func (s *server) addMetrics(engine *collect.Engine, options gather.Options) {
	gatherer := &sharedGatherer{source: gather.New(engine, options)}
	s.routes.Handle("GET /metrics", withFastGzip(promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})))
}

// serve starts to take requests, and returns the channel on which its failure would come.
func (s *server) serve() <-chan error {
	// Below a warning, the toolkit only repeats its settings.
	toolkitLog := slog.New(slog.NewTextHandler(s.complaints, &slog.HandlerOptions{Level: slog.LevelWarn}))
	failed := make(chan error, 1)
	go func() {
		err := web.Serve(s.listener, s.http, &web.FlagConfig{WebConfigFile: &s.webConfigFile}, toolkitLog)
		// The toolkit reads the file again, which may have changed since it was checked.
		failed <- fmt.Errorf("--listen: %s", withoutSecrets(err.Error()))
	}()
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
