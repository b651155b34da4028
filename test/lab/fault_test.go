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

	"github.com/otelrdma/otelrdma/internal/sink"
	"github.com/otelrdma/otelrdma/test/guest"
)

// The hanging devices are released only after the checks, so whatever arrives did not wait for them.

func TestOneOfEightHangs(t *testing.T) {
	ports := guest.AddPorts(t, guest.InfiniBand, 8)
	hung := ports[3]
	hung.Set("vport.received_ib_unicast.packets=33")
	a := startAgent(t, "otelrdma run --devices 'mlx5_*' --read-timeout 2s")
	a.until("port.up", 8)
	hung.Hang(guest.AllCommands)
	a.until("reader.up port mlx5_3", 0)
	for round := 1; round <= 4; round++ {
		for _, port := range ports {
			port.Set("vport.transmitted_ib_unicast.packets=%d", round)
		}
		a.fresh().Want(t, lines("sum port.packets transmit -> %d", 7*round), `
			sum port.up -> 7
			port.packets mlx5_3 receive -> 33
			reader.up mlx5_3 -> 0
			reader.up mlx5_2 -> 1`)
	}
	if stuck := hung.Waiting(); stuck != 1 {
		t.Errorf("%d reads are stuck, want 1", stuck)
	}
	hung.Release()
	a.fresh().Want(t, "sum port.packets transmit -> 32", "sum port.up -> 8")
	hung.Hang(guest.AllCommands)
	a.fresh()
	guest.Must(t, a.command.Process.Signal(os.Interrupt))
	a.next().Want(t, "sum port.up -> 7") // The last export does not wait either.
	hung.Release()
	guest.Must(t, a.command.Wait())
	if strings.Count(a.log.String(), "no answer in time") > 2 {
		t.Errorf("the log repeats itself:\n%s", &a.log)
	}
}

// faultyHost is the agent on two InfiniBand ports. The first, mlx5_0, has received 100 packets and is about to get a fault.
type faultyHost struct {
	*agent
	faulty, healthy *guest.Function
	sent            int
}

func startFaultyHost(t *testing.T, settings ...string) *faultyHost {
	h := &faultyHost{faulty: guest.AddPort(t, guest.InfiniBand, settings...), healthy: guest.AddPort(t, guest.InfiniBand)}
	h.faulty.Set("vport.received_ib_unicast.packets=100 q1.out_of_buffer=9")
	h.agent = startAgent(t, "otelrdma run --devices 'mlx5_*' --read-timeout 1500ms")
	h.until("port.up", 2)
	return h
}

// wantOnlyOneAffected checks that the healthy port's values are new, and that the other's have been kept and marked.
func (h *faultyHost) wantOnlyOneAffected() {
	h.t.Helper()
	h.sent++
	h.healthy.Set("vport.transmitted_ib_unicast.packets=%d", h.sent)
	h.until("port.packets mlx5_1 transmit", int64(h.sent)).Want(h.t, `
		reader.up port mlx5_0 -> 0
		port.packets mlx5_0 receive -> 100
		mlx5.out_of_buffer mlx5_0 -> 9`)
}

func (h *faultyHost) wantRecovery() {
	h.t.Helper()
	h.faulty.Set("vport.received_ib_unicast.packets=150 q1.out_of_buffer=11")
	h.faulty.Release()
	h.until("port.packets mlx5_0 receive", 150)
	h.until("mlx5.out_of_buffer mlx5_0", 11)
	h.until("port.up", 2)
}

func TestSlowFirmware(t *testing.T) {
	h := startFaultyHost(t)
	h.faulty.Delay(guest.AllCommands, 100*time.Millisecond) // Its 24 commands for counters outlast the deadline.
	h.until("reader.up port mlx5_0", 0)
	h.wantOnlyOneAffected()

	// A late answer is not thrown away.
	h.faulty.Set("vport.received_ib_unicast.packets=120")
	h.until("port.packets mlx5_0 receive", 120)
	h.wantRecovery()
}

func TestRefusingFirmware(t *testing.T) {
	h := startFaultyHost(t)
	h.faulty.Fail(guest.AllCommands)
	h.until("reader.up port mlx5_0", 0)
	h.faulty.Set("vport.received_ib_unicast.packets=120")
	h.wantOnlyOneAffected()
	h.wantRecovery()
}

func TestFirmwareThatNeverAnswers(t *testing.T) {
	const givenUp = "Will cause a leak of a command resource"
	guest.ExpectKernelMessage(t, "No done completion", givenUp, "Command completion arrived after timeout")
	log := guest.OpenKernelLog(t)
	h := startFaultyHost(t, "knob.command_timeout_ms=3000")
	h.faulty.Hang(guest.AllCommands)
	h.until("reader.up port mlx5_0", 0)
	h.wantOnlyOneAffected()

	// The driver gives up, and the read that was stuck gets an error.
	guest.Until(t, "the driver has given up", func() bool {
		h.next()
		return log.Logged(givenUp)
	})
	h.wantOnlyOneAffected()
	h.wantRecovery()
}

func TestLowDescriptorLimit(t *testing.T) {
	for range 4 {
		guest.AddCard(t, guest.InfiniBand, 4)
	}
	a := startAgent(t, "sh -c 'ulimit -n 48; exec otelrdma run --listen 127.0.0.1:0'")
	a.fresh().Want(t, "sum port.symbol_error -> 0", "reader.errors -> none")
	if points := a.fresh(); len(points.Select("port.symbol_error")) != 16 {
		t.Errorf("not all ports were read:\n%s", points.Select("port.symbol_error"))
	}
}

func TestCollectorDownSlowAndRefusing(t *testing.T) {
	port := guest.AddPort(t, guest.InfiniBand)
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
		a.SetGate(gate)
		if gate == nil {
			a.Stop()
		}
		port.Set("ib.symbol_error_counter=%d", i+1)
		time.Sleep(3 * time.Second) // Several exports fail in this time.
		// The other reader is served meanwhile.
		if scraped := guest.Sh(t, "wget -qO- http://127.0.0.1:9464/metrics | grep ^rdma_port_symbol_error_total"); !strings.HasSuffix(scraped, lines("} %d", i+1)) {
			t.Errorf("scraped %q", scraped)
		}
		a.SetGate(nil)
		if gate == nil {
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
