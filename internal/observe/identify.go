package observe

import (
	"reflect"

	"go.opentelemetry.io/otel/metric"
)

// This file tells the SDK's readers apart. The API has no call for that, so it looks inside the SDK's Observer.
//
// We cannot do without it. A delta reader exports what we observe, minus what we observed in its own previous
// collection, and it forgets a series that a collection leaves out. Suppose that a total reaches 500, ends, and begins
// again with 7 new events. A reader that did not collect in between needs to be shown 507, or it exports -493. A reader
// that did collect needs to be shown 7, or it exports 500 events that never happened. No one value is right for both.
// The only other way is never to end a series, as any reader may be slower than any time limit. That would report
// devices that are gone, and take memory without bound.
//
// TestReadersAreToldApart fails if a new version of the SDK breaks this.

// readerID identifies one reader for as long as its provider lives.
type readerID uintptr

// unknownReader stands for all readers of an SDK that we do not know. With only one such reader, nothing is lost.
const unknownReader readerID = 0

// maxWrappers bounds the search, in case an Observer refers to itself.
const maxWrappers = 8

// readerOf returns the reader for which a callback is being run.
func readerOf(observer metric.Observer) readerID {
	return findPipeline(reflect.ValueOf(observer), maxWrappers)
}

// findPipeline returns the address of the pipeline, of which the SDK has one for each reader (sdk/metric/pipeline.go).
// The SDK's Observer points to it. Others, such as that of the global provider, hold the SDK's in an interface.
func findPipeline(observer reflect.Value, wrappersLeft int) readerID {
	observer = reflect.Indirect(observer)
	if observer.Kind() != reflect.Struct || wrappersLeft < 0 {
		return unknownReader
	}
	for i := range observer.NumField() {
		field := observer.Field(i)
		if field.Kind() == reflect.Pointer && isPipeline(field.Type().Elem()) {
			return readerID(field.Pointer())
		}
		if field.Kind() != reflect.Interface {
			continue
		}
		if id := findPipeline(field.Elem(), wrappersLeft-1); id != unknownReader {
			return id
		}
	}
	return unknownReader
}

func isPipeline(t reflect.Type) bool {
	return t.Name() == "pipeline" && t.PkgPath() == "go.opentelemetry.io/otel/sdk/metric"
}
