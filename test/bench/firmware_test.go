//go:build lab

package bench

import (
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/test/guest"
)

// BenchmarkSlowFirmware compares a whole collection of eight ports of the real driver with procfs's read of them, when
// the firmware takes a millisecond for each command.
func BenchmarkSlowFirmware(b *testing.B) {
	const portCount, rounds = 8, 7
	for _, layer := range []guest.LinkLayer{guest.InfiniBand, guest.RoCE} {
		b.Run(string(layer), func(b *testing.B) {
			ports := guest.AddPorts(b, layer, portCount)
			guest.WaitUntilQuiet(ports...)
			procfs := startProcfs(b, portCount)
			names := []string{"procfs", "otelrdma", "otelrdma-between-slow-rounds"}
			works := []func(){procfs, start(b), start(b, betweenSlowRounds)}
			undelayed := medians(rounds, works...)

			// procfs's commands come one after another, so its time shows by how many milliseconds each is really delayed.
			// The model's sleep lasts longer than it is asked to, and by how much depends on the machine.
			procfsCommands := float64(portCount * ports[0].Cost(procfs).Total())
			realDelay := func(seconds float64) float64 { return (seconds - undelayed[0]) * 1e3 / procfsCommands }
			asked := float64(time.Millisecond / 2)
			delayAll(ports, time.Duration(asked))
			for range 3 {
				asked /= min(max(realDelay(medians(3, procfs)[0]), 0.5), 2)
				delayAll(ports, time.Duration(asked))
			}

			delayed := medians(rounds, works...)
			for i, name := range names {
				commands := ports[0].Cost(works[i]).Total()
				b.Run(name, func(b *testing.B) {
					b.ReportMetric(delayed[0]/delayed[i], "x-faster")
					b.ReportMetric(float64(commands), "commands/port")
					b.ReportMetric(100*undelayed[i]/delayed[i], "%-without-delay")
					b.ReportMetric(realDelay(delayed[0]), "ms/command")
					b.ReportMetric(0, "ns/op")
				})
			}
		})
	}
}

func delayAll(ports []*guest.Function, delay time.Duration) {
	for _, port := range ports {
		port.Delay(guest.AllCommands, delay)
	}
}
