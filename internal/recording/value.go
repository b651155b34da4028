package recording

import (
	"encoding/json"
	"reflect"

	"github.com/otelrdma/otelrdma/internal/text"
)

// encodeValue returns the JSON form of the value that pointer points to. A zero value is stored as nothing.
func encodeValue(pointer any) (json.RawMessage, error) {
	value := reflect.ValueOf(pointer).Elem()
	if value.IsZero() {
		return nil, nil
	}
	return json.Marshal(withValidText(value).Interface())
}

// decodeValue is the reverse of encodeValue. The pointer must point to a zero value.
func decodeValue(encoded json.RawMessage, pointer any) error {
	if len(encoded) == 0 {
		return nil
	}
	return json.Unmarshal(encoded, pointer)
}

// withValidText returns a copy in which each string is spelt as it would be exported. JSON cannot hold invalid UTF-8,
// and the encoder would replace all such bytes by one character, which could make two names the same.
func withValidText(value reflect.Value) reflect.Value {
	valid := reflect.New(value.Type()).Elem()
	valid.Set(value)
	if value.IsZero() {
		return valid
	}
	switch value.Kind() {
	case reflect.String:
		valid.SetString(text.Valid(value.String()))
	case reflect.Pointer:
		valid.Set(reflect.New(value.Type().Elem()))
		valid.Elem().Set(withValidText(value.Elem()))
	case reflect.Struct:
		for i := range value.NumField() {
			if valid.Field(i).CanSet() {
				valid.Field(i).Set(withValidText(value.Field(i)))
			}
		}
	case reflect.Map:
		valid.Set(reflect.MakeMap(value.Type()))
		for key, element := range value.Seq2() {
			valid.SetMapIndex(withValidText(key), withValidText(element))
		}
	case reflect.Slice, reflect.Array:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			break // Bytes are not text, and there may be millions of them.
		}
		if value.Kind() == reflect.Slice {
			valid.Set(reflect.MakeSlice(value.Type(), value.Len(), value.Len()))
		}
		for i := range value.Len() {
			valid.Index(i).Set(withValidText(value.Index(i)))
		}
	}
	return valid
}
