// Package record takes the moments of a recording.
package record

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
)

// Taker takes one moment after another from Config.Kernel.
type Taker struct {
	Config collect.Config
	Points int // of all moments so far
	stuck  int
}

// Take collects once and returns what was read. The engine is a new one each time, which has nothing cached,
// so that each moment can stand alone.
func (t *Taker) Take(ctx context.Context) (*recording.Moment, error) {
	const mostStuck = 200 // each keeps a thread
	if t.stuck > mostStuck {
		return nil, errors.New("stopped early, as reads keep getting stuck in the kernel")
	}
	config := t.Config
	if player, ok := config.Kernel.(host.Player); ok {
		player.Advance()
	}
	recorder := recording.NewRecorder(config.Kernel)
	config.Kernel, config.OneShot = recorder, true
	engine, err := families.NewEngine(config)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	engine.Collect(ctx, func(*collect.Point) { t.Points++ })
	t.Config.OnError = nil // a new engine would say it all again
	// Nor would it know that a device already has a read stuck in it.
	for _, status := range engine.Statuses() {
		if status.Stuck {
			t.stuck++
		}
		if status.Hung {
			t.Config.Devices.Exclude = append(slices.Clip(t.Config.Devices.Exclude), globEscaper.Replace(status.Device))
		}
	}
	moment, err := recorder.Moment()
	if player, ok := t.Config.Kernel.(*recording.Player); ok && err == nil {
		moment.Time = player.Time()
	}
	return moment, err
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
