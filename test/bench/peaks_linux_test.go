package bench

import (
	"testing"
	"time"
)

// BenchmarkPeaks measures the CPU time that an agent spends between collections on the samples of eight ports. An agent
// without peaks runs beside those that have them, and its scrapes are the unit.
func BenchmarkPeaks(b *testing.B) {
	const watch = 10 * time.Second
	flags := []string{"--root=" + eightPorts(b), "--read-timeout=1m"}
	scrape := measure(b, []program{startServingAgent(b, "scrape", flags, nil)})[0]
	for _, period := range []string{"10ms", "100ms", "1s"} {
		b.Run(period, func(b *testing.B) {
			agent := startServingAgent(b, period, append([]string{"--peaks=" + period}, flags...), nil)
			before := agent.cpuTime(b)
			time.Sleep(watch)
			share := (agent.cpuTime(b) - before) / watch.Seconds()
			b.ReportMetric(100*share, "%-of-a-core")
			b.ReportMetric(share*60/scrape.cpuTime, "scrapes/minute")
			b.ReportMetric(0, "ns/op")
		})
	}
}
