//go:build lab

package bench

import (
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/test/guest"
)

// BenchmarkSlowFirmware compares a whole collection of eight ports of the real driver with procfs's read of them, when
// the firmware takes a millisecond for each command. procfs's commands come one after another, so its line also says
// how much each has really been delayed.
func BenchmarkSlowFirmware(b *testing.B) {
	const portCount, rounds = 8, 9
	// The model sleeps with fsleep, which Linux 6.12 lets last twice as long as was asked, and does on an idle CPU.
	const delay = time.Millisecond / 2
	for _, layer := range []guest.LinkLayer{guest.InfiniBand, guest.RoCE} {
		b.Run(string(layer), func(b *testing.B) {
			ports := guest.AddPorts(b, layer, portCount)
			guest.WaitUntilQuiet(ports...)
			names := []string{"procfs", "otelrdma", "otelrdma-between-slow-rounds"}
			works := []func(){startProcfs(b, portCount), start(b), start(b, betweenSlowRounds)}
			undelayed := medians(rounds, works...)
			for _, port := range ports {
				port.Delay(guest.AllCommands, delay)
			}
			delayed := medians(rounds, works...)
			for i, name := range names {
				commands := float64(ports[0].Cost(works[i]).Total())
				b.Run(name, func(b *testing.B) {
					b.ReportMetric(delayed[0]/delayed[i], "x-faster")
					b.ReportMetric(commands, "commands/port")
					b.ReportMetric(delayed[i]*1e3, "ms")
					b.ReportMetric(undelayed[i]*1e3, "ms-without-delay")
					if name == "procfs" {
						b.ReportMetric((delayed[i]-undelayed[i])*1e3/(commands*portCount), "ms-delay/command")
					}
					b.ReportMetric(0, "ns/op")
				})
			}
		})
	}
}
