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
	Points int // how many all moments so far have given
	// CutOff says that at least one moment lacks values, because a read was stuck or the deadline came first.
	CutOff bool
	stuck  int // how many reads have not returned
}

// Take collects once and returns what was read. The engine is a new one each time, which has nothing cached,
// so that each moment can stand alone.
func (t *Taker) Take(ctx context.Context) (*recording.Moment, error) {
	const maxStuck = 200 // Each stuck read keeps a thread.
	if t.stuck > maxStuck {
		return nil, errors.New("stopped early, as reads keep getting stuck in the kernel")
	}
	config := t.Config
	if player, ok := config.Kernel.(host.Player); ok {
		player.Advance()
	}
	recorder := recording.NewRecorder(config.Kernel)
	config.Kernel = recorder
	config.OneShot = true
	engine, err := families.NewEngine(config)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	engine.Collect(ctx, func(*collect.Point) { t.Points++ })
	// The next engine would report every failure again. It would also not know that a device already has a read stuck
	// in it, so such a device is left out from now on.
	t.Config.OnError = nil
	for _, status := range engine.Statuses() {
		if status.CutOff {
			t.CutOff = true
		}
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

// globEscaper turns a name into a pattern that matches only that name.
var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
