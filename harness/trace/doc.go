// Package trace records what each rank asks of its device, and compares calls across ranks.
//
// A [Recorder] knows one rank's last call and what it has not released. A
// [Checker] has ranks agree on a call before any of them makes it. A [Log] keeps
// calls with their roles, for claims about their order. All work on every backend.
package trace
