//go:build pipeline

// Package alerts plays incidents on made-up hosts, passes what the agent then reports through the rules that we ship,
// and compares all the alerts that fire with those that should. "make pipeline" runs it.
package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// Every incident lasts this many minutes, and its hosts report once in each.
const minutes = 50

// incident is something that happens to one host or several, and what an operator must then be told.
type incident struct {
	name string
	// Unless these are set, there is one host with one InfiniBand card.
	hardware hardware
	hosts    int
	// setUp runs before a host's agent starts.
	setUp func(*host)
	// script says what happens to each host at the start of a minute.
	script script
	// want has every alert that may fire at any time. Each must fire exactly once.
	want []alert
	// onlyWhenScraped is for an incident that cannot happen, or cannot be told, where metrics are pushed.
	onlyWhenScraped bool
	// withoutCluster leaves out the label that keeps the incidents apart, so only one of them can have it.
	withoutCluster bool
}

type script map[int]func(*host)

// repeat plays the steps, whose minutes count from 0, over and over from a minute on.
func repeat(from, period int, steps script) script {
	all := script{}
	for start := from; start < minutes; start += period {
		for offset, step := range steps {
			all[start+offset] = step
		}
	}
	return all
}

// and adds a step after whatever else happens in that minute.
func (s script) and(minute int, step func(*host)) script {
	before := s[minute]
	s[minute] = func(h *host) {
		if before != nil {
			before(h)
		}
		step(h)
	}
	return s
}

// alert is one that is expected.
type alert struct {
	name, severity string
	// on has the labels that the alert has besides those of the first host. An empty value takes one of those away.
	on labels
	// at is the minute at which it begins to fire, and says is its description then. A pushed one may be a little later.
	at   int
	says string
	// endsBy is the minute by which it must have ended. If it is 0, the alert must last until the end.
	endsBy int
}

func (a alert) endingBy(minute int) alert {
	a.endsBy = minute
	return a
}

type labels map[string]string

func (l labels) with(more labels) labels {
	all := maps.Clone(l)
	if all == nil {
		all = labels{}
	}
	maps.Copy(all, more)
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

func onDevice(number int) labels { return labels{"rdma_device_name": fmt.Sprint("mlx5_", number)} }
func onPort(number int) labels   { return onDevice(number).with(labels{"rdma_port_number": "1"}) }

func (l labels) byCheck(name, status string) labels {
	return l.with(labels{"rdma_check_name": name, "rdma_check_status": status})
}

// ofAllHosts is for an alert that stands for several hosts.
func (l labels) ofAllHosts() labels {
	all := l.with(nil)
	all["instance"] = ""
	all["node"] = ""
	return all
}

const (
	critical = "critical"
	warning  = "warning"
	info     = "info"
)

func incidents() []incident {
	return slices.Concat(quietIncidents(), collectorIncidents(), deviceIncidents(), linkIncidents(), congestionIncidents(), protocolIncidents())
}

// cluster is the label that lets all incidents share one Prometheus. Their hosts have the same names, so each also
// shows that one cluster's faults do not leak into another.
func (i *incident) cluster() string {
	if i.withoutCluster {
		return ""
	}
	return i.name
}

// hostLabels are those by which an operator would route a host's alerts.
func (i *incident) hostLabels(number int) labels {
	name := fmt.Sprint("gpu-", number)
	return labels{}.with(labels{"cluster": i.cluster(), "instance": name, "node": name + ".example.com", "team": "training"})
}

// play runs the incident on a fake clock, and adds what its hosts report to the history.
func (i *incident) play(t *testing.T, past *history) {
	synctest.Test(t, func(t *testing.T) {
		var hosts []*host
		for number := 1; number <= cmp.Or(i.hosts, 1); number++ {
			model := i.hardware
			model.cards = cmp.Or(model.cards, 1)
			h := newHost(t, number, model)
			h.labels = i.hostLabels(number).with(labels{"job": "otelrdma", "pod": "otelrdma-"})
			if i.setUp != nil {
				i.setUp(h)
			}
			h.publish()
			h.startAgent()
			defer h.stopAgent()
			hosts = append(hosts, h)
		}

		clock := time.NewTicker(time.Minute)
		defer clock.Stop()
		for minute := range minutes {
			for _, h := range hosts {
				h.advance()
				if happen := i.script[minute]; happen != nil {
					happen(h)
				}
				h.publish()
				past.add(minute, h)
			}
			<-clock.C
		}
	})
}

func TestIncidents(t *testing.T) {
	rules := readRules(t)
	trials := trials{rules: rules}
	for _, i := range incidents() {
		// With -run, only the chosen incidents get into the trials.
		t.Run(i.name, func(t *testing.T) {
			past := newHistory(rules.metrics())
			i.play(t, past)
			trials.add(t, &i, past)
		})
	}
	trials.run(t)
}

func TestEveryAlertHasAnIncident(t *testing.T) {
	played := map[string]bool{}
	for _, i := range incidents() {
		for _, a := range i.want {
			played[a.name] = true
		}
	}
	for _, r := range readRules(t).alerts {
		if !played[r.Alert] {
			t.Errorf("no incident fires %s", r.Alert)
		}
	}
}
