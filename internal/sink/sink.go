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

	stop    func()
	answer  *service.ExportMetricsServiceResponse
	mu      sync.Mutex
	exports []Export
	arrived chan struct{}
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
	s := &Sink{URL: "http://" + listener.Addr().String(), arrived: make(chan struct{}), answer: &service.ExportMetricsServiceResponse{PartialSuccess: o.Partial}}
	var options []grpc.ServerOption
	if o.TLS != nil {
		s.URL, options = "https://"+listener.Addr().String(), append(options, grpc.Creds(credentials.NewTLS(o.TLS)))
	}
	if o.HTTP {
		if o.TLS != nil {
			listener = tls.NewListener(listener, o.TLS)
		}
		server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
		s.stop = func() { _ = server.Close() }
		go server.Serve(listener) //nolint:errcheck // it ends with Stop
		return s, nil
	}
	server := grpc.NewServer(options...)
	service.RegisterMetricsServiceServer(server, s)
	s.stop = server.Stop
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	return s, nil
}

// Stop closes the port.
func (s *Sink) Stop() { s.stop() }

// SetGate has each export pass gate first, which may refuse or delay it.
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

func (s *Sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body io.Reader = r.Body
	var err error
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(r.Body)
	}
	var content []byte
	if err == nil {
		content, err = io.ReadAll(body)
	}
	request := new(service.ExportMetricsServiceRequest)
	if err == nil {
		err = proto.Unmarshal(content, request)
	}
	if err == nil {
		err = s.accept(r.Context(), request, r.Header)
	}
	if err == nil {
		content, err = proto.Marshal(s.answer)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(content)
}

// Exports returns all that have arrived.
func (s *Sink) Exports() []Export {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.exports)
}

// Next waits for the next export to arrive.
func (s *Sink) Next(ctx context.Context) (Export, error) {
	s.mu.Lock()
	arrived, index := s.arrived, len(s.exports)
	s.mu.Unlock()
	select {
	case <-arrived:
		return s.Exports()[index], nil
	case <-ctx.Done():
		return Export{}, ctx.Err()
	}
}
