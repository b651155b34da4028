package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// describeJSON lists the keys that show, doctor and check print for the recordings, with the types of their values.
func (c *checkout) describeJSON(recordings []storedRecording) (map[string]facts, error) {
	keys := facts{}
	for _, r := range recordings {
		for _, command := range []string{"show", "doctor", "check"} {
			// Without an endpoint doctor sends nothing. It exits with 1 for a recording that has problems.
			// No port has this speed, so check has findings to print.
			variables := append(playbackVariables(r, everything), "OTELRDMA_EXPECTED_SPEED=100T")
			result, err := c.run(variables, command, "--format", "json")
			if err != nil {
				return nil, err
			}
			for line := range strings.Lines(result.stdout) {
				if err := addJSONKeys(keys, command+" ", []byte(line)); err != nil {
					return nil, fmt.Errorf("%s of %s: a line is not JSON: %w", command, r.name, err)
				}
			}
		}
	}
	return map[string]facts{"json": keys}, nil
}

// addJSONKeys names a value by its path, as jq would, and its type. One path can have several types.
func addJSONKeys(keys facts, path string, value json.RawMessage) error {
	var members map[string]json.RawMessage
	var elements []json.RawMessage
	var jsonType string
	var err error
	switch value[0] {
	case '{':
		jsonType = "object"
		err = json.Unmarshal(value, &members)
	case '[':
		jsonType = "array"
		err = json.Unmarshal(value, &elements)
	case '"':
		jsonType = "string"
	case 't', 'f':
		jsonType = "boolean"
	case 'n':
		jsonType = "null"
	default:
		jsonType = "number"
		err = json.Unmarshal(value, new(json.Number))
	}
	if err != nil {
		return err
	}
	keys[strings.TrimSpace(path)+" ("+jsonType+")"] = ""
	for key, member := range members {
		if err := addJSONKeys(keys, path+"."+key, member); err != nil {
			return err
		}
	}
	for _, element := range elements {
		if err := addJSONKeys(keys, path+"[]", element); err != nil {
			return err
		}
	}
	return nil
}

var (
	metricsURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`)
	labelPair  = regexp.MustCompile(`(\w+)="(?:[^"\\]|\\.)*"`)
)

// describeScrapes lists the names that the agent really serves to Prometheus. The catalogue alone cannot show them,
// because they also depend on the exporter's settings.
func (c *checkout) describeScrapes(recordings []storedRecording) (map[string]facts, error) {
	served := facts{}
	for _, r := range recordings {
		page, err := c.scrape(r)
		if err != nil {
			return nil, fmt.Errorf("scraping %s: %w", r.name, err)
		}
		for line := range strings.Lines(page) {
			if declaration, ok := strings.CutPrefix(line, "# TYPE "); ok {
				name, metricType, _ := strings.Cut(strings.TrimSpace(declaration), " ")
				served[name] = metricType
			} else if !strings.HasPrefix(line, "#") {
				for _, pair := range labelPair.FindAllStringSubmatch(line, -1) {
					served["label "+pair[1]] = ""
				}
			}
		}
	}
	return map[string]facts{"prometheus-served": served}, nil
}

// scrape starts the agent on a recording, and returns its /metrics page for the first moment.
func (c *checkout) scrape(r storedRecording) (string, error) {
	ctx, stop := context.WithTimeout(context.Background(), commandTimeout)
	defer stop()
	agent := c.command(ctx, append(playbackVariables(r, everything), "OTEL_METRICS_EXPORTER=none"), "run", "--listen", "127.0.0.1:0")
	stderr, err := agent.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := agent.Start(); err != nil {
		return "", err
	}
	defer func() {
		stop()
		_ = agent.Wait() // The error only says that it was killed.
	}()
	// The agent chooses a free port, and logs its address.
	var log string
	lines := bufio.NewScanner(stderr)
	for !metricsURL.MatchString(log) {
		if !lines.Scan() {
			return "", fmt.Errorf("the agent did not say where it serves:\n%s", log)
		}
		log += lines.Text() + "\n"
	}
	response, err := http.Get(metricsURL.FindString(log))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
