package rds

import (
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/readers/rds"
	"github.com/otelrdma/otelrdma/semconv"
)

// loader makes the first read of the per-CPU values, which loads the eBPF programs and can take seconds. It is a
// source of its own so that the totals do not wait for that. They are exported until the programs are there.
type loader struct {
	source *collect.Source
	reader *rds.Reader
	loaded atomic.Bool
	// modules are those that were loaded at the family's last read. Only that read uses the field.
	modules rds.Modules
}

func newLoader(env *collect.Env) *loader {
	l := &loader{reader: rds.NewReader(env.Host)}
	l.source = &collect.Source{Key: "loading of its eBPF programs", Family: semconv.FamilyRDS, Secondary: true, Read: l.read}
	return l
}

// noteModules asks for another load if the modules have changed, since each has a program of its own.
func (l *loader) noteModules(modules rds.Modules) {
	if modules != l.modules {
		l.modules = modules
		l.loaded.Store(false)
	}
}

func (l *loader) read(out *collect.Output) error {
	_, err := l.reader.PerCPU()
	if err != nil {
		return err
	}
	l.loaded.Store(true)
	out.RepeatParent()
	return nil
}
