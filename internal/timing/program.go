package timing

import "time"

// Program is the timing of a user's program under "allcheck mock", and of the runs of "allcheck faults".
type Program struct {
	// Compile is the longest that compiling the drop-in libraries may take.
	Compile time.Duration
	// CompilerOutput is how long a compiler that has been killed may keep its output open.
	CompilerOutput time.Duration
	// HubGrace is how long past the timeout a drop-in library waits for the hub, before it takes that for dead.
	HubGrace time.Duration
	// Look is how often the program is looked at, to see whether it is stuck.
	Look time.Duration
	// LookAfterExit replaces Look once the program's own process has exited, when the hub is about to notice.
	LookAfterExit time.Duration
	// TellAfter is how long a program may go on after a mistake before that is printed.
	// Most exit first, and the mistake is then printed only once.
	TellAfter time.Duration
	// TermGrace is how long a process has between being asked to end and being killed.
	TermGrace time.Duration
	// EndPoll is how often the processes that were asked to end are looked for.
	EndPoll time.Duration
	// InterruptGrace is how long the program has to end after "allcheck mock" itself is told to.
	InterruptGrace time.Duration
	// InjectedHang is the timeout with which "allcheck faults" runs the specs against a rank that hangs.
	InjectedHang time.Duration
	// InjectedBurn is the duration of the burn-in that it runs against a fault which needs one.
	InjectedBurn time.Duration
}

var program = Program{
	Compile:        2 * time.Minute,
	CompilerOutput: time.Second,
	HubGrace:       2 * time.Minute,
	Look:           50 * time.Millisecond,
	LookAfterExit:  5 * time.Millisecond,
	TellAfter:      time.Second,
	TermGrace:      2 * time.Second,
	EndPoll:        10 * time.Millisecond,
	InterruptGrace: 5 * time.Second,
	InjectedHang:   5 * time.Second,
	InjectedBurn:   100 * time.Millisecond,
}
