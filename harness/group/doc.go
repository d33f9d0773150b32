// Package group has what frameworks build on top of collectives: a [Registry] of process groups,
// [Rings], [Transports] for tensors, and the [Factory] through which a test swaps in the mock's groups.
//
// All of it rests on package ccl, and so runs on every backend.
package group
