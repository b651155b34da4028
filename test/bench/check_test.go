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
			plain := command("check")
			withState := command("check", "--state", b.TempDir()+"/state")
			withWatch := command("check", "--watch", watch.String())
			b.ReportMetric(float64(ports[0].Cost(plain).Total()), "commands/port")
			b.ReportMetric(float64(ports[0].Cost(withState).Total()), "commands/port-with-state")
			times := medians(11, plain, withState, withWatch, command("version"))
			b.ReportMetric(times[0]/target.Seconds(), "of-target")
			b.ReportMetric(times[1]/target.Seconds(), "of-target-with-state")
			b.ReportMetric((times[2]-watch.Seconds())/target.Seconds(), "of-target-with-watch")
			b.ReportMetric(times[0]/times[3], "x-version")

			for _, port := range ports {
				port.Delay(guest.AllCommands, time.Millisecond)
			}
			times = medians(11, plain, withState)
			b.ReportMetric(times[0]/target.Seconds(), "of-target-slow-firmware")
			b.ReportMetric(times[1]/target.Seconds(), "of-target-slow-firmware-with-state")
			b.ReportMetric(0, "ns/op")
		})
	}
}
