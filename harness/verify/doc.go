// Package verify makes collective calls whose results are known, and says what is wrong with any that differs.
//
// A [Plan] chooses the calls. [Data] is their oracle: inputs whose reduction does not depend on its order, and of which
// any element can be computed alone. A [Runner] makes a [Program] of calls on such data, between guard bytes and onto
// poisoned outputs. It times them, or shrinks a program that fails.
//
// The package shares no arithmetic with the mock, so that each checks the other.
package verify

// The way of one batch, which is the steps between two syncs:
//
//	batch.go      gets the communicators (comms.go) and memory (arena.go) of its mode, and runs the stages below in turn
//	placement.go  lays the buffers out, as an image of memory before the calls and one after (image.go)
//	memory.go     fills the device's memory from the first image, and checks it against the second, on the device if it can (memory_device.go)
//	issue.go      makes the calls between those two
//	judge.go      excuses what may be excused, and describes the rest (damage.go, pattern.go)
//
// Package oracle has the inputs and results, and package cover chooses the cases.
