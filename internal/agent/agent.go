// Package agent is "otelrdma run": the instruments, an SDK and its exporters, set up from the standard variables.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/instrument/histogram"
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/observe"
	"github.com/otelrdma/otelrdma/internal/version"
)

// Agent is one run.
type Agent struct {
	Config *collect.Config
	Once   bool
	Listen string
	Node   string
	Log    func(string)

	readers   []metric.Option
	producers []*histogram.Producer
	server    *server
	trim      trimmer
}

const (
	batchSizeVariable = "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE"
	// batchSize keeps a request under the 4 MiB that receivers take, even at 2 KiB a point.
	batchSize = 2000
	// lastExport is less than the time that systemd and Kubernetes give a process to stop.
	lastExport = 15 * time.Second
)

// Check refuses what cannot work, before anything is read.
func (a *Agent) Check() error {
	switch {
	case a.Once && a.Listen != "":
		return errors.New("--once exits before anything could be scraped; leave out --listen")
	case a.Once && collect.DeltaPreferred():
		return errors.New("--once has no earlier value to take a delta from; set OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=cumulative")
	case a.Once && a.Config.CountFromZero:
		return errors.New("--once would export every counter as 0; leave out --count-from-zero")
	case a.Listen == "" && !a.pushes():
		return errors.New("OTEL_METRICS_EXPORTER is none and there is no --listen, so the metrics would go nowhere")
	}
	return cmp.Or(CheckListen(a.Listen), CheckEnvironment())
}

// CheckListen checks the value of --listen, if it has one.
func CheckListen(address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || portErr != nil) {
		return fmt.Errorf("--listen: %q is not an address such as :9464", address)
	}
	return nil
}

func (a *Agent) pushes() bool {
	return !exporterIsNone() && (a.Listen == "" || Endpoint() != "")
}

// OnlyServes reports whether the agent would serve Prometheus and export nothing over OTLP.
func (a *Agent) OnlyServes() bool { return a.Listen != "" && !a.pushes() && !sdkIsDisabled() }

// Run exports until ctx ends, and then once more.
func (a *Agent) Run(ctx context.Context) error {
	otel.SetLogger(logr.Discard()) // it would print headers that it cannot parse
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if _, logged := errors.AsType[exportError](err); !logged {
			a.Log(err.Error())
		}
	}))
	if a.Listen != "" {
		var err error
		if a.server, err = listen(a.Listen); err != nil {
			return err
		}
		defer a.server.close()
	}
	if sdkIsDisabled() {
		a.Log("OTEL_SDK_DISABLED is true: nothing is read or exported")
		return a.wait(ctx)
	}

	a.trim = newTrimmer()
	provider, err := a.newProvider(ctx)
	if err != nil {
		return err
	}
	a.Config.OneShot, a.Config.Uninterrupted = a.Once, true
	registration, err := observe.Start(observe.Settings{Config: *a.Config, Provider: provider})
	if err != nil {
		return err
	}
	for _, producer := range a.producers {
		producer.Attach(observe.Bind(new(instrument.Instrumentation), registration))
	}
	if !a.Once {
		a.announce()
	}
	waitErr := a.wait(ctx)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastExport+2*a.Config.ReadTimeout) // a collection in flight, and the last
	defer cancel()
	err = provider.Shutdown(ctx)
	_ = registration.Shutdown(ctx) // the process is about to end
	if err != nil && a.Once {
		return fmt.Errorf("export to %s failed: %w", a.destination(), err)
	}
	if err != nil {
		a.Log("the last export failed: " + err.Error())
	}
	return waitErr
}

func (a *Agent) destination() string {
	return cmp.Or(Endpoint(), "the default endpoint on localhost ("+protocol()+" with TLS; set OTEL_EXPORTER_OTLP_ENDPOINT)")
}

func (a *Agent) announce() {
	if a.pushes() {
		a.Log(fmt.Sprintf("version %s exports to %s", version.Version, a.destination()))
	}
	if a.server != nil {
		a.Log(fmt.Sprintf("version %s serves http://%s/metrics", version.Version, a.server.listener.Addr()))
	}
}

func (a *Agent) wait(ctx context.Context) error {
	if a.Once {
		return nil
	}
	var failed <-chan error
	if a.server != nil {
		failed = a.server.serve()
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (a *Agent) newProvider(ctx context.Context) (*metric.MeterProvider, error) {
	resource, err := newResource(ctx, a.Node)
	if err != nil {
		return nil, err
	}
	if a.server != nil {
		producer := histogram.NewProducer(nil)
		reader, err := a.server.addMetrics(producer, a.trim)
		if err != nil {
			return nil, err
		}
		a.readers, a.producers = append(a.readers, metric.WithReader(reader)), append(a.producers, producer)
	}
	if a.pushes() {
		if err := a.addOTLP(ctx); err != nil {
			return nil, err
		}
	}
	return metric.NewMeterProvider(append(a.readers,
		metric.WithResource(resource), metric.WithCardinalityLimit(0), metric.WithExemplarFilter(exemplar.AlwaysOffFilter))...), nil
}

func (a *Agent) addOTLP(ctx context.Context) error {
	exporter, err := newExporter(ctx, !a.Once, a.Log)
	if err != nil {
		return err
	}
	producer := histogram.NewProducer(exporter.Temporality)
	options := []metric.PeriodicReaderOption{metric.WithProducer(producer)}
	if strings.TrimSpace(os.Getenv(batchSizeVariable)) == "" {
		options = append(options, metric.WithMaxExportBatchSize(batchSize))
	}
	if a.Once {
		options = append(options, metric.WithInterval(time.Hour))
	} else {
		exporter = &watchedExporter{Exporter: withGrace(exporter), log: a.Log, trim: a.trim}
	}
	a.readers, a.producers = append(a.readers, metric.WithReader(metric.NewPeriodicReader(exporter, options...))), append(a.producers, producer)
	return nil
}
