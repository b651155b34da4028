// Package preencode spares the SDK's gRPC exporter its dearest work: building a message for every point and
// attribute, only to marshal it. The points of sums and gauges are encoded here, and all else is left to that
// exporter: settings, connection, retries, the rest of the request. BenchmarkExport has the comparison.
package preencode

import (
	"context"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

type exporter struct {
	metric.Exporter

	mu      sync.Mutex // held for an export, and so while the codec runs
	encoder encoder
	removed [][]byte // the points of each metric that has none left
}

// NewExporter is [otlpmetricgrpc.New]. Its requests decode to the same messages.
func NewExporter(ctx context.Context, options ...otlpmetricgrpc.Option) (metric.Exporter, error) {
	e := new(exporter)
	withCodec := grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{encoding.GetCodecV2(protocodec.Name), e, mem.NewTieredBufferPool()}))
	var err error
	e.Exporter, err = otlpmetricgrpc.New(ctx, append(options, otlpmetricgrpc.WithDialOption(withCodec))...)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Export passes on an outline of the data, whose sums and gauges have no points.
func (e *exporter) Export(ctx context.Context, data *metricdata.ResourceMetrics) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.encoder.reset()
	e.removed = e.removed[:0]
	outline := metricdata.ResourceMetrics{Resource: data.Resource}
	for _, scope := range data.ScopeMetrics {
		scope.Metrics = slices.Clone(scope.Metrics)
		for i := range scope.Metrics {
			m, from := &scope.Metrics[i], len(e.encoder.output)
			if rest, ok := e.encoder.takePoints(m.Data); ok {
				m.Data, e.removed = rest, append(e.removed, e.encoder.output[from:])
			}
		}
		outline.ScopeMetrics = append(outline.ScopeMetrics, scope)
	}
	return e.Exporter.Export(ctx, &outline)
}

// codec marshals the requests of an exporter.
type codec struct {
	encoding.CodecV2
	exporter *exporter
	buffers  mem.BufferPool // without tiers: those of gRPC's own pool make 1 MiB of 33 KiB
}

// Name is empty, so that the content type stays plain application/grpc.
func (codec) Name() string { return "" }

// Marshal puts the points back into the request as "unknown" fields, which protobuf just copies.
func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	request, ok := message.(*service.ExportMetricsServiceRequest)
	if !ok {
		return c.CodecV2.Marshal(message)
	}
	waiting := c.exporter.removed
	restore := func(data proto.Message) {
		data.ProtoReflect().SetUnknown(waiting[0])
		waiting = waiting[1:]
	}
	for _, resource := range request.GetResourceMetrics() {
		for _, scope := range resource.GetScopeMetrics() {
			for _, m := range scope.GetMetrics() {
				if sum := m.GetSum(); sum != nil && len(sum.GetDataPoints()) == 0 {
					restore(sum)
				} else if gauge := m.GetGauge(); gauge != nil && len(gauge.GetDataPoints()) == 0 {
					restore(gauge)
				}
			}
		}
	}
	buffer := c.buffers.Get(proto.Size(request))
	if _, err := (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*buffer)[:0], request); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buffer, c.buffers)}, nil
}
