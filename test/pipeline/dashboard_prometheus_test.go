//go:build pipeline

package pipeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang/snappy"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/snapshot"
	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/internal/tools/manual"
	"github.com/otelrdma/otelrdma/semconv"
)

// fleetPrometheus is a real Prometheus that has been sent the history of the fleet.
type fleetPrometheus struct {
	url string
	pid int
	// end is the time at which the dashboard is opened, and minutes the length of the history.
	end     time.Time
	minutes int
	// metrics are the names of those that are sent.
	metrics map[string]bool
	series  int
}

// scriptedSeries has a sample for each minute in which a host reported the series.
type scriptedSeries struct {
	labels    map[string]string
	isCounter bool
	samples   []scriptedSample
}

type scriptedSample struct {
	ago   int
	value float64
}

// startFleetPrometheus takes the length of the history, and variables for the process.
func startFleetPrometheus(t testing.TB, minutes int, environment ...string) *fleetPrometheus {
	p := &fleetPrometheus{end: time.Now().Truncate(time.Hour), minutes: minutes, metrics: map[string]bool{}}
	for _, query := range dashboardQueries(t, nil) {
		for _, match := range regexp.MustCompile(`(\w+)\{`).FindAllStringSubmatch(query, -1) {
			p.metrics[match[1]] = true
		}
	}
	p.start(t, file(t, "{}"), environment)
	return p
}

// start runs Prometheus, and sends it the fleet's history.
func (p *fleetPrometheus) start(t testing.TB, config string, environment []string) {
	address := freeAddress(t)
	p.url = "http://" + address
	// Prometheus takes samples that are up to half of a block's duration older than its newest.
	server := start(t, environment, filepath.Join(os.Getenv("PROMETHEUS_BIN"), "prometheus"), "--web.listen-address="+address, "--storage.tsdb.path="+t.TempDir(),
		"--config.file="+config, "--web.enable-remote-write-receiver", "--storage.tsdb.min-block-duration=1d")
	p.pid = server.Process.Pid
	slurm, pods, storage := p.play(t, false, slurmWorker), p.play(t, true, podWorker), p.play(t, true, storageWorker)
	until(t, "Prometheus", func() bool {
		response, err := http.Get(p.url + "/-/ready")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})

	for h := range fleetHost(fleetSize) {
		history := slurm
		switch script, isFaulty := plantedFaults[h]; {
		case isFaulty:
			history = p.play(t, h.isRoCE(), script)
		case h >= firstStorageHost:
			history = storage
		case h.isRoCE():
			history = pods
		}
		p.send(t, h, history, nil)
		if h == hostWithTwoCollectors {
			p.send(t, h, history, map[string]string{"job": "embedded"})
		}
	}
	for _, alert := range plantedAlerts {
		series := &scriptedSeries{labels: map[string]string{"__name__": "ALERTS"}, samples: []scriptedSample{{ago: 0, value: 1}}}
		p.send(t, ibNode(1), []*scriptedSeries{series}, alert)
	}
}

// play has the real engine read a scripted host once for each minute of the history.
func (p *fleetPrometheus) play(t testing.TB, roce bool, script serverScript) []*scriptedSeries {
	bySeries := map[string]*scriptedSeries{}
	for ago := p.minutes - 1; ago >= 0; ago-- {
		server := newGPUServer(roce, ago)
		script(server)
		for _, point := range server.collect(t) {
			add := func(name, le string, value float64) {
				if !p.metrics[name] {
					return
				}
				key := point.Series() + le
				if bySeries[key] == nil {
					isCounter := point.Kind == semconv.Counter || point.Kind == semconv.Histogram
					bySeries[key] = &scriptedSeries{labels: prometheusLabels(&point, name, le), isCounter: isCounter}
				}
				bySeries[key].samples = append(bySeries[key].samples, scriptedSample{ago, value})
			}
			name := manual.PrometheusName(collect.Named(point.Name).Metric)
			add(name, "", point.Float)
			var cumulative uint64
			for i, count := range point.Counts {
				cumulative += count
				le := "+Inf"
				if i < len(point.Bounds) {
					le = fmt.Sprint(point.Bounds[i])
				}
				add(name+"_bucket", le, float64(cumulative))
			}
		}
	}
	return slices.Collect(maps.Values(bySeries))
}

func prometheusLabels(point *snapshot.Point, name, le string) map[string]string {
	labels := map[string]string{"__name__": name}
	if le != "" {
		labels["le"] = le
	}
	for _, attribute := range point.Attributes.ToSlice() {
		labels[strings.ReplaceAll(string(attribute.Key), ".", "_")] = attribute.Value.String()
	}
	return labels
}

// send gives Prometheus a history as that of one host, by its protocol for remote writes.
func (p *fleetPrometheus) send(t testing.TB, h fleetHost, history []*scriptedSeries, moreLabels map[string]string) {
	// These are the numbers of the fields in WriteRequest, TimeSeries, Label and Sample.
	const (
		requestSeries               = 1
		seriesLabels, seriesSamples = 1, 2
		labelName, labelValue       = 1, 2
		sampleValue, sampleTime     = 1, 2
	)
	appendField := func(message []byte, number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
	}
	personalize := strings.NewReplacer(anyHost, h.serial(), anyJob, h.job())
	ofHost := h.labels()
	maps.Copy(ofHost, moreLabels)

	var request, encoded, part []byte
	for _, series := range history {
		labels := maps.Clone(series.labels)
		maps.Copy(labels, ofHost)
		encoded = encoded[:0]
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			part = appendField(part[:0], labelName, []byte(name))
			part = appendField(part, labelValue, []byte(personalize.Replace(labels[name])))
			encoded = appendField(encoded, seriesLabels, part)
		}
		factor := 1.0
		if series.isCounter {
			factor = h.load()
		}
		for _, s := range series.samples {
			// No sample is on the edge of a window, where Prometheus 2 has it and Prometheus 3 does not.
			at := p.end.Add(-time.Duration(s.ago)*time.Minute - 20*time.Second)
			part = protowire.AppendFixed64(protowire.AppendTag(part[:0], sampleValue, protowire.Fixed64Type), math.Float64bits(s.value*factor))
			part = protowire.AppendVarint(protowire.AppendTag(part, sampleTime, protowire.VarintType), uint64(at.UnixMilli()))
			encoded = appendField(encoded, seriesSamples, part)
		}
		request = appendField(request, requestSeries, encoded)
	}
	p.post(t, "/api/v1/write", "application/x-protobuf", snappy.Encode(nil, request))
	p.series += len(history)
}

func (p *fleetPrometheus) post(t testing.TB, path, contentType string, body []byte) []byte {
	response, err := http.Post(p.url+path, contentType, bytes.NewReader(body))
	testkit.Must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s: %s: %s", path, response.Status, answer)
	}
	return answer
}

// shownSeries is a row of a table, or a line of a graph.
type shownSeries struct {
	labels map[string]string
	// last is the value at the end of the time range, or NaN if the line has ended before.
	last float64
}

// ask runs a query as Grafana does: once for a table or a number, and at each step of the whole history for a graph.
func (p *fleetPrometheus) ask(t testing.TB, query string, instant bool, step time.Duration) []shownSeries {
	end := fmt.Sprint(p.end.Unix())
	path, form := "/api/v1/query", url.Values{"query": {query}, "time": {end}}
	if !instant {
		from := fmt.Sprint(p.end.Unix() - int64(60*p.minutes))
		path, form = "/api/v1/query_range", url.Values{"query": {query}, "start": {from}, "end": {end}, "step": {fmt.Sprint(step.Seconds())}}
	}
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
				Values [][2]json.RawMessage
			}
		}
	}
	testkit.Must(t, json.Unmarshal(p.post(t, path, "application/x-www-form-urlencoded", []byte(form.Encode())), &answer))

	var shown []shownSeries
	for _, result := range answer.Data.Result {
		point := result.Value
		if !instant {
			point = result.Values[len(result.Values)-1]
		}
		value, err := strconv.ParseFloat(strings.Trim(string(point[1]), `"`), 64)
		testkit.Must(t, err)
		if string(point[0]) != end {
			value = math.NaN()
		}
		shown = append(shown, shownSeries{result.Metric, value})
	}
	return shown
}

// labelValues returns the values of a label among some series.
func (p *fleetPrometheus) labelValues(t testing.TB, selector, label string) []string {
	response, err := http.Get(p.url + "/api/v1/label/" + label + "/values?" + url.Values{"match[]": {selector}}.Encode())
	testkit.Must(t, err)
	defer response.Body.Close()
	var answer struct{ Data []string }
	testkit.Must(t, json.NewDecoder(response.Body).Decode(&answer))
	return answer.Data
}
