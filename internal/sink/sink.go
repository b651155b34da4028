// Package sink is a small OTLP receiver on loopback, for the demo and the tests.
package sink

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // lets clients compress
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Sink takes exports on a port of its own.
type Sink struct {
	service.UnimplementedMetricsServiceServer
	// URL is the value for OTEL_EXPORTER_OTLP_ENDPOINT.
	URL string

	stop   func()
	answer *service.ExportMetricsServiceResponse

	mu      sync.Mutex
	exports []Export
	arrived chan struct{} // is closed, and replaced, by each export
	gate    func(context.Context, http.Header) error
}

// Options choose what a Sink speaks. The zero value is gRPC without TLS, on a free port.
type Options struct {
	HTTP    bool
	TLS     *tls.Config
	Address string
	// Partial is given in every answer.
	Partial *service.ExportMetricsPartialSuccess
}

// Start opens the port.
func Start(o Options) (*Sink, error) {
	if o.Address == "" {
		o.Address = "127.0.0.1:0"
	}
	listener, err := net.Listen("tcp", o.Address)
	if err != nil {
		return nil, err
	}
	scheme := "http://"
	if o.TLS != nil {
		scheme = "https://"
	}
	s := &Sink{
		URL:     scheme + listener.Addr().String(),
		answer:  &service.ExportMetricsServiceResponse{PartialSuccess: o.Partial},
		arrived: make(chan struct{}),
	}
	if o.HTTP {
		s.serveOverHTTP(listener, o.TLS)
	} else {
		s.serveOverGRPC(listener, o.TLS)
	}
	return s, nil
}

func (s *Sink) serveOverHTTP(listener net.Listener, config *tls.Config) {
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	s.stop = func() {
		_ = server.Close()
		_ = listener.Close() // The server closes it only if it has begun to serve.
	}
	go server.Serve(listener) //nolint:errcheck // It ends with Stop.
}

func (s *Sink) serveOverGRPC(listener net.Listener, config *tls.Config) {
	var options []grpc.ServerOption
	if config != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	server := grpc.NewServer(options...)
	service.RegisterMetricsServiceServer(server, s)
	s.stop = func() {
		server.Stop()
		_ = listener.Close() // The server closes it only if it has begun to serve.
	}
	go server.Serve(listener) //nolint:errcheck // It ends with Stop.
}

// Stop closes the port.
func (s *Sink) Stop() { s.stop() }

// SetGate sets a function that is called before each export is taken. It may delay the export, or refuse it with an error.
func (s *Sink) SetGate(gate func(context.Context, http.Header) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate = gate
}

func (s *Sink) accept(ctx context.Context, request *service.ExportMetricsServiceRequest, header http.Header) error {
	s.mu.Lock()
	gate := s.gate
	s.mu.Unlock()
	if gate != nil {
		if err := gate(ctx, header); err != nil {
			return err
		}
	}
	export := decode(request)
	export.Header = header
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exports = append(s.exports, export)
	close(s.arrived)
	s.arrived = make(chan struct{})
	return nil
}

// Export implements the gRPC service.
func (s *Sink) Export(ctx context.Context, request *service.ExportMetricsServiceRequest) (*service.ExportMetricsServiceResponse, error) {
	header := http.Header{}
	incoming, _ := metadata.FromIncomingContext(ctx)
	for name, values := range incoming {
		header[http.CanonicalHeaderKey(name)] = values
	}
	if err := s.accept(ctx, request, header); err != nil {
		return nil, status.Error(codes.PermissionDenied, err.Error())
	}
	return s.answer, nil
}

// ServeHTTP implements OTLP over HTTP, on any path.
func (s *Sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := s.answerHTTP(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(answer)
}

func (s *Sink) answerHTTP(r *http.Request) ([]byte, error) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, err
		}
		body = unzipped
	}
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	request := new(service.ExportMetricsServiceRequest)
	if err := proto.Unmarshal(content, request); err != nil {
		return nil, err
	}
	if err := s.accept(r.Context(), request, r.Header); err != nil {
		return nil, err
	}
	return proto.Marshal(s.answer)
}

// Exports returns all exports that have arrived.
func (s *Sink) Exports() []Export {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.exports)
}

// Next waits for the next export to arrive.
func (s *Sink) Next(ctx context.Context) (Export, error) { return s.At(ctx, len(s.Exports())) }

// At returns the export with that index, counting from 0, and waits for it if it has not arrived yet.
func (s *Sink) At(ctx context.Context, index int) (Export, error) {
	for {
		s.mu.Lock()
		exports := s.exports
		arrived := s.arrived
		s.mu.Unlock()
		if index < len(exports) {
			return exports[index], nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return Export{}, ctx.Err()
		}
	}
}
