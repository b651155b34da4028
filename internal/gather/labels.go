package gather

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelrdma/otelrdma/internal/version"
)

func scopeLabels() []*dto.LabelPair {
	return []*dto.LabelPair{
		{Name: new(otlptranslator.ScopeNameLabelKey), Value: new(version.Scope)},
		{Name: new(otlptranslator.ScopeVersionLabelKey), Value: new(version.Version)},
		{Name: new("otel_scope_schema_url"), Value: new("")},
	}
}

// labelPairs translates attributes by OpenTelemetry's specification of compatibility with Prometheus.
// It returns them together with the further labels, in the order of their names.
func labelPairs(attributes attribute.Set, further []*dto.LabelPair) ([]*dto.LabelPair, error) {
	var namer otlptranslator.LabelNamer
	pairs := make([]*dto.LabelPair, 0, attributes.Len()+len(further))
	for _, a := range attributes.ToSlice() {
		name, err := namer.Build(string(a.Key))
		if err != nil {
			return nil, err
		}
		// Keys such as a.b and a_b have one name, and their values are joined.
		same := slices.IndexFunc(pairs, func(pair *dto.LabelPair) bool { return pair.GetName() == name })
		if same >= 0 {
			*pairs[same].Value += ";" + a.Value.String()
			continue
		}
		pairs = append(pairs, &dto.LabelPair{Name: &name, Value: new(a.Value.String())})
	}
	pairs = append(pairs, further...)
	slices.SortFunc(pairs, compareNames)
	return pairs, nil
}

// targetInfo returns the family that shows a resource, or nil if that is empty.
func targetInfo(res *resource.Resource) (*dto.MetricFamily, error) {
	if res.Len() == 0 {
		return nil, nil
	}
	pairs, err := labelPairs(*res.Set(), nil)
	if err != nil {
		return nil, fmt.Errorf("target_info is left out: %w", err)
	}
	// The engine's labels need no such checks, but these come from the user.
	for _, pair := range pairs {
		if strings.HasPrefix(pair.GetName(), "__") {
			return nil, fmt.Errorf("target_info is left out: Prometheus reserves the label name %q", pair.GetName())
		}
		if !utf8.ValidString(pair.GetValue()) {
			return nil, fmt.Errorf("target_info is left out: the value of %s is not valid UTF-8", pair.GetName())
		}
	}
	return &dto.MetricFamily{
		Name:   new(otlptranslator.TargetInfoMetricName),
		Help:   new("Target metadata"),
		Type:   dto.MetricType_GAUGE.Enum(),
		Metric: []*dto.Metric{{Label: pairs, Gauge: &dto.Gauge{Value: new(1.0)}}},
	}, nil
}

// compareLabels orders the series of a family as client_golang does, by the number of labels and then by their values.
func compareLabels(a, b *dto.Metric) int {
	if order := cmp.Compare(len(a.Label), len(b.Label)); order != 0 {
		return order
	}
	if order := slices.CompareFunc(a.Label, b.Label, compareValues); order != 0 {
		return order
	}
	return slices.CompareFunc(a.Label, b.Label, compareNames)
}

func compareNames(a, b *dto.LabelPair) int  { return strings.Compare(a.GetName(), b.GetName()) }
func compareValues(a, b *dto.LabelPair) int { return strings.Compare(a.GetValue(), b.GetValue()) }
