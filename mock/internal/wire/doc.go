// Package wire defines what the clients of the mock's hub may ask, what the hub answers, and how both travel over a socket.
//
// The definition is in requests.go, requests_*.go, replies.go and program.go. From it, "go generate" writes the Go codec
// (codec.go) and the drop-in's C header (mock/dropin/c/protocol.h). A test fails if either is stale.
//
// # Adding a request
//
// Declare a struct in the requests file of its subject, end its comment with the directive //wire:request, and run "go generate".
// A quoted title after the directive names the request in a timeline; without one, it is left out of timelines.
// A field may be an integer of any named type, a bool, a string, a struct of the definition, or a slice of such structs.
//
// # Frames
//
// Everything is made of words, which are little-endian 64-bit integers. An integer or a bool is one word. A string is a word
// with its length and then its bytes, a slice is a word with its length and then its items, and a struct is its fields in order.
//
//	request: the size of the rest, op, thread, site, the request's fields
//	reply:   the size of the rest, status, result, the error's message
//
// The bytes of a [Write] follow its request's frame, and those of a [Read] its reply's, unless the buffer is mapped.
package wire

//go:generate go run ./generate
