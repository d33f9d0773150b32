// Package traffic counts what passes between a driver and its ranks. It is the same on every run and every machine,
// but for a few signs of progress, and so shows how the driver's work grows with the job where a time could not.
package traffic

import "sync/atomic"

var total atomic.Int64

// Add counts the parts of a message, or the keys or the values of a request to the store.
func Add(parts [][]byte) {
	bytes := 0
	for _, part := range parts {
		bytes += len(part)
	}
	total.Add(int64(bytes))
}

// Bytes returns all that this process has counted so far.
func Bytes() int64 { return total.Load() }
