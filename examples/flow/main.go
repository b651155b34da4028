// Command flow exports an mlx5 flow counters object, which only a holder of its uverbs descriptor can read.
//
// The program has made it with ibv_create_counters, given it two slots with ibv_attach_counters_point_flow,
// and attached it to a flow with ibv_create_flow. Here the descriptor is inherited from such a program.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/readers/mlx5"
)

func main() {
	fd := flag.Int("fd", 3, "the uverbs descriptor: ibv_context.cmd_fd")
	handle := flag.Uint("handle", 0, "the kernel's handle of the counters object")
	flag.Parse()
	// With cgo, a function that calls ibv_read_counters does as well, and needs no handle.
	read := mlx5.FlowReader(*fd, uint32(*handle))
	work := func() {
		// The program does its work here.
	}
	if err := run(context.Background(), read, work); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, read func(dst []uint64) error, work func()) error {
	exporter, err := otlpmetricgrpc.New(ctx)
	if err != nil {
		return err
	}
	provider := metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(exporter)))

	// The host's own counters are left to its one collector.
	rdma, err := instrument.Start(instrument.WithMeterProvider(provider), instrument.WithFamilies("flow"))
	if err != nil {
		return err
	}
	flow, err := rdma.RegisterFlow("gradients", []instrument.Slot{instrument.SlotPackets, instrument.SlotBytes}, read)
	if err != nil {
		return err
	}

	work()

	// A program often stops because its context has ended, and the last export has to happen all the same.
	ctx = context.WithoutCancel(ctx)

	// Unregister takes a last reading. Only if it returns nil may the program call ibv_destroy_counters.
	unregisterCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err = flow.Unregister(unregisterCtx)

	// ForceFlush waits for an export in flight, which Shutdown would cancel.
	// The library is shut down last, because the provider's last export still needs it.
	return errors.Join(err, provider.ForceFlush(ctx), provider.Shutdown(ctx), rdma.Shutdown(ctx))
}
