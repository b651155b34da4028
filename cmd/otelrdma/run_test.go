package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	service "go.opentelemetry.io/proto/otlp/collector/metrics/v1"

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

const otlp = "OTEL_EXPORTER_OTLP_"

// protocols says for each whether it runs over HTTP.
var protocols = map[string]bool{"grpc": false, "http/protobuf": true}

func resource(export sink.Export, key attribute.Key) string {
	value, _ := export.Resource.Value(key)
	return value.AsString()
}

func TestTransports(t *testing.T) {
	root := testkit.EveryFile(t)
	server, client := testkit.NewIdentity(t), testkit.NewIdentity(t)
	trust := otlp + "CERTIFICATE=" + server.CertificateFile
	plainTLS := &tls.Config{Certificates: []tls.Certificate{server.Certificate}}
	mutualTLS := &tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.Pool}
	for name, c := range map[string]struct {
		tls       *tls.Config
		variables []string
		code      int
	}{
		"plain":                {},
		"TLS":                  {tls: plainTLS, variables: []string{trust}},
		"an unknown server":    {tls: plainTLS, code: exitFailure},
		"mTLS":                 {tls: mutualTLS, variables: []string{trust, otlp + "CLIENT_CERTIFICATE=" + client.CertificateFile, otlp + "CLIENT_KEY=" + client.KeyFile}},
		"mTLS in both forms":   {tls: mutualTLS, variables: []string{trust, otlp + "CLIENT_CERTIFICATE=" + client.CertificateFile, otlp + "METRICS_CLIENT_KEY=" + client.KeyFile}},
		"mTLS without our key": {tls: mutualTLS, variables: []string{trust}, code: exitFailure},
	} {
		for protocol, overHTTP := range protocols {
			t.Run(name+" "+protocol, func(t *testing.T) {
				receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP, TLS: c.tls})
				run(t, append(c.variables, otlp+"ENDPOINT="+receiver.URL, otlp+"PROTOCOL="+protocol, otlp+"HEADERS=x-tenant=a%20b", otlp+"COMPRESSION=gzip",
					"run", "--once", "--root", root)...).want(t, c.code)
				if c.code != 0 {
					return
				}
				testkit.Received(receiver).Want(t, "port.io transmit -> 4000", "sdp.poll_hit_usec -> 0.00014")
				header := receiver.Exports()[0].Header
				if header.Get("X-Tenant") != "a b" || overHTTP && header.Get("Content-Encoding") != "gzip" {
					t.Errorf("headers: %v", header)
				}
			})
		}
	}
}

func TestResource(t *testing.T) {
	receiver := testkit.Receiver(t, sink.Options{HTTP: true})
	endpoint := otlp + "METRICS_ENDPOINT=" + receiver.URL + "/v1/metrics" // A path can only mean HTTP.
	run(t, endpoint, "run", "--once", "--root", t.TempDir()).want(t, 0)
	run(t, endpoint, "OTELRDMA_NODE_NAME=gpu-7", "OTEL_SERVICE_NAME=fabric", "OTEL_RESOURCE_ATTRIBUTES=rack=12", "run", "--once", "--demo").want(t, 0)
	host, _ := os.Hostname()
	for i, want := range []string{"otelrdma " + host + " " + host + " ", "fabric gpu-7 gpu-7 12"} {
		e := receiver.Exports()[i]
		got := strings.Join([]string{resource(e, "service.name"), resource(e, "service.instance.id"), resource(e, "host.name"), resource(e, "rack")}, " ")
		if got != want || resource(e, "service.version") == "" {
			t.Errorf("resource %q, want %q", got, want)
		}
	}
}

func TestRefusalKeepsSecrets(t *testing.T) {
	for protocol, overHTTP := range protocols {
		receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP})
		receiver.SetGate(func(_ context.Context, header http.Header) error {
			return errors.New("bad token " + header.Get("Authorization") + " or " + url.PathEscape(strings.TrimPrefix(header.Get("Authorization"), "Bearer ")))
		})
		for _, words := range [][]string{{"run", "--once"}, {"run", "--once", "--log-format", "json"}, {"doctor"}, {"doctor", "--format", "json"}} {
			r := run(t, append([]string{otlp + "ENDPOINT=" + receiver.URL, otlp + "PROTOCOL=" + protocol, otlp + "HEADERS=authorization=Bearer%20hunter2%2F", "OTELRDMA_DEMO=true"}, words...)...)
			r.want(t, exitFailure, "bad token")
			if strings.Contains(r.stdout+r.stderr, "hunter2") {
				t.Errorf("%v printed the secret:\n%s%s", words, r.stdout, r.stderr)
			}
		}
	}
}

func TestPartialSuccess(t *testing.T) {
	for protocol, overHTTP := range protocols {
		for rejected, want := range map[int64]result{0: {stderr: "takes every point, but warns: too wide"}, 3: {stderr: "3 metric data points rejected", code: exitFailure}} {
			receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP, Partial: &service.ExportMetricsPartialSuccess{RejectedDataPoints: rejected, ErrorMessage: "too wide"}})
			run(t, otlp+"ENDPOINT="+receiver.URL, otlp+"PROTOCOL="+protocol, "run", "--once", "--demo").want(t, want.code, want.stderr)
		}
	}
}

func TestDisabled(t *testing.T) {
	receiver := testkit.Receiver(t)
	run(t, otlp+"ENDPOINT="+receiver.URL, "OTEL_SDK_DISABLED=TRUE", "run", "--once", "--demo").want(t, 0, "nothing is read")
	if len(receiver.Exports()) > 0 {
		t.Error("it exported")
	}
}

func TestManySeriesArriveInBatchesThatFit(t *testing.T) {
	const sessions, cpus = 40, 200
	k := testkit.NewKernel()
	for i := range sessions {
		dir := k.AddRTRS(fmt.Sprintf("%0250d", i))
		k.Put(dir, "stats/cpu_migration_from"+strings.Repeat(" 1", cpus), "stats/cpu_migration_to"+strings.Repeat(" 1", cpus))
	}
	k.Put("sys/devices/system/cpu", fmt.Sprint("possible 0-", cpus-1))
	receiver := testkit.Receiver(t) // Like a Collector, it refuses more than 4 MiB.
	run(t, otlp+"ENDPOINT="+receiver.URL, otlp+"TIMEOUT=60000", "run", "--once", "--per-cpu", "--root", k.Tree(t, nil)).want(t, 0)
	total := 0
	for _, export := range receiver.Exports() {
		total += export.Bytes
	}
	if got := len(testkit.Received(receiver).Select("rtrs.cpu_migrations")); got != 2*sessions*cpus || total < 4<<20 {
		t.Errorf("%d series in %d bytes", got, total)
	}
}

func TestListenAndTheFirstAndLastExport(t *testing.T) {
	root := testkit.EveryFile(t)
	receiver := testkit.Receiver(t)
	a := startAgent(t, otlp+"ENDPOINT="+receiver.URL, hourly, "run", "--listen", "127.0.0.1:0", "--root", root)
	address := a.address()
	for path, fragments := range map[string][]string{
		"/healthz": {"ok"},
		"/metrics": {`rdma_port_io_bytes_total{network_io_direction="transmit",`, "\nrdma_port_up{", `rdma_sdp_send_size_bytes_bucket{`, `le="8191"} 800`, "target_info{"},
	} {
		get(t, "http://"+address+path).want(t, http.StatusOK, fragments...)
	}
	run(t, "run", "--root", root, "--listen", address).want(t, exitFailure, "address already in use")

	testkit.ExportAt(t, receiver, 0) // The first export does not wait for the interval.
	a.stop()
	testkit.Points(testkit.ExportAt(t, receiver, 1).Points).Want(t, "port.io transmit -> 4000")
}

// Under delta, no later export makes up for one that was cut off.
func TestStopLetsAnExportInFlightArrive(t *testing.T) {
	for protocol, overHTTP := range protocols {
		receiver := testkit.Receiver(t, sink.Options{HTTP: overHTTP})
		cmd := command(t, otlp+"ENDPOINT="+receiver.URL, otlp+"PROTOCOL="+protocol, otlp+"METRICS_TEMPORALITY_PREFERENCE=delta", "OTEL_METRIC_EXPORT_INTERVAL=50", "run", "--demo")
		var log strings.Builder
		cmd.Stderr = &log
		var first sync.Once
		inFlight := make(chan struct{})
		receiver.SetGate(func(ctx context.Context, _ http.Header) error {
			first.Do(func() {
				close(inFlight)
				time.Sleep(500 * time.Millisecond) // This lets the signal take effect.
			})
			return ctx.Err()
		})
		testkit.Must(t, cmd.Start())
		<-inFlight
		testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		testkit.Must(t, cmd.Wait())
		if arrived := len(receiver.Exports()); arrived < 2 || strings.Contains(log.String(), "failed") {
			t.Errorf("%s: %d exports arrived, want the one in flight and the last\n%s", protocol, arrived, &log)
		}
	}
}

func TestAnOutageIsLoggedOnceHoweverManyBatchesItHits(t *testing.T) {
	receiver := testkit.Receiver(t)
	var requests atomic.Int64
	receiver.SetGate(func(context.Context, http.Header) error {
		if n := requests.Add(1); n < 40 && n%2 == 0 {
			return errors.New("overloaded")
		}
		return nil
	})
	a := startAgent(t, otlp+"ENDPOINT="+receiver.URL, "OTEL_METRIC_EXPORT_INTERVAL=20", "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=20", "run", "--root", testkit.EveryFile(t))
	testkit.ExportAt(t, receiver, 60)
	if log := a.stop(); strings.Count(log, "export failed") != 1 || strings.Count(log, "work again") != 1 || strings.Count(log, "overloaded") != 1 {
		t.Errorf("the log:\n%s", log)
	}
}

func TestSIGHUPDoesNotEndTheAgent(t *testing.T) {
	a := startAgent(t, "run", "--listen", "127.0.0.1:0", "--root", testkit.EveryFile(t))
	address := a.address()
	testkit.Must(t, a.cmd.Process.Signal(syscall.SIGHUP))
	a.await("SIGHUP")
	get(t, "http://"+address+"/metrics").want(t, http.StatusOK, "rdma_port_up")
	a.stop()
}

func TestRotatedCertificatesNeedNoRestart(t *testing.T) {
	for protocol, overHTTP := range protocols {
		t.Run(protocol, func(t *testing.T) {
			serve := func(address string, server, client testkit.Identity) *sink.Sink {
				config := &tls.Config{Certificates: []tls.Certificate{server.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.Pool}
				return testkit.Receiver(t, sink.Options{HTTP: overHTTP, TLS: config, Address: address})
			}
			server, client := testkit.NewIdentity(t), testkit.NewIdentity(t)
			old := serve("", server, client)
			a := startAgent(t, otlp+"ENDPOINT="+old.URL, otlp+"PROTOCOL="+protocol, otlp+"TIMEOUT=2000", "OTEL_METRIC_EXPORT_INTERVAL=50",
				otlp+"CERTIFICATE="+server.CertificateFile, otlp+"CLIENT_CERTIFICATE="+client.CertificateFile, otlp+"CLIENT_KEY="+client.KeyFile,
				"run", "--root", testkit.EveryFile(t))
			testkit.ExportAt(t, old, 0)

			// Halfway through the rotation the certificate does not fit the key, and exports go on with the old pair.
			newServer, newClient := testkit.NewIdentity(t), testkit.NewIdentity(t)
			testkit.Must(t, os.Rename(newClient.CertificateFile, client.CertificateFile))
			a.await("the earlier certificates stay in use")
			testkit.ExportAt(t, old, len(old.Exports())+2)

			testkit.Must(t, os.Rename(newClient.KeyFile, client.KeyFile))
			testkit.Must(t, os.Rename(newServer.CertificateFile, server.CertificateFile))
			a.await("export failed") // The old server is no longer trusted, although the connection to it was open.
			old.Stop()
			testkit.ExportAt(t, serve(strings.TrimPrefix(old.URL, "https://"), newServer, newClient), 0)
			if log := a.stop(); strings.Count(log, "stay in use") != 1 {
				t.Errorf("the log:\n%s", log)
			}
		})
	}
}
