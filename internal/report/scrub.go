package report

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
)

const (
	tokenVariable = "ALLCHECK_TOKEN"
	// maxText bounds each text of a report, so that a rank that floods its output cannot make it unreadable.
	maxText = 64 << 10
)

// Redact replaces the job's token, the value of ALLCHECK_TOKEN, with "[redacted]" wherever the text has it.
func Redact(text string) string {
	if token := strings.TrimSpace(os.Getenv(tokenVariable)); token != "" {
		return strings.ReplaceAll(text, token, "[redacted]")
	}
	return text
}

// scrubbed returns a deep copy that is fit to publish: no token, no endless text, no NaN and no nil list.
// It goes by reflection so that a field added later cannot be forgotten.
func scrubbed[T any](value T) T {
	return scrub(reflect.ValueOf(value)).Interface().(T)
}

// scrub returns an addressable, clean copy of v.
func scrub(v reflect.Value) reflect.Value {
	clean := reflect.New(v.Type()).Elem()
	clean.Set(v)
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() { // the other string types hold only words of ours
			clean.SetString(shorten(Redact(v.String())))
		}
	case reflect.Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			clean.SetFloat(0)
		}
	case reflect.Pointer:
		if !v.IsNil() {
			clean.Set(scrub(v.Elem()).Addr())
		}
	case reflect.Slice:
		clean.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			clean.Index(i).Set(scrub(v.Index(i)))
		}
	case reflect.Map:
		clean.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			clean.SetMapIndex(scrub(key), scrub(value))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := clean.Field(i); field.CanSet() {
				field.Set(scrub(field))
			}
		}
	}
	return clean
}

// shorten cuts the middle out of a text longer than maxText, and makes it valid UTF-8.
func shorten(text string) string {
	if len(text) > maxText {
		const kept = maxText/2 - 64 // leaves room for the note, so that a second pass cuts nothing
		head, tail := text[:kept], text[len(text)-kept:]
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(text)-2*kept, tail)
	}
	return strings.ToValidUTF8(text, "?")
}
