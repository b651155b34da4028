package manual

import (
	"context"
	"fmt"
	"time"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/family/families"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/tools/demo"
	"github.com/otelrdma/otelrdma/semconv"
)

func seriesCosts() (rows string) {
	for _, port := range [][2]string{{"mlx5_0", "mlx5, InfiniBand"}, {"mlx5_1", "mlx5, RoCE with PFC on one priority"}, {"rxe0", "Soft-RoCE"}} {
		rows += fmt.Sprintf("| %s | %d | %d |\n", port[1], countSeries(port[0], false), countSeries(port[0], true))
	}
	return rows
}

func countSeries(device string, essential bool) (count int) {
	config := collect.DefaultConfig()
	if err := demo.Use(&config); err != nil {
		panic(err)
	}
	config.Owners, config.Essential, config.Families.Exclude, config.ReadTimeout = false, essential, []string{"rtrs"}, time.Minute
	engine, err := families.NewEngine(config)
	if err != nil {
		panic(err)
	}
	defer engine.Close()
	for _, p := range snapshot.Take(context.Background(), engine) {
		if p.Attribute(semconv.DeviceNameKey) == device {
			count++
		}
	}
	return count
}
