//go:build pipeline

package alerts

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// history has the samples of an incident's hosts, by series and then by minute. A minute without a sample has "".
type history struct {
	// needed has the metrics that the rules read. The others are left out, to keep the test short.
	needed  map[string]bool
	samples map[string][]string
}

func newHistory(needed map[string]bool) *history {
	return &history{needed: needed, samples: map[string][]string{}}
}

// add takes down a host's report, and the series "up" that Prometheus makes for its targets.
func (h *history) add(minute int, from *host) {
	h.set("up", from.labels.with(labels{"job": "node_exporter", "pod": ""}), minute, 1)
	if !from.isTarget {
		return
	}
	up := 0.0
	if from.agent != nil {
		up = 1
	}
	h.set("up", from.labels, minute, up)
	for _, family := range from.report() {
		if !h.needed[family.GetName()] {
			continue
		}
		for _, m := range family.GetMetric() {
			own := labels{}
			for _, label := range m.GetLabel() {
				own[label.GetName()] = label.GetValue()
			}
			value := m.GetCounter().GetValue() + m.GetGauge().GetValue()
			h.set(family.GetName(), own.with(from.labels), minute, value)
			if from.secondCollector != nil {
				h.set(family.GetName(), own.with(from.labels).with(from.secondCollector), minute, value)
			}
		}
	}
}

func (h *history) set(metric string, of labels, minute int, value float64) {
	series := metric + of.String()
	if h.samples[series] == nil {
		h.samples[series] = make([]string, minutes)
	}
	h.samples[series][minute] = strconv.FormatFloat(value, 'f', -1, 64)
}

func (l labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", name, l[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// delivery is a way in which samples reach Prometheus.
type delivery string

const (
	// A scrape marks a series as stale as soon as it is missing.
	scraping delivery = "scraped"
	// Where metrics are pushed, there is no "up", and a series that has ended lingers for five minutes.
	pushing delivery = "pushed"
)

// inputSeries is a series as promtool takes it, with a value for each half minute.
type inputSeries struct {
	Series string `yaml:"series"`
	Values string `yaml:"values"`
}

// input returns the series as they would arrive. The rules are evaluated at each full minute. A scrape comes just
// in time for that, and a push half a minute later.
func (h *history) input(by delivery) (all []inputSeries) {
	const none = "_"
	for _, series := range slices.Sorted(maps.Keys(h.samples)) {
		if by == pushing && strings.HasPrefix(series, "up{") {
			continue
		}
		var values []string
		previous := ""
		for _, sample := range h.samples[series] {
			switch {
			case sample != "" && by == scraping:
				values = append(values, sample, none)
			case sample != "":
				values = append(values, none, sample)
			case previous != "" && by == scraping:
				values = append(values, "stale", none)
			default:
				values = append(values, none, none)
			}
			previous = sample
		}
		all = append(all, inputSeries{Series: series, Values: strings.Join(values, " ")})
	}
	return all
}
