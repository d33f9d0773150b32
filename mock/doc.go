// Package mock is a strict stand-in for NCCL that moves real data.
//
// Where a real library would hang or give wrong data, the mock returns a
// [ccl.ErrMisuse] that names the ranks and their source lines. Use [Backend] for
// rank processes under the harness, [Run] for goroutine ranks in a plain test,
// and [GroupSet] in place of a group factory.
package mock
