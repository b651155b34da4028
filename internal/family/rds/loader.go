package rds

import (
	"sync/atomic"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/fault"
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

// errNoPrograms keeps the reader up when the programs cannot be loaded, since the totals are still read.
var errNoPrograms = fault.Absent("RDS", "its eBPF programs are not loaded", "")

func newLoader(env *collect.Env) *loader {
	l := &loader{reader: rds.NewReader(env.Host)}
	l.source = &collect.Source{Key: "loading of its eBPF programs", Family: semconv.FamilyRDS, Read: l.read}
	return l
}

// isReady reports whether the per-CPU values can be read without delay. Each module has a program of its own.
func (l *loader) isReady(modules rds.Modules) bool {
	if modules != l.modules {
		l.modules = modules
		l.loaded.Store(false)
	}
	return l.loaded.Load()
}

func (l *loader) read(out *collect.Output) error {
	_, err := l.reader.PerCPU()
	out.Begin(nil, "per CPU")
	out.Fail(err)
	if err != nil {
		return errNoPrograms
	}
	l.loaded.Store(true)
	out.RepeatParent()
	return nil
}
