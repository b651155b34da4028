package bpf

import (
	"errors"
	"fmt"
	"os"

	"github.com/otelrdma/otelrdma/internal/host"
)

// probes are the programs of one live kernel. Each module's are loaded by themselves, at their first use.
type probes struct {
	root   string
	server *loader
	rds    map[string]*loader // by module
}

var probesOfKernel = &host.Resource[*probes]{New: newProbes}

func newProbes(live *host.Live) *probes {
	root := live.Root()
	p := &probes{
		root:   root,
		server: &loader{load: func(loaded *objects) (reader, error) { return attachServer(root, loaded) }},
		rds:    map[string]*loader{},
	}
	for _, v := range rdsVariables {
		p.rds[v.module] = &loader{load: func(loaded *objects) (reader, error) { return loadStruct(root, v.module, v.variable, loaded) }}
	}
	return p
}

func readProbe(live *host.Live, probe Probe, _ []Row) ([]Row, error) {
	p, err := probesOfKernel.Of(live)
	if err != nil {
		return nil, err
	}
	switch probe {
	case RDS:
		return p.readRDS()
	case NFSServer:
		return p.server.read()
	}
	return nil, fmt.Errorf("there is no eBPF probe %q", probe)
}

func (p *probes) readRDS() ([]Row, error) {
	var all []Row
	for _, v := range rdsVariables {
		if _, err := os.Stat(p.root + "sys/module/" + v.module); err != nil {
			continue
		}
		rows, err := p.rds[v.module].read()
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// Close unloads all programs, without waiting for a load that is under way.
func (p *probes) Close() error {
	errs := []error{p.server.close()}
	for _, l := range p.rds {
		errs = append(errs, l.close())
	}
	return errors.Join(errs...)
}
