//go:build lab

package lab

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/instrument"
	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/semconv"
	"github.com/otelrdma/otelrdma/test/guest"
)

// The hanging devices are released only after the checks, so whatever arrives did not wait for them.

func TestOneOfEightHangs(t *testing.T) {
	hca := guest.LoadHCA(t, 8)
	hca.Set(3, "port_rcv_packets 33")
	a := startAgent(t, "otelrdma run --devices 'mlx5_*' --read-timeout 2s")
	a.fresh()
	release := hca.Hang(3, "hang")
	for round := 1; round <= 4; round++ {
		for slot := range 8 {
			hca.Do("set %d 1 port_xmit_packets %d", slot, round)
		}
		a.fresh().Want(t, lines("sum port.packets transmit -> %d", 7*round), `
			sum port.up -> 7
			port.packets mlx5_3 receive -> 33
			reader.up mlx5_3 -> 0
			reader.up mlx5_2 -> 1`)
	}
	if stuck := hca.Count("stuck"); stuck != 1 {
		t.Errorf("%d reads are stuck, want 1", stuck)
	}
	release()
	a.fresh().Want(t, "sum port.packets transmit -> 32", "sum port.up -> 8")
	release = hca.Hang(3, "hang")
	a.fresh()
	guest.Must(t, a.command.Process.Signal(os.Interrupt))
	a.next().Want(t, "sum port.up -> 7") // the last export does not wait either
	release()
	if guest.Must(t, a.command.Wait()); strings.Count(a.log.String(), "no answer in time") > 2 {
		t.Errorf("the log repeats itself:\n%s", &a.log)
	}
}

func TestSixtyFourHang(t *testing.T) {
	hca := guest.LoadHCA(t, 72)
	l := startLibrary(t, emulatedOnly, instrument.WithReadTimeout(6*time.Second))
	l.until("port.up", 72)
	var releases []func()
	for slot := range 64 {
		releases = append(releases, hca.Hang(slot, "hang"))
	}
	for round := 1; round <= 5; round++ {
		for slot := 64; slot < 72; slot++ {
			hca.Do("set %d 1 port_xmit_packets %d", slot, round)
		}
		l.want(lines("sum port.packets transmit -> %d", 8*round), "sum port.up -> 8")
		if stuck := hca.Count("stuck"); stuck != 64 {
			t.Errorf("%d reads are stuck, want 64", stuck)
		}
	}
	if messages := l.log.Take(); len(messages) > 22 {
		t.Errorf("%d messages", len(messages))
	}
	hca.Do("remove 71") // a device in which no read is stuck can go
	for _, release := range releases {
		release()
	}
	l.until("port.up", 71)
}

func TestSlowPortsTakeTurns(t *testing.T) {
	const physical, all = 8, 256
	hca := guest.LoadHCA(t, physical)
	for slot := physical; slot < all; slot++ {
		hca.Do("add %d mlx5_%d parent=0", slot, slot)
	}
	t.Cleanup(func() { hca.Do("delay 0") })
	// takeTurns returns how many collections it takes to read every port.
	takeTurns := func(deadline time.Duration) (rounds int) {
		hca.Do("delay 0")
		l := startLibrary(t, emulatedOnly, instrument.WithReadTimeout(deadline), instrument.WithMetrics("rdma.port.*", "rdma.reader.errors"))
		defer func() { guest.Must(t, l.Shutdown(t.Context())) }()
		for slot := range all {
			hca.Set(slot, "port_rcv_packets 0 port_xmit_packets 0")
		}
		l.until("port.up", all)
		hca.Do("delay 1000")
		for slot := range all {
			hca.Set(slot, "port_rcv_packets 1")
		}
		for done := false; !done; {
			if rounds++; rounds > 100 {
				t.Fatal("a port starves")
			}
			for slot := range physical {
				hca.Do("set %d 1 port_xmit_packets %d", slot, rounds)
			}
			points := l.want(lines("sum port.packets transmit -> %d", physical*rounds))
			// A port keeps its state while it waits, unless a busy machine has stalled its read.
			states, known := points.Select("port.up"), map[string]bool{}
			points.Want(t, lines("sum port.up -> %d", len(states)))
			for _, p := range append(states, points.Select("reader.errors timeout")...) {
				known[p.Attribute(semconv.DeviceNameKey)] = true
			}
			if delete(known, ""); len(known) != all {
				t.Errorf("%d ports have a state or a time-out, want %d", len(known), all)
			}
			done = points.Sum("port.packets receive") == all
		}
		return rounds
	}
	// The longest deadline that is too short for all leaves the most room on a busy machine. The fastest needs 0.8 s.
	for deadline := 2800 * time.Millisecond; deadline >= 700*time.Millisecond; deadline /= 2 {
		if rounds := takeTurns(deadline); rounds > 1 {
			t.Logf("every port had its turn after %d collections of %v", rounds, deadline)
			return
		}
	}
	t.Error("all were read at once, so nothing was tested")
}

func TestLowDescriptorLimit(t *testing.T) {
	guest.LoadHCA(t, 16)
	a := startAgent(t, "sh -c 'ulimit -n 48; exec otelrdma run --listen 127.0.0.1:0'")
	a.fresh().Want(t, "sum port.symbol_error -> 0", "reader.errors -> none")
	if points := a.fresh(); len(points.Select("port.symbol_error")) != 16 {
		t.Errorf("not all ports were read:\n%s", points.Select("port.symbol_error"))
	}
}

func TestCollectorDownSlowAndRefusing(t *testing.T) {
	hca := guest.LoadHCA(t, 1)
	a := startAgent(t, "OTEL_EXPORTER_OTLP_TIMEOUT=1000 otelrdma run --devices mlx5_0 --listen 127.0.0.1:9464")
	a.next()
	for i, gate := range []func(context.Context, http.Header) error{
		func(context.Context, http.Header) error { return errors.New("refused") },
		func(ctx context.Context, _ http.Header) error {
			<-ctx.Done()
			return ctx.Err()
		},
		nil,
	} {
		if a.SetGate(gate); gate == nil {
			a.Stop()
		}
		hca.Do("set 0 1 symbol_error %d", i+1)
		time.Sleep(3 * time.Second) // several exports fail
		// The other reader is served meanwhile.
		if scraped := guest.Sh(t, "wget -qO- http://127.0.0.1:9464/metrics | grep ^rdma_port_symbol_error_total"); !strings.HasSuffix(scraped, lines("} %d", i+1)) {
			t.Errorf("scraped %q", scraped)
		}
		if a.SetGate(nil); gate == nil {
			var err error
			a.Sink, err = sink.Start(sink.Options{Address: strings.TrimPrefix(a.URL, "http://")})
			guest.Must(t, err)
			defer a.Stop()
		}
		a.fresh().Want(t, lines("port.symbol_error -> %d", i+1))
	}
	a.stop()
	if log := a.log.String(); strings.Count(log, "export failed") != strings.Count(log, "work again") || strings.Count(log, "export failed") > 4 || !strings.Contains(log, "refused") {
		t.Errorf("want one line as each outage begins and ends:\n%s", log)
	}
}
