// Package govalue carries Go values between processes. It uses gob, which unlike JSON keeps NaN and 64-bit integers.
package govalue

import (
	"bytes"
	"encoding/gob"
	"fmt"
)

func init() {
	// The two containers that untyped data is made of, so that users need not register them.
	gob.Register([]any{})
	gob.Register(map[string]any{})
}

// box lets gob take a nil pointer or an interface value.
type box[T any] struct{ Value T }

// Encode returns bytes, never none, for [Decode] to read as the same type. It fails for a value that gob cannot
// carry, such as a function, or one inside an interface value whose type is not registered with gob.
func Encode[T any](value T) ([]byte, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(box[T]{Value: value}); err != nil {
		return nil, fmt.Errorf("cannot encode a %T: %w", value, err)
	}
	return data.Bytes(), nil
}

// Decode reverses [Encode]. It fails if the data is damaged, or of a type that does not fit T.
func Decode[T any](data []byte) (T, error) {
	var decoded box[T]
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&decoded)
	return decoded.Value, err
}
