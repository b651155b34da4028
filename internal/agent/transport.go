package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"mime"
	"net"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// gRPC's own pool has no size between 32 KiB and 1 MiB, so a usual request would clear a megabyte and keep it for ever.
// One request an interval needs no pool. gRPC takes this setting only for the whole process, and only at its start.
func init() { experimental.SetDefaultBufferPool(mem.NopBufferPool{}) }

// transportSettings are what the agent adds to the variables that the stock exporters read themselves.
type transportSettings struct {
	// tls is nil if no certificate is set.
	tls     *tls.Config
	retries bool
	// onAnswer is given each successful answer, and may change it.
	onAnswer func(*service.ExportMetricsServiceResponse)
}

// retryPauses returns the first and the longest pause between attempts to connect or to send. They are a fraction of
// the interval, so that an endpoint which comes back during an export is found within one interval.
func retryPauses() (first, longest time.Duration) {
	longest = min(max(exportInterval()/4, 50*time.Millisecond), 5*time.Second)
	return min(longest, time.Second), longest
}

func (s transportSettings) retryConfig() otlpmetricgrpc.RetryConfig {
	first, longest := retryPauses()
	// The retries end before the default timeout of 10 s does, so that the error names the cause and not the timeout.
	return otlpmetricgrpc.RetryConfig{Enabled: s.retries, InitialInterval: first, MaxInterval: longest, MaxElapsedTime: 8 * time.Second}
}

func newGRPCExporter(s transportSettings) (metric.Exporter, error) {
	// The timeout is gRPC's default, which WithConnectParams would otherwise replace with the pause.
	connecting := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 20 * time.Second}
	connecting.Backoff.BaseDelay, connecting.Backoff.MaxDelay = retryPauses()
	options := []otlpmetricgrpc.Option{
		otlpmetricgrpc.WithRetry(s.retryConfig()),
		otlpmetricgrpc.WithDialOption(grpc.WithConnectParams(connecting), grpc.WithUnaryInterceptor(s.intercept)),
	}
	// The exporter takes the variable for a URL, and silently sends to localhost if it is one such as 10.0.0.1:4317.
	if target := configuredEndpoint(); target.isBare {
		options = append(options, otlpmetricgrpc.WithEndpointURL(target.url.String()))
	}
	if s.tls != nil {
		options = append(options, otlpmetricgrpc.WithTLSCredentials(credentials.NewTLS(s.tls)))
	}
	return otlpmetricgrpc.New(context.Background(), options...)
}

func (s transportSettings) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if answer, ok := reply.(*service.ExportMetricsServiceResponse); ok && err == nil {
		s.onAnswer(answer)
	}
	return err
}

// httpExporter is the stock exporter on a client of our own, whose timeout and connections are then ours to look after.
type httpExporter struct {
	metric.Exporter
	transport *http.Transport
}

func newHTTPExporter(s transportSettings) (metric.Exporter, error) {
	transport := &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   s.tls.Clone(),
		ForceAttemptHTTP2: true,
		IdleConnTimeout:   90 * time.Second,
		// A dial outlives the request that began it, so it needs limits of its own.
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
	}
	stock, err := otlpmetrichttp.New(context.Background(),
		otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig(s.retryConfig())),
		otlpmetrichttp.WithHTTPClient(&http.Client{Transport: answerReader{next: transport, onAnswer: s.onAnswer}}))
	if err != nil {
		return nil, err
	}
	return httpExporter{Exporter: stock, transport: transport}, nil
}

func (e httpExporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout())
	defer cancel()
	return e.Exporter.Export(ctx, data)
}

func (e httpExporter) Shutdown(ctx context.Context) error {
	e.transport.CloseIdleConnections()
	return e.Exporter.Shutdown(ctx)
}

// answerReader does for HTTP what the interceptor does for gRPC.
type answerReader struct {
	next     http.RoundTripper
	onAnswer func(*service.ExportMetricsServiceResponse)
}

func (r answerReader) RoundTrip(request *http.Request) (*http.Response, error) {
	const maxAnswer = 4 << 20
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode/100 != 2 {
		return response, err
	}
	original := response.Body
	defer original.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, original, maxAnswer))
	if err != nil {
		return nil, err
	}

	// Like the stock exporter, this takes a success whose body is of another type for a full success.
	answer := new(service.ExportMetricsServiceResponse)
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if mediaType == "application/x-protobuf" {
		if err := proto.Unmarshal(body, answer); err != nil {
			return nil, err
		}
	}
	r.onAnswer(answer)
	body, err = proto.Marshal(answer)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	return response, nil
}
