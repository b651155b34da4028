//go:build lab

package bench

import (
	"os/exec"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/test/guest"
)

// BenchmarkCheck runs the whole command on eight ports of the real driver, from the start of its process to its end.
// Its target is a time, so it gives the share of that, and also how it compares with a start that reads nothing.
func BenchmarkCheck(b *testing.B) {
	const target = time.Second
	for _, layer := range []guest.LinkLayer{guest.InfiniBand, guest.RoCE} {
		b.Run(string(layer), func(b *testing.B) {
			ports := guest.AddPorts(b, layer, 8)
			guest.WaitUntilQuiet(ports...)
			command := func(arguments ...string) func() {
				return func() {
					if output, err := exec.Command("otelrdma", arguments...).CombinedOutput(); err != nil {
						b.Fatalf("%v\n%s", err, output)
					}
				}
			}
			const watch = 100 * time.Millisecond
			once, twice := command("check"), command("check", "--watch", watch.String())
			b.ReportMetric(float64(ports[0].Cost(once).Total()), "commands/port")
			times := medians(11, once, twice, command("version"))
			b.ReportMetric(times[0]/target.Seconds(), "of-target")
			b.ReportMetric((times[1]-watch.Seconds())/target.Seconds(), "of-target-with-watch")
			b.ReportMetric(times[0]/times[2], "x-version")

			for _, port := range ports {
				port.Delay(guest.AllCommands, time.Millisecond)
			}
			b.ReportMetric(medians(11, once)[0]/target.Seconds(), "of-target-at-1ms-a-command")
			b.ReportMetric(0, "ns/op")
		})
	}
}
