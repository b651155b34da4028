// Package families lists the families that describe a host.
package families

import (
	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/nfs"
	"github.com/otelrdma/otelrdma/internal/family/ports"
	"github.com/otelrdma/otelrdma/internal/family/rds"
	"github.com/otelrdma/otelrdma/internal/family/rtrs"
	"github.com/otelrdma/otelrdma/internal/family/sdp"
)

// NewEngine returns an engine for all of them, and any more.
func NewEngine(config collect.Config, more ...collect.Family) (*collect.Engine, error) {
	return collect.New(config, append([]collect.Family{ports.Family, rds.Family, sdp.Family, rtrs.Family, nfs.Family}, more...)...)
}
