package preencode

import (
	"math"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of opentelemetry/proto/metrics/v1 and common/v1.
const (
	fieldPoints = 1 // of Sum and of Gauge

	fieldStartTime  = 2 // of NumberDataPoint
	fieldTime       = 3
	fieldAsDouble   = 4
	fieldAsInt      = 6
	fieldAttributes = 7

	fieldKey   = 1 // of KeyValue
	fieldValue = 2

	fieldString = 1 // of AnyValue
	fieldBool   = 2
	fieldInt    = 3
)

// encoder keeps its buffers from one export to the next.
type encoder struct {
	output []byte

	// Many points have the same attributes, so each set is encoded once an export.
	sets       map[attribute.Distinct][]byte
	attributes []byte
}

func (e *encoder) reset() {
	if clear(e.sets); e.sets == nil {
		e.sets = map[attribute.Distinct][]byte{}
	}
	e.output, e.attributes = e.output[:0], e.attributes[:0]
}

// takePoints appends the points to the output and returns the data without them. It declines what
// otelrdma's instruments do not give, such as exemplars, which is then exported in the ordinary way.
func (e *encoder) takePoints(data metricdata.Aggregation) (rest metricdata.Aggregation, ok bool) {
	asInt := func(value int64) uint64 { return uint64(value) }
	switch data := data.(type) {
	case metricdata.Sum[int64]:
		return takeSum(e, data, fieldAsInt, asInt)
	case metricdata.Sum[float64]:
		return takeSum(e, data, fieldAsDouble, math.Float64bits)
	case metricdata.Gauge[int64]:
		return metricdata.Gauge[int64]{}, appendPoints(e, data.DataPoints, fieldAsInt, asInt)
	case metricdata.Gauge[float64]:
		return metricdata.Gauge[float64]{}, appendPoints(e, data.DataPoints, fieldAsDouble, math.Float64bits)
	}
	return nil, false
}

func takeSum[N int64 | float64](e *encoder, sum metricdata.Sum[N], field protowire.Number, bits func(N) uint64) (metricdata.Aggregation, bool) {
	// The exporter drops a sum of any other temporality, which would leave its points waiting.
	valid := sum.Temporality == metricdata.CumulativeTemporality || sum.Temporality == metricdata.DeltaTemporality
	return metricdata.Sum[N]{Temporality: sum.Temporality, IsMonotonic: sum.IsMonotonic}, valid && appendPoints(e, sum.DataPoints, field, bits)
}

func appendPoints[N int64 | float64](e *encoder, points []metricdata.DataPoint[N], field protowire.Number, bits func(N) uint64) bool {
	const numbersSize = 3 * (1 + 8)
	output := e.output
	for i := range points {
		p := &points[i]
		attributes, ok := e.encodeSet(&p.Attributes)
		if !ok || len(p.Exemplars) > 0 {
			return false
		}
		output = appendHeader(output, fieldPoints, numbersSize+len(attributes))
		output = appendFixed(output, fieldStartTime, unixNano(p.StartTime))
		output = appendFixed(output, fieldTime, unixNano(p.Time))
		output = append(appendFixed(output, field, bits(p.Value)), attributes...)
	}
	e.output = output
	return true
}

func (e *encoder) encodeSet(set *attribute.Set) (encoded []byte, ok bool) {
	if encoded, ok = e.sets[set.Equivalent()]; ok {
		return encoded, true
	}
	from := len(e.attributes)
	var scratch [128]byte
	for all := set.Iter(); all.Next(); {
		pair := all.Attribute()
		value, ok := appendValue(scratch[:0], pair.Value)
		if !ok {
			return nil, false
		}
		e.attributes = appendHeader(e.attributes, fieldAttributes, 2+protowire.SizeBytes(len(pair.Key))+protowire.SizeBytes(len(value)))
		e.attributes = append(appendHeader(e.attributes, fieldKey, len(pair.Key)), pair.Key...)
		e.attributes = append(appendHeader(e.attributes, fieldValue, len(value)), value...)
	}
	e.sets[set.Equivalent()] = e.attributes[from:]
	return e.attributes[from:], true
}

func appendValue(to []byte, value attribute.Value) ([]byte, bool) {
	switch value.Type() {
	case attribute.STRING:
		return append(appendHeader(to, fieldString, len(value.AsString())), value.AsString()...), true
	case attribute.INT64:
		return protowire.AppendVarint(protowire.AppendTag(to, fieldInt, protowire.VarintType), uint64(value.AsInt64())), true
	case attribute.BOOL:
		return protowire.AppendVarint(protowire.AppendTag(to, fieldBool, protowire.VarintType), protowire.EncodeBool(value.AsBool())), true
	}
	return nil, false
}

// appendHeader begins a field of a known length. Like every tag here, it takes one byte.
func appendHeader(to []byte, field protowire.Number, length int) []byte {
	return protowire.AppendVarint(append(to, byte(protowire.EncodeTag(field, protowire.BytesType))), uint64(length))
}

func appendFixed(to []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendFixed64(append(to, byte(protowire.EncodeTag(field, protowire.Fixed64Type))), value)
}

func unixNano(t time.Time) uint64 { return uint64(max(0, t.UnixNano())) }
