// Package timing holds every grace period, poll interval and fixed deadline of the product, in one struct.
//
// The timeouts that a user chooses are settings, and are not here. Code that waits takes its part of [Timing] as a field or
// an argument, so that a test can run it under testing/synctest or with values of its own.
package timing

// Timing is all of the product's timing constants, by the part of the product that waits.
type Timing struct {
	Driver  Driver
	Process Process
	Cluster Cluster
	Bridge  Bridge
	Binding Binding
	Hub     Hub
	Program Program
	Verify  Verify
	Suites  Suites
	Burn    Burn
	Group   Group
	Report  Report
	Input   Input
	Awake   Awake
}

// Default returns the values that the product runs with.
func Default() Timing {
	return Timing{
		Driver:  driver,
		Process: process,
		Cluster: cluster,
		Bridge:  bridge,
		Binding: binding,
		Hub:     hub,
		Program: program,
		Verify:  verify,
		Suites:  suites,
		Burn:    burn,
		Group:   group,
		Report:  report,
		Input:   input,
		Awake:   awake,
	}
}
