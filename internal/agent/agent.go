// Package agent is "otelrdma run". It joins the engine to the SDK's stock readers and exporters, which it sets up
// from OpenTelemetry's standard variables, and to client_golang's handler for /metrics.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/stdout/stdoutmetric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/gather"
	"github.com/otelrdma/otelrdma/internal/version"
)

// Agent holds the settings of one run that are not OpenTelemetry's variables.
type Agent struct {
	Config *collect.Config
	// Once collects and exports a single time.
	Once bool
	// Listen is the address on which Prometheus is served, or "".
	Listen string
	// WebConfigFile is exporter-toolkit's file that gives that address TLS and authentication, or "".
	WebConfigFile string
	// WithoutScopeLabels leaves the otel_scope_* labels out of what is served there.
	WithoutScopeLabels bool
	// Node names this host in the resource. The default is its host name.
	Node string
	Log  *slog.Logger
}

// Check refuses settings that cannot work, before anything is read.
func (a *Agent) Check() error {
	_, serverErr := a.CheckServer()
	if err := errors.Join(serverErr, CheckEnvironment()); err != nil {
		return err
	}
	switch {
	case a.Once && exporterSelected(exporterPrometheus):
		return errors.New("--once exits before anything could be scraped; take prometheus out of " + exporterVariable)
	case a.Once && a.Listen != "":
		return errors.New("--once exits before anything could be scraped; leave out --listen")
	case a.Once && collect.DeltaPreferred():
		return errors.New("--once has no earlier value to take a delta from; set " + temporalityVariable + "=cumulative")
	case a.Once && a.Config.CountFromZero:
		return errors.New("--once would export every counter as 0; leave out --count-from-zero")
	case a.Listen == "" && exporterSelected(exporterNone):
		return errors.New(exporterVariable + " is none and there is no --listen, so the metrics would go nowhere")
	}
	return nil
}

// usesOTLP reports whether the agent exports over OTLP. Someone who gives --listen and no endpoint wants only to be
// scraped, unless they have listed both exporters.
func (a *Agent) usesOTLP() bool {
	return exporterSelected(exporterOTLP) && (a.Listen == "" || Endpoint() != "" || exporterSelected(exporterPrometheus))
}

// OnlyServes reports whether the agent would serve Prometheus and export nothing over OTLP.
func (a *Agent) OnlyServes() bool { return a.Listen != "" && !a.usesOTLP() && !sdkIsDisabled() }

// Run exports until ctx ends, and then once more. With Once it makes only that last export.
// The caller has called Check.
func (a *Agent) Run(ctx context.Context) error {
	routeSDKMessages(func(message string) { a.Log.Warn(message) })
	for _, warning := range environmentWarnings() {
		a.Log.Warn(warning)
	}

	// The port is opened first, so that an address in use is found before any device is touched.
	var web *server
	if a.Listen != "" {
		var err error
		web, err = a.listen()
		if err != nil {
			return err
		}
		defer web.close()
	}
	if sdkIsDisabled() {
		a.Log.Warn(disabledVariable + " is true: nothing is read or exported")
		if a.Once {
			return nil
		}
		return wait(ctx, web)
	}

	config := *a.Config
	config.OneShot = a.Once
	config.OnError = func(err error) { a.Log.Warn(err.Error()) }
	engine, err := families.NewEngine(config)
	if err != nil {
		return err
	}
	defer engine.Close()
	res, err := newResource(ctx, a.Node)
	if err != nil {
		return err
	}
	pushers, err := a.newPushers(engine, res)
	if err != nil {
		return err
	}
	if a.Once {
		return exportOnce(ctx, engine, pushers)
	}

	if a.usesOTLP() {
		a.Log.Info(fmt.Sprintf("version %s exports to %s", version.Version, describeDestination()))
	}
	if web != nil {
		web.addMetrics(engine, gather.Options{Resource: res, WithoutScopeLabels: a.WithoutScopeLabels, OnError: config.OnError})
		a.Log.Info(fmt.Sprintf("version %s serves %s://%s/metrics", version.Version, web.protection.Scheme(), web.listener.Addr()))
	}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, p := range pushers {
		running.Go(func() { p.run(ctx) })
	}
	err = wait(ctx, web)
	stop()
	stopped := make(chan struct{})
	go func() {
		running.Wait()
		close(stopped)
	}()
	// An exporter need not heed its context: the one for the console blocks while nobody reads the output.
	select {
	case <-stopped:
	case <-time.After(2*stopLimit(config.ReadTimeout) + time.Second):
		a.Log.Error("the stop has given up an exporter that does not return")
	}
	return err
}

// routeSDKMessages passes the SDK's errors to warn. Its internal log is dropped: it only repeats what CheckEnvironment
// has judged, and it is not cleared of secrets.
func routeSDKMessages(warn func(string)) {
	otel.SetLogger(logr.Discard())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { warn(err.Error()) }))
}

// wait serves, if there is a server, until ctx ends or the server fails.
func wait(ctx context.Context, web *server) error {
	var failed <-chan error
	if web != nil {
		failed = web.serve()
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func (a *Agent) newPushers(engine *collect.Engine, res *resource.Resource) ([]*pusher, error) {
	var pushers []*pusher
	if a.usesOTLP() {
		exporter, err := newOTLPExporter(!a.Once, func(message string) { a.Log.Warn(message) })
		if err != nil {
			return nil, err
		}
		pushers = append(pushers, newPusher(engine, res, exporter, describeDestination(), a.Log))
	}
	if exporterSelected(exporterConsole) {
		exporter, err := stdoutmetric.New()
		if err != nil {
			return nil, err
		}
		pushers = append(pushers, newPusher(engine, res, exporter, "standard output", a.Log))
	}
	return pushers, nil
}

// exportOnce fails if an export failed, or if it lacked something because the deadline came first.
func exportOnce(ctx context.Context, engine *collect.Engine, pushers []*pusher) error {
	var errs []error
	for _, p := range pushers {
		if err := p.exportLast(ctx, never); err != nil { // Each request has its own timeout.
			errs = append(errs, fmt.Errorf("export to %s failed: %s", p.destination, reasons(err)))
		}
		errs = append(errs, cutOff(engine))
	}
	return errors.Join(errs...)
}

// cutOff returns an error that names the readers which the last collection did not finish, or nil if there are none.
func cutOff(engine *collect.Engine) error {
	const maxNamed = 8
	var names []string
	for _, status := range engine.Statuses() {
		if status.CutOff {
			names = append(names, strings.TrimSpace(string(status.Family)+" "+status.Device))
		}
	}
	if len(names) == 0 {
		return nil
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("%d more", len(names)-maxNamed))
	}
	return fmt.Errorf("the export is incomplete: the deadline of %v cut off %s; raise --read-timeout, or ask 'otelrdma doctor'",
		engine.Env().ReadTimeout, strings.Join(names, ", "))
}
