package ports

import (
	"github.com/otelrdma/otelrdma/internal/family"
	"github.com/otelrdma/otelrdma/internal/family/ports/checks"
	"github.com/otelrdma/otelrdma/internal/family/ports/hints"
	"github.com/otelrdma/otelrdma/semconv"
)

// Descriptor describes the families port, mlx5 and ethtool, which share their sources. They add no line to top,
// because the table of ports is top's own main view.
func Descriptor() family.Descriptor {
	return family.Descriptor{
		Names:   []semconv.Family{semconv.FamilyPort, semconv.FamilyMLX5, semconv.FamilyEthtool},
		Sources: sources,
		Checks:  checks.All,
		Doctor:  family.Doctor{Hints: hints.All, Review: hints.Review, Summary: hints.Summary},
		Top: family.Top{
			Errors:     topErrors,
			CPUColumns: []family.CPUColumn{{Title: "IRQ", Metric: semconv.DeviceInterrupts}},
		},
		Manual: family.Manual{
			SeriesCounts: []family.DemoDevice{
				{Name: "mlx5_0", Description: "mlx5, InfiniBand"},
				{Name: "mlx5_1", Description: "mlx5, RoCE with PFC on one priority"},
				{Name: "rxe0", Description: "Soft-RoCE"},
			},
			Coverage:       coverage,
			Availabilities: availabilities(),
			Omissions:      omissions(),
			Page:           &family.Page{Path: "docs/drivers.md", Text: driversPage},
		},
	}
}
